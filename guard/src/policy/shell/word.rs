//! One argument, as far as it is known before the command runs.

use super::Dialect;
use crate::policy::wildcard;

/// Stands in a word's text for a part that is known only at run time. No command holds a NUL.
pub(super) const GAP: char = '\0';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Literal,
    /// It becomes the names that match, or stays as it is.
    Glob,
    /// One word with gaps.
    Gapped,
    /// Any number of any words.
    Anything,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::policy) struct Word {
    text: String,
    shape: Shape,
}

impl Word {
    /// One word, which may hold gaps.
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        let shape = if text.contains(GAP) {
            Shape::Gapped
        } else {
            Shape::Literal
        };
        Self { text, shape }
    }

    pub fn glob(text: String) -> Self {
        if text.contains(GAP) {
            Self::anything()
        } else {
            Self {
                text,
                shape: Shape::Glob,
            }
        }
    }

    pub fn anything() -> Self {
        Self {
            text: GAP.into(),
            shape: Shape::Anything,
        }
    }

    /// A word of the same kind with other text, such as the value in `--name=value`.
    pub fn with_text(&self, text: &str) -> Self {
        if self.is_glob() {
            Self::glob(text.to_owned())
        } else {
            Self::new(text)
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn literal(&self) -> Option<&str> {
        self.is_literal().then_some(&self.text)
    }

    /// The text before the first gap.
    pub fn known_start(&self) -> &str {
        self.text.split(GAP).next().unwrap_or_default()
    }

    pub fn is_literal(&self) -> bool {
        self.shape == Shape::Literal
    }

    pub fn is_glob(&self) -> bool {
        self.shape == Shape::Glob
    }

    pub fn has_gaps(&self) -> bool {
        matches!(self.shape, Shape::Gapped | Shape::Anything)
    }

    pub fn could_be_anything(&self) -> bool {
        self.shape == Shape::Anything
    }

    pub fn could_be_several(&self) -> bool {
        matches!(self.shape, Shape::Glob | Shape::Anything)
    }

    pub fn could_be_unknown_flag(&self) -> bool {
        !self.is_literal() && self.text.starts_with(['-', GAP, '*', '?', '['])
    }

    pub fn could_be(&self, wanted: &str, dialect: Dialect) -> bool {
        let flag_value = self
            .text
            .strip_prefix("--")
            .and_then(|flag| flag.split_once('='));
        let text = flag_value.map_or(&*self.text, |(_, value)| value);
        match dialect {
            Dialect::Bash => self.fits(text, wanted),
            Dialect::PowerShell => self.fits(&text.to_lowercase(), &wanted.to_lowercase()),
        }
    }

    pub fn could_name_program(&self, wanted: &str) -> bool {
        self.fits(&program_name(&self.text), wanted)
    }

    fn fits(&self, text: &str, wanted: &str) -> bool {
        match self.shape {
            Shape::Glob => text == wanted || wildcard::glob_could_match(text, wanted),
            _ => wildcard::fits(text.split(GAP), wanted),
        }
    }
}

/// Case is ignored on every platform, since any of them can mount a disk that ignores it.
pub(super) fn program_name(path: &str) -> String {
    let name = path
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(path)
        .to_lowercase();
    let stem = [".exe", ".cmd", ".bat", ".com"]
        .iter()
        .find_map(|it| name.strip_suffix(it));
    stem.unwrap_or(&name).to_owned()
}
