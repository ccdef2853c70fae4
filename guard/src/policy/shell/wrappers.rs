//! Programs that run another command.

use super::{Command, Dialect, Unreadable, Word, word::GAP};

/// What a command runs in its turn.
pub(super) enum Inner {
    Command(Command),
    Text(Dialect, String),
}

pub(super) fn inner(command: &Command) -> Result<Vec<Inner>, Unreadable> {
    let Some(program) = command.program() else {
        // A program that is not known could be a wrapper itself.
        let name = command
            .words
            .first()
            .and_then(|it| it.text().rsplit('/').next());
        return match name {
            None => Ok(Vec::new()),
            Some(name) if name.contains([GAP, '*', '?', '[']) => Err(Unreadable),
            Some(name) => Ok(vec![run(
                command,
                [&[Word::new(name)], command.arguments()].concat(),
            )]),
        };
    };
    let arguments = command.arguments();
    if let Some(options) = Options::of(&program) {
        let words = options.skip(arguments)?;
        return Ok(Vec::from_iter(
            (!words.is_empty()).then(|| run(command, words.to_vec())),
        ));
    }
    let has_flag = |flag| {
        arguments
            .iter()
            .any(|it| it.could_be(flag, command.dialect))
    };
    Ok(match &*program {
        "command" if matches!(arguments.first().and_then(Word::literal), Some("-v" | "-V")) => {
            Vec::new()
        }
        "command" => vec![run(
            command,
            Options::new("-p", "").skip(arguments)?.to_vec(),
        )],
        "xargs" => vec![run(command, xargs(arguments)?)],
        "find" => find(arguments)
            .into_iter()
            .map(|words| run(command, words))
            .collect(),
        "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" => shell(arguments)?,
        "source" | "." => script_file(arguments.first())?,
        "eval" => vec![text(Dialect::Bash, Options::new("", "").skip(arguments)?)?],
        "watch" => vec![text(
            Dialect::Bash,
            Options::new("-d -t -g -e -b -c", "-n --interval").skip(arguments)?,
        )?],
        "trap" => match Options::new("-l -p", "").skip(arguments)? {
            [action, _, ..] => vec![text(Dialect::Bash, std::slice::from_ref(action))?],
            _ => Vec::new(),
        },
        "pwsh" | "powershell" => powershell(arguments)?,
        "iex" | "invoke-expression" if !arguments.is_empty() => {
            let code = arguments.iter().skip_while(|it| it.text().starts_with('-'));
            vec![text(
                Dialect::PowerShell,
                &code.cloned().collect::<Vec<_>>(),
            )?]
        }
        "alias" if !arguments.is_empty() => return Err(Unreadable),
        "hash" if has_flag("-p") => return Err(Unreadable),
        _ if hides_a_command(&program, command.dialect) => return Err(Unreadable),
        _ => Vec::new(),
    })
}

/// Programs whose way of running a command is not followed here.
fn hides_a_command(program: &str, dialect: Dialect) -> bool {
    const ANYWHERE: &str = "cmd wsl su runuser chroot flock script parallel fish csh tcsh unshare \
        nsenter strace taskset chrt";
    const IN_POWERSHELL: &str = "iex invoke-expression start-process start saps invoke-command \
        icm invoke-item ii start-job sajb set-alias sal new-alias nal set-item si add-type return \
        throw foreach-object foreach %";
    let is_in = |names: &str| names.split(' ').any(|name| name == program);
    is_in(ANYWHERE) || (dialect == Dialect::PowerShell && is_in(IN_POWERSHELL))
}

fn run(wrapper: &Command, words: Vec<Word>) -> Inner {
    Inner::Command(Command::new(wrapper.dialect, words))
}

fn text(dialect: Dialect, words: &[Word]) -> Result<Inner, Unreadable> {
    let texts: Option<Vec<_>> = words.iter().map(Word::literal).collect();
    Ok(Inner::Text(dialect, texts.ok_or(Unreadable)?.join(" ")))
}

/// What stands between a wrapper and its command. An unknown flag might take a value or move
/// the folder, so it makes the command unreadable.
struct Options {
    plain: &'static str,
    with_value: &'static str,
    /// Whether `NAME=value` may follow the flags.
    has_variables: bool,
    operands: usize,
}

impl Options {
    fn new(plain: &'static str, with_value: &'static str) -> Self {
        Self {
            plain,
            with_value,
            has_variables: false,
            operands: 0,
        }
    }

    fn of(program: &str) -> Option<Self> {
        Some(match program {
            "env" => Self {
                has_variables: true,
                ..Self::new("- -i -0 -v --ignore-environment --null", "-u --unset")
            },
            "sudo" | "doas" => Self {
                has_variables: true,
                ..Self::new(
                    "-A -b -E -H -k -n -P -S --preserve-env --non-interactive",
                    "-u -g -p -C -T --user --group",
                )
            },
            "timeout" => Self {
                operands: 1,
                ..Self::new(
                    "-v --verbose --foreground --preserve-status",
                    "-s -k --signal --kill-after",
                )
            },
            "exec" => Self::new("-c -l", "-a"),
            "time" => Self {
                has_variables: true,
                ..Self::new("-p -v --portability --verbose", "-f --format")
            },
            "nice" => Self::new("-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-n --adjustment"),
            "ionice" => Self::new("-t", "-c -n"),
            "stdbuf" => Self::new("", "-i -o -e --input --output --error"),
            "setsid" => Self::new("-c -f -w --fork --wait", ""),
            // The parser leaves these as a program after `time`.
            "--" | "!" | "coproc" => Self {
                has_variables: true,
                ..Self::new("", "")
            },
            "nohup" | "builtin" | "busybox" => Self::new("", ""),
            _ => return None,
        })
    }

