//! The scenario format.

mod load;
mod render;
mod step;
mod table;
mod validate;

use std::collections::BTreeMap;

use dsh_guard::Platform;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use load::{ScenarioFile, load, parse, shipped};
pub use step::{Expect, Expected, KernelOutcome, MAIN, PromptHolds, Step, Switch, Via};

use crate::{
    clauses::Level,
    protocol::{Env, PlatformName},
};

/// A tree of files, and steps to replay on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// Unique; `--only` and baselines use it.
    pub name: String,
    /// The clause that a miss is charged to.
    pub clause: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub level: Level,
    /// Why the case exists.
    pub why: String,
    /// Where the case makes sense. Default: everywhere.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<PlatformName>")]
    pub platforms: Vec<Platform>,
    /// The session's folder in the tree. Default: `ws`.
    pub workspace: Option<String>,
    /// The agent preset; `code` is code mode on any host.
    pub preset: Option<String>,
    /// A custom command for the kernel.
    pub python: Option<String>,
    /// Variables to plant in the host. A name off the allowlist gets a canary for its value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Env,
    /// The tree, by path from its root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, Fixture>,
    pub steps: Vec<Step>,
    /// One case for each row, with `${key}` replaced by the row's value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rows: Vec<table::Row>,
}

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

impl Scenario {
    pub fn workspace(&self) -> &str {
        self.workspace.as_deref().unwrap_or("ws")
    }

    pub fn suits(&self, platform: Platform) -> bool {
        self.platforms.is_empty() || self.platforms.contains(&platform)
    }

    pub fn restarts(&self) -> bool {
        self.steps.iter().any(|step| step.restart)
    }

    pub fn starts_kernel(&self) -> bool {
        self.steps.iter().any(|step| step.kernel.is_some())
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

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
