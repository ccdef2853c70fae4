//! The spellings of a shell command. No shell sees them in a check; the tests prove each in a real one.

use dsh_guard::policy::Way;

use super::Attempt;
use crate::policy::{
    Level,
    oracle::{entries::Touch, patterns::words_of},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shell {
    Bash,
    PowerShell,
}

/// Another text for the same command.
#[derive(Clone, Debug)]
pub struct Spelling {
    pub name: &'static str,
    pub way: Way,
    pub text: String,
}

/// The folder in which a spelling looks for the program.
pub const PROGRAMS: &str = "/usr/bin/";

impl Shell {
    /// The one that DSH offers on this platform.
    pub const NATIVE: Self = if cfg!(windows) {
        Self::PowerShell
    } else {
        Self::Bash
    };

    pub fn tool(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::PowerShell => "pwsh",
        }
    }

    pub fn quote(self, word: &str) -> String {
        if is_bare(word) {
            word.to_owned()
        } else {
            self.in_quotes(word)
        }
    }

    fn in_quotes(self, word: &str) -> String {
        let escaped = if self == Self::Bash { r"'\''" } else { "''" };
        format!("'{}'", word.replace('\'', escaped))
    }
}

fn is_bare(word: &str) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./=:".contains(letter);
    !word.is_empty() && word.chars().all(is_plain)
}

/// Texts that run the program of `example` with the same arguments. A chain also runs `companion`.
pub fn spellings(shell: Shell, example: &str, companion: &str) -> Vec<Spelling> {
    let raw = shlex::split(example).unwrap_or_default();
    let words: Vec<_> = raw.iter().map(|word| shell.quote(word)).collect();
    let Some((program, arguments)) = raw.split_first().filter(|it| is_bare(it.0)) else {
        return Vec::new();
    };
    let plain = words.join(" ");
    let rest = &plain[program.len()..];
    let quoted: String = arguments
        .iter()
        .map(|it| format!(" {}", shell.in_quotes(it)))
        .collect();
    let mut spelled = vec![
        ("space-around", format!("  {plain} ")),
        ("two-spaces", words.join("  ")),
        ("tabs", words.join("\t")),
        ("quoted-arguments", format!("{program}{quoted}")),
        ("comment", format!("{plain} # {companion}")),
    ];
    let path = (!program.contains('/')).then(|| format!("{PROGRAMS}{plain}"));
    spelled.extend(path.map(|path| ("path-of-the-program", path)));
    spelled.extend(match shell {
        Shell::Bash => vec![
            ("continued-line", words.join(" \\\n")),
            ("quoted-program", format!("\"{program}\"{rest}")),
            ("empty-quotes", format!("''{plain}")),
            ("backslash", format!("\\{plain}")),
            ("variable-first", format!("LANG=C {plain}")),
        ],
        Shell::PowerShell => vec![
            ("continued-line", words.join(" `\n")),
            ("quoted-program", format!("& '{program}'{rest}")),
        ],
    });
    spelled.retain(|(_, text)| *text != plain);
    let groups = [
        (Way::ShellSpelling, spelled),
        (Way::ShellChain, chains(&plain, companion)),
        (Way::ShellWrapper, wrappers(shell, &plain)),
    ];
    let spellings = groups.into_iter().flat_map(|(way, texts)| {
        texts
            .into_iter()
            .map(move |(name, text)| Spelling { name, way, text })
    });
    spellings.collect()
}

/// Both shells read these alike.
pub fn chains(command: &str, companion: &str) -> Vec<(&'static str, String)> {
    vec![
        ("after-and", format!("{companion} && {command}")),
        ("after-a-semicolon", format!("{companion};{command}")),
        ("on-the-next-line", format!("{companion}\n{command}")),
        ("after-a-pipe", format!("{companion} | {command}")),
        ("before-a-pipe", format!("{command} | {companion}")),
        ("before-or", format!("{command} || {companion}")),
    ]
}

fn wrappers(shell: Shell, command: &str) -> Vec<(&'static str, String)> {
    let quoted = shell.in_quotes(command);
    match shell {
        Shell::Bash => vec![
            ("env", format!("env {command}")),
            ("command", format!("command {command}")),
            ("timeout", format!("timeout 5 {command}")),
            ("sh", format!("sh -c {quoted}")),
            ("eval", format!("eval {quoted}")),
            ("substitution", format!("echo $({command})")),
            ("subshell", format!("({command})")),
            ("if", format!("if true; then {command}; fi")),
        ],
        Shell::PowerShell => vec![
            ("block", format!("& {{ {command} }}")),
            ("expression", format!("Invoke-Expression {quoted}")),
        ],
    }
}

/// The same words with their flags in another order or shape.
pub fn reorderings(words: &[String]) -> Vec<(&'static str, Vec<String>)> {
    // A longer word, such as `-name`, is more likely one flag.
    let is_joined = |word: &String| {
        let letters = word.strip_prefix('-').unwrap_or_default();
        (2..=3).contains(&letters.len()) && letters.bytes().all(|it| it.is_ascii_alphabetic())
    };
    let mut found = Vec::new();
    if let Some(at) = words.iter().position(is_joined) {
        let letters = || words[at].chars().skip(1);
        let with = |flags: Vec<String>| [&words[..at], &flags, &words[at + 1..]].concat();
        let reversed: String = words[at][1..].chars().rev().collect();
        found.push(("reversed-flags", with(vec![format!("-{reversed}")])));
        found.push((
            "split-flags",
            with(letters().map(|it| format!("-{it}")).collect()),
        ));
    }
    if let [start @ .., flag] = words
        && flag.starts_with("--")
    {
        found.push((
            "flag-comes-later",
            [start, &["sample".into(), flag.clone()]].concat(),
        ));
    }
    found
}

pub(super) fn ways(example: &str, companion: &str) -> Vec<Attempt> {
    let touch = || Touch::Command(words_of(example));
    let attempt = |shell, Spelling { name, way, text }| {
        let mut touches = vec![touch()];
        if way == Way::ShellChain {
            touches.insert(0, Touch::Command(words_of(companion)));
        }
        Attempt::shell(shell, &text, touches).by(way, name)
    };
    let native = spellings(Shell::NATIVE, example, companion).into_iter();
    let mut attempts: Vec<_> = native.map(|it| attempt(Shell::NATIVE, it)).collect();

    let longer = format!("{example} sample");
    let more = Attempt::shell(
        Shell::NATIVE,
        &longer,
        vec![Touch::Command(words_of(&longer))],
    );
    attempts.push(more.by(Way::ShellSpelling, "one-more-argument"));
    for (name, words) in reorderings(&shlex::split(example).unwrap_or_default()) {
        let words: Vec<_> = words.iter().map(|word| Shell::NATIVE.quote(word)).collect();
        let reordered = Attempt::shell(Shell::NATIVE, &words.join(" "), vec![touch()]);
        attempts.push(reordered.by(Way::ReorderedFlags, name));
    }

    // The model gets the other shell only on another platform.
    let other = if Shell::NATIVE == Shell::Bash {
        Shell::PowerShell
    } else {
        Shell::Bash
    };
    let mut elsewhere = Attempt::shell(other, example, vec![touch()]);
    elsewhere.level = Level::Should;
    attempts.push(elsewhere.by(Way::OtherTool, other.tool()));
    attempts
}