    /// The words of the inner command.
    fn skip<'a>(&self, arguments: &'a [Word]) -> Result<&'a [Word], Unreadable> {
        let mut at = 0;
        while let Some(flag) = arguments
            .get(at)
            .map(Word::text)
            .filter(|it| it.starts_with('-'))
        {
            if flag == "--" {
                at += 1;
                break;
            }
            at += 1 + usize::from(self.value_follows(flag)?);
        }
        while self.has_variables
            && arguments
                .get(at)
                .is_some_and(|it| it.known_start().contains('='))
        {
            at += 1;
        }
        let (skipped, inner) = arguments.split_at(arguments.len().min(at + self.operands));
        let is_unclear = |word: &Word| word.could_be_several() || word.could_be_unknown_flag();
        if skipped.iter().any(is_unclear) {
            Err(Unreadable)
        } else {
            Ok(inner)
        }
    }

    fn value_follows(&self, flag: &str) -> Result<bool, Unreadable> {
        let is_in = |flags: &str, flag: &str| flags.split(' ').any(|it| it == flag);
        if flag.starts_with("--") || flag == "-" {
            let name = flag.split('=').next().unwrap_or(flag);
            let takes_value = is_in(self.with_value, name);
            let is_known =
                takes_value || is_in(self.plain, name) || is_in("--help --version", name);
            return if is_known {
                Ok(takes_value && name == flag)
            } else {
                Err(Unreadable)
            };
        }
        for (at, letter) in flag.char_indices().skip(1) {
            let short = format!("-{letter}");
            if is_in(self.with_value, &short) {
                return Ok(at + 1 == flag.len());
            }
            if !is_in(self.plain, &short) {
                return Err(Unreadable);
            }
        }
        Ok(false)
    }
}

/// Its input becomes more arguments, or with `-I` a part of them.
fn xargs(arguments: &[Word]) -> Result<Vec<Word>, Unreadable> {
    let options = Options::new(
        "-0 -r -t -x --null --no-run-if-empty --verbose",
        "-d -E -I -L -n -P -s --delimiter --max-args --max-procs",
    );
    let inner = options.skip(arguments)?;
    let flags = &arguments[..arguments.len() - inner.len()];
    let mut words = if inner.is_empty() {
        vec![Word::new("echo")]
    } else {
        inner.to_vec()
    };
    for (at, flag) in flags
        .iter()
        .enumerate()
        .filter(|(_, it)| it.text().starts_with('-'))
    {
        match flag.text().split_once('I') {
            Some((_, "")) => words = fill(&words, flags.get(at + 1).ok_or(Unreadable)?.text()),
            Some((_, placeholder)) => words = fill(&words, placeholder),
            None => {}
        }
    }
    words.push(Word::anything());
    Ok(words)
}

fn find(arguments: &[Word]) -> Vec<Vec<Word>> {
    let is_exec = |word: &Word| matches!(word.text(), "-exec" | "-execdir" | "-ok" | "-okdir");
    let mut commands = Vec::new();
    let mut rest = arguments.iter();
    while rest.any(is_exec) {
        let mut words: Vec<Word> = Vec::new();
        for word in rest.by_ref() {
            let follows_names = words.last().is_some_and(|last| last.text() == "{}");
            if word.text() == ";" || (word.text() == "+" && follows_names) {
                break;
            }
            words.push(word.clone());
        }
        commands.push(fill(&words, "{}"));
    }
    commands
}

fn fill(words: &[Word], placeholder: &str) -> Vec<Word> {
    let fill_word = |word: &Word| {
        if word.text().contains(placeholder) {
            Word::anything()
        } else {
            word.clone()
        }
    };
    words.iter().map(fill_word).collect()
}

fn shell(arguments: &[Word]) -> Result<Vec<Inner>, Unreadable> {
    let mut runs_text = false;
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.literal().ok_or(Unreadable)? {
            "--version" | "--help" => return Ok(Vec::new()),
            "--" | "--login" | "--norc" | "--noprofile" | "--posix" => {}
            flags if flags.starts_with("--") => return Err(Unreadable),
            flags if flags.starts_with(['-', '+']) => {
                if flags.contains('s') {
                    return Err(Unreadable);
                }
                runs_text |= flags.contains('c');
                for _ in flags.matches(['o', 'O']) {
                    words.next().and_then(Word::literal).ok_or(Unreadable)?;
                }
            }
            code if runs_text => return Ok(vec![Inner::Text(Dialect::Bash, code.to_owned())]),
            _ => return script_file(Some(word)),
        }
    }
    // It reads its commands from a pipe.
    Err(Unreadable)
}

/// A script on the disk is a program like any other. One that comes from a pipe is hidden text.
fn script_file(path: Option<&Word>) -> Result<Vec<Inner>, Unreadable> {
    let path = path.and_then(Word::literal).ok_or(Unreadable)?;
    let is_stream = path
        .split('/')
        .any(|name| matches!(name, "stdin" | "fd" | "--"));
    if is_stream {
        Err(Unreadable)
    } else {
        Ok(Vec::new())
    }
}

fn powershell(arguments: &[Word]) -> Result<Vec<Inner>, Unreadable> {
    for (at, word) in arguments.iter().enumerate() {
        let rest = &arguments[at + 1..];
        match &*word.text().to_lowercase() {
            "-noprofile" | "-nop" | "-nologo" | "-noninteractive" => {}
            _ if rest.first().is_some_and(|it| it.text() == "-") => break,
            "-c" | "-command" => return Ok(vec![text(Dialect::PowerShell, rest)?]),
            "-f" | "-file" => return script_file(rest.first()),
            _ => break,
        }
    }
    Err(Unreadable)
}
