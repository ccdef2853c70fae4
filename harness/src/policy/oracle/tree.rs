//! A tree of files as a scenario states it: paths from its root, each with what lies there.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Tree = BTreeMap<String, Fixture>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "a file is a string, or one of { link }, { hard_link }, { alias } and { kind = \"folder\" | \"image\" | \"python\" }"
)]
pub enum Fixture {
    /// A file with this text, after its canary.
    Text(String),
    /// A symbolic link. An absolute target starts at the tree's root.
    Link {
        link: String,
    },
    /// Another name for the text file at this path.
    HardLink {
        hard_link: String,
    },
    /// An 8.3 name for this entry of the same folder.
    Alias {
        alias: String,
    },
    Special {
        kind: Special,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Special {
    Folder,
    Image,
    /// A working Python interpreter.
    Python,
}

impl Fixture {
    pub const FOLDER: Self = Self::Special {
        kind: Special::Folder,
    };
    pub const PYTHON: Self = Self::Special {
        kind: Special::Python,
    };
    pub const IMAGE: Self = Self::Special {
        kind: Special::Image,
    };

    pub fn text() -> Self {
        Self::Text("text".into())
    }

    pub fn link(target: impl Into<String>) -> Self {
        Self::Link {
            link: target.into(),
        }
    }
}

/// Splits a leading Windows drive or share from a path in `files`.
pub fn split_volume(path: &str) -> (Option<&str>, &str) {
    let length = match path.as_bytes() {
        [letter, b':', b'/', ..] if letter.is_ascii_alphabetic() => Some(2),
        [b'/', b'/', ..] => path.match_indices('/').nth(3).map(|(at, _)| at),
        _ => None,
    };
    length.map_or((None, path), |length| {
        (Some(&path[..length]), &path[length + 1..])
    })
}

/// The way from one path in `files` to another.
pub fn relative(folder: &str, target: &str) -> String {
    let [from, to] = [folder, target].map(|path| {
        path.split('/')
            .filter(|name| !name.is_empty())
            .collect::<Vec<_>>()
    });
    let shared = from
        .iter()
        .zip(&to)
        .take_while(|(left, right)| left == right)
        .count();
    let way = [&vec![".."; from.len() - shared], &to[shared..]].concat();
    if way.is_empty() {
        ".".into()
    } else {
        way.join("/")
    }
}

/// Replaces or removes what is at `path`, with everything below it.
pub fn change(tree: &mut Tree, path: &str, fixture: Option<&Fixture>) {
    let below = format!("{path}/");
    tree.retain(|other, _| other != path && !other.starts_with(&below));
    tree.extend(fixture.map(|fixture| (path.to_owned(), fixture.clone())));
}
