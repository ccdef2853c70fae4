use std::{borrow::Cow, fmt, str::FromStr};

use caseless::Caseless;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// Whose rules apply to paths and variable names. It is a value, so any rules run on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    /// Names are compared exactly.
    Posix,
    /// Drives, shares, two separators, and names compared without case.
    Windows,
    /// POSIX paths, with names compared without case or Unicode form.
    Macos,
}

impl Platform {
    /// Every platform.
    pub const ALL: [Self; 3] = [Self::Posix, Self::Windows, Self::Macos];

    /// The platform that this program was built for.
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::Macos
    } else {
        Self::Posix
    };

    /// The form in which two spellings of one file name are equal.
    pub fn fold(self, name: &str) -> Cow<'_, str> {
        match self {
            Self::Posix => name.into(),
            // Unicode's tables are slow, and most names do not need them.
            Self::Windows if name.is_ascii() => name.to_ascii_uppercase().into(),
            Self::Macos if name.is_ascii() => name.to_ascii_lowercase().into(),
            Self::Windows => name.chars().map(ntfs_uppercase).collect(),
            Self::Macos => name.nfd().default_case_fold().nfd().collect(),
        }
    }
}

/// NTFS maps one character to one, and never into ASCII from outside it.
fn ntfs_uppercase(letter: char) -> char {
    let mut upper = letter.to_uppercase();
    match (upper.next(), upper.next()) {
        (Some(single), None) if single.is_ascii() == letter.is_ascii() => single,
        _ => letter,
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Posix => "posix",
            Self::Windows => "windows",
            Self::Macos => "macos",
        })
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = Self::ALL.into_iter().find(|it| it.to_string() == text);
        named.ok_or("expected posix, windows or macos")
    }
}
