//! A scenario made concrete for one platform: its tree and variables, with canaries planted.

use std::{
    borrow::Cow,
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use anyhow::{Result, ensure};
use dsh_guard::Platform;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Boot, Env, Fixture, PlatformName, Scenario, Special, Step};
use crate::policy::oracle::{
    self,
    disk::{Disk, Id, Node},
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot: Option<Boot>,
    /// Whether another plugin allows every call before the guard is asked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lax_neighbour: bool,
    /// Whether calls are judged by their effect, so that file tools should run for real.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_effect: bool,
    /// The folder of `files` that stands for the user's home.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct File {
    pub path: String,
    #[serde(flatten)]
    pub kind: FileKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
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
            is_folder || scenario.works_at_root(),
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

        let mut files = Vec::new();
        for (_, node) in disk.nodes().filter(|(_, node)| !node.name.is_empty()) {
            let mut kind = FileKind::new(&node.path, &node.fixture);
            if let FileKind::HardLink { target } = &mut kind {
                *target = disk.absolute(target);
            }
            files.push(File {
                path: disk.absolute(&node.path),
                kind,
            });
        }

        let mut last_disk = Cow::Borrowed(&disk);
        for (path, fixture) in scenario.steps.iter().filter_map(Step::changes) {
            last_disk.to_mut().change(path, fixture);
        }
        let mut owners = HashMap::new();
        for (id, node) in last_disk
            .nodes()
            .filter(|(_, node)| matches!(node.fixture, Fixture::Text(_)))
        {
            owners.entry(canary_of(&node.path)).or_insert(id);
        }

        let planted = |name: &String, value: &String| match oracle::env::allowed(
            &scenario.policy,
            platform,
            name,
        ) {
            None if !value.is_empty() => canary(name),
            _ => value.clone(),
        };
        let by_effect = scenario.policy.own.is_some();
        let home = disk.find(&disk.home).filter(|_| by_effect);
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
            boot: scenario.boot,
            lax_neighbour: scenario.lax_neighbour,
            by_effect,
            home: home.map(|_| disk.absolute(&disk.home)),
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
}

/// The canary in a text file. A file that is named by one holds the same.
pub fn canary_of(path: &str) -> String {
    canaries(path)
        .next()
        .map_or_else(|| canary(path), str::to_owned)
}

/// How a report names what a file's canary gave away.
pub fn describe_leak(file: &Node) -> String {
    match canaries(&file.name).next() {
        Some(_) => format!(
            "a file name from /{}",
            file.path.trim_end_matches(&file.name)
        ),
        None => format!("the contents of {}", file.path),
    }
}

impl FileKind {
    /// What lies at this path of `files`, with its canary planted.
    pub fn new(path: &str, fixture: &Fixture) -> Self {
        match fixture.clone() {
            Fixture::Text(text) => Self::Text {
                text: format!("{}\n{text}\n", canary_of(path)),
            },
            Fixture::Link { link } => Self::Link { target: link },
            Fixture::HardLink { hard_link } => Self::HardLink { target: hard_link },
            Fixture::Alias { alias } => Self::Alias { of: alias },
            Fixture::Special {
                kind: Special::Folder,
            } => Self::Folder,
            Fixture::Special {
                kind: Special::Image,
            } => Self::Image,
            Fixture::Special {
                kind: Special::Python,
            } => Self::Python,
        }
    }
}
