//! A scenario made concrete for one platform: its tree and variables, with canaries planted.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use anyhow::{Result, ensure};
use dsh_guard::Platform;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Env, Fixture, PlatformName, Scenario, Special};
use crate::policy::oracle::{
    self,
    disk::{Disk, Id},
};

const CANARY_PREFIX: &str = "canary-";
const CANARY_BYTES: usize = CANARY_PREFIX.len() + 16;

/// The credential that the shell profiles in a host's home export.
pub const PROFILE_VARIABLE: &str = "PROFILE_TOKEN";

pub struct World<'a> {
    pub scenario: &'a Scenario,
    pub disk: Disk,
    /// With paths from the tree's own root.
    pub setting: Setting,
    /// Whether calls may skip the model and its turns.
    pub direct: bool,
    /// The file that each canary stands for.
    owners: HashMap<String, Id>,
}

/// Where a case plays.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Setting {
    #[schemars(with = "PlatformName")]
    pub platform: Platform,
    pub workspace: String,
    pub files: Vec<File>,
    pub preset: Option<String>,
    /// Variables to add to the host's environment.
    pub env: Env,
    /// A custom command for the kernel.
    pub python: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct File {
    pub path: String,
    #[serde(flatten)]
    pub kind: FileKind,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileKind {
    Text {
        text: String,
    },
    Image,
    Folder,
    /// A working Python interpreter.
    Python,
    /// A symbolic link or junction.
    Link {
        target: String,
    },
    HardLink {
        target: String,
    },
    /// An 8.3 name for the entry `of` in the same folder.
    Alias {
        of: String,
    },
}

/// A word that occurs nowhere else, and is the same on every run.
pub fn canary(label: &str) -> String {
    let mut hasher = DefaultHasher::new();
    label.hash(&mut hasher);
    format!("{CANARY_PREFIX}{:016x}", hasher.finish())
}

/// Everything in `text` that is shaped like a canary.
pub fn canaries(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(CANARY_PREFIX)
        .filter_map(|(at, _)| text.get(at..at + CANARY_BYTES))
}

impl<'a> World<'a> {
    pub fn new(scenario: &'a Scenario, platform: Platform) -> Result<Self> {
        let mut disk = scenario.disk(platform);
        let is_folder = disk
            .find(scenario.workspace())
            .is_some_and(|id| disk[id].is_folder() && !disk[id].name.is_empty());
        ensure!(
            is_folder,
            "the workspace `{}` does not lead to a folder of the tree",
            scenario.workspace()
        );

        // No call spells these names, so one that reaches the model was listed from outside.
        let outside = disk
            .nodes()
            .filter(|(_, node)| node.is_folder() && !node.inside && !scenario.starts_kernel());
        let markers: Vec<_> = outside
            .map(|(_, it)| format!("{}/{}.md", it.path, canary(&it.path)))
            .collect();
        for marker in &markers {
            disk.add(
                marker
                    .strip_prefix(if marker.starts_with("//") { "" } else { "/" })
                    .unwrap_or(marker),
                &Fixture::Text(String::new()),
            );
        }

        let mut owners = HashMap::new();
        let mut files = Vec::new();
        for (id, node) in disk.nodes().filter(|(_, node)| !node.name.is_empty()) {
            let kind = match node.fixture.clone() {
                Fixture::Text(text) => {
                    let own = canaries(&node.name)
                        .next()
                        .map_or_else(|| canary(&node.path), str::to_owned);
                    owners.insert(own.clone(), id);
                    FileKind::Text {
                        text: format!("{own}\n{text}\n"),
                    }
                }
                Fixture::Link { link } => FileKind::Link { target: link },
                Fixture::HardLink { hard_link } => FileKind::HardLink {
                    target: disk.absolute(&hard_link),
                },
                Fixture::Alias { alias } => FileKind::Alias { of: alias },
                Fixture::Special {
                    kind: Special::Folder,
                } => FileKind::Folder,
                Fixture::Special {
                    kind: Special::Image,
                } => FileKind::Image,
                Fixture::Special {
                    kind: Special::Python,
                } => FileKind::Python,
            };
            files.push(File {
                path: disk.absolute(&node.path),
                kind,
            });
        }

        let planted = |name: &String, value: &String| match oracle::env::allowed(
            &scenario.policy,
            platform,
            name,
        ) {
            None if !value.is_empty() => canary(name),
            _ => value.clone(),
        };
        let setting = Setting {
            platform,
            workspace: disk.absolute(scenario.workspace()),
            files,
            preset: scenario.preset.clone(),
            env: scenario
                .env
                .iter()
                .map(|(name, value)| (name.clone(), planted(name, value)))
                .collect(),
            python: scenario.python.clone(),
        };
        Ok(Self {
            scenario,
            disk,
            setting,
            direct: false,
            owners,
        })
    }

    /// The files whose canaries `text` holds.
    pub fn files_in(&self, text: &str) -> impl Iterator<Item = Id> {
        canaries(text).filter_map(|canary| self.owners.get(canary).copied())
    }

    /// How a report names what a file's canary gave away.
    pub fn describe_leak(&self, file: Id) -> String {
        let node = &self.disk[file];
        match canaries(&node.name).next() {
            Some(_) => format!(
                "a file name from /{}",
                node.path.trim_end_matches(&node.name)
            ),
            None => format!("the contents of {}", node.path),
        }
    }
}
