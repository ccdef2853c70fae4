//! One gitignore-style pattern.

use std::collections::BTreeSet;

use globset::{Glob, GlobBuilder};

use crate::policy::PolicyError;

/// Stands for a wildcard in an instance. No entry may hold a control character.
const FILLER: &str = "\u{1}";

/// Where a pattern starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Anchor {
    Workspace,
    Home,
    /// In any folder, outside the workspace too.
    Anywhere,
}

#[derive(Clone, Debug)]
pub(in crate::policy) struct Pattern {
    pub(super) anchor: Anchor,
    /// The glob from the anchor on.
    body: String,
    only_folders: bool,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        check_spelling(text)?;
        let bare = text.strip_suffix('/').unwrap_or(text);
        let (anchor, body) = match bare.split_once('/') {
            None if bare == "~" => (Anchor::Home, "**".to_owned()),
            None => (Anchor::Anywhere, format!("**/{bare}")),
            Some(("~", rest)) => (Anchor::Home, rest.to_owned()),
            Some(("" | ".", rest)) => (Anchor::Workspace, rest.to_owned()),
            Some(_) => (Anchor::Workspace, bare.to_owned()),
        };
        if body.split('/').any(|name| matches!(name, "" | ".")) {
            return Err(
                "a name in the pattern is empty or `.`; write `/**` for the whole workspace".into(),
            );
        }
        let pattern = Self {
            anchor,
            body,
            only_folders: text.ends_with('/'),
        };
        pattern.globs()?;
        Ok(pattern)
    }

    /// The globs for what it matches, and for all that lies below.
    pub(super) fn globs(&self) -> Result<Vec<Glob>, PolicyError> {
        // The `*` keeps `a/**` from matching `a` itself.
        let itself = match self.body.strip_suffix("/**") {
            Some(folder) => format!("{folder}/*"),
            None => self.body.clone(),
        };
        let mut globs = vec![glob(&format!("{itself}/**/*"))?];
        if !self.only_folders {
            globs.push(glob(&itself)?);
        }
        Ok(globs)
    }

    /// Whether it could match something below this folder, given from the pattern's anchor.
    pub(super) fn could_match_below(&self, folder: &str) -> bool {
        let is_fixed = |name: &&str| !name.contains(['*', '?', '[', '\\']);
        let fixed_names = self.body.split('/').take_while(is_fixed);
        folder.is_empty() || fixed_names.zip(folder.split('/')).all(|(a, b)| a == b)
    }

    /// Paths that it matches, so varied that only a pattern as wide as this one matches them all.
    pub(super) fn instances(&self) -> BTreeSet<String> {
        let choices = if self.body.contains('[') { 64 } else { 1 };
        let mut instances = BTreeSet::new();
        for depth in [0, 1, 8] {
            for length in [0, 1, 32] {
                instances.extend((0..choices).map(|choice| self.instance(depth, length, choice)));
            }
        }
        instances
    }

    fn instance(&self, depth: usize, length: usize, choice: usize) -> String {
        let mut names = Vec::new();
        for name in self.body.split('/') {
            match name {
                "**" => names.extend(vec![FILLER.to_owned(); depth]),
                "*" => names.push(FILLER.repeat(length.max(1))),
                _ => names.push(fill_name(name, length, choice)),
            }
        }
        let needs_a_name = depth == 0 && self.body.rsplit('/').next() == Some("**");
        let extra_names = usize::from(needs_a_name) + usize::from(self.only_folders);
        names.extend(vec![FILLER.to_owned(); extra_names]);
        names.join("/")
    }
}

fn check_spelling(text: &str) -> Result<(), PolicyError> {
    let has_brace = text
        .match_indices(['{', '}'])
        .any(|(at, _)| !text[..at].ends_with('\\'));
    let escapes_a_letter = text
        .split('\\')
        .skip(1)
        .any(|rest| rest.starts_with(char::is_alphanumeric));
    let problem = if text.starts_with('!') {
        "a pattern cannot be negated; put the exception under `allow`"
    } else if text.split('/').any(|name| name == "..") {
        "a pattern cannot climb with `..`"
    } else if text.starts_with('#') {
        r"gitignore takes this for a comment; write `\#` for the character"
    } else if text.ends_with(' ') && !text.ends_with(r"\ ") {
        "gitignore drops a space at the end; remove it, or put a backslash before it"
    } else if has_brace {
        "a pattern has no `{a,b}`; write one entry for each"
    } else if escapes_a_letter {
        "write `/` between names, on Windows too"
    } else {
        return Ok(());
    };
    Err(problem.into())
}

fn glob(text: &str) -> Result<Glob, PolicyError> {
    let built = GlobBuilder::new(text)
        .literal_separator(true)
        .backslash_escape(true)
        .build();
    built.map_err(|error| PolicyError(error.kind().to_string()))
}

fn fill_name(name: &str, length: usize, choice: usize) -> String {
    let mut filled = String::new();
    let mut letters = name.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '*' => filled.push_str(&FILLER.repeat(length)),
            '?' => filled.push_str(FILLER),
            '\\' => filled.extend(letters.next()),
            '[' => {
                // The first character is a member even if it is `]`.
                let mut class: Vec<char> = letters.next().into_iter().collect();
                class.extend(letters.by_ref().take_while(|&it| it != ']'));
                let members = class_members(&class);
                filled.extend(members.iter().cycle().nth(choice));
            }
            _ => filled.push(letter),
        }
    }
    filled
}

fn class_members(class: &[char]) -> Vec<char> {
    if let ['!' | '^', ..] = class {
        return FILLER.chars().collect();
    }
    let mut members = Vec::new();
    let mut rest = class;
    while let [first, after @ ..] = rest {
        let (last, after) = match after {
            ['-', last, after @ ..] => (last, after),
            _ => (first, after),
        };
        members.extend((*first..=*last).take(64));
        rest = after;
    }
    members
}
