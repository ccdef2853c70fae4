//! The entries of a policy file: text that was checked when it was read.

use std::{fmt, marker::PhantomData, ops::Deref, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::rules::{Example, Hosts, Pattern};

/// Why an entry or a policy cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyError(pub(super) String);

impl fmt::Display for PolicyError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for PolicyError {}

impl From<&str> for PolicyError {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}

macro_rules! entry {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub struct $name(pub(super) String);

        impl $name {
            /// The entry as it was written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = PolicyError;

            fn from_str(text: &str) -> Result<Self, PolicyError> {
                check_any_entry(text)?;
                $check(text)?;
                Ok(Self(text.to_owned()))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(EntryVisitor(PhantomData))
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

entry! {
    /// A tool's name, in which `*` stands for any text.
    ToolPattern, check_tool
}
entry! {
    /// A gitignore-style pattern, from the workspace or from `~/`.
    PathPattern, Pattern::parse
}
entry! {
    /// One simple command, such as `git push`.
    CommandExample, Example::parse
}
entry! {
    /// A host, `*.suffix` or `*`.
    HostPattern, Hosts::parse
}
entry! {
    /// A line that the user types, such as `/guard off`.
    SlashCommand, check_slash_command
}

/// An error raised inside a visitor gets the entry's own line, and not that of its list.
struct EntryVisitor<T>(PhantomData<T>);

impl<T: FromStr<Err = PolicyError>> de::Visitor<'_> for EntryVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse()
            .map_err(|error| E::custom(format!("{text:?}: {error}")))
    }
}

fn check_any_entry(text: &str) -> Result<(), PolicyError> {
    if text.trim().is_empty() {
        return Err("the entry is blank".into());
    }
    if text.contains(char::is_control) {
        return Err("the entry holds a control character".into());
    }
    if is_plainly_regex(text) {
        return Err("this looks like a regular expression, and a policy has none".into());
    }
    Ok(())
}

/// `.*` alone is no sign: as a pattern, it means the names that start with a dot.
fn is_plainly_regex(text: &str) -> bool {
    const SIGNS: [&str; 9] = [r"\.", r"\d", r"\s", r"\w", r"\b", ".+", "]+", "(?", "(.*)"];
    let has_choice = text.contains('(') && text.contains('|');
    let is_anchored = text.starts_with('^') || text.ends_with('$');
    is_anchored || has_choice || SIGNS.iter().any(|sign| text.contains(sign))
}

fn check_tool(text: &str) -> Result<(), PolicyError> {
    let fits = |letter: char| letter.is_alphanumeric() || "_-.:/*".contains(letter);
    if text.contains(".*") || !text.chars().all(fits) {
        return Err(
            "write one tool's name, with `*` for any text; it is no regular expression".into(),
        );
    }
    Ok(())
}

/// DSH accepts only these names for a command.
fn check_slash_command(text: &str) -> Result<(), PolicyError> {
    let first_word = text.split(' ').next().unwrap_or_default();
    let name = first_word.strip_prefix('/').unwrap_or_default();
    let fits = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '_' | '-');
    if !name.starts_with(|first: char| first.is_ascii_lowercase()) || !name.chars().all(fits) {
        return Err("a command starts with `/` and a name in lower case, such as `/guard`".into());
    }
    Ok(())
}
