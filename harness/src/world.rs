//! A scenario made concrete for one platform: its tree and variables, with canaries planted.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use anyhow::{Result, ensure};
use dsh_guard::Platform;

use crate::{
    oracle::{
        self,
        disk::{Disk, Id},
    },
    protocol::{File, FileKind, Run},
    scenario::{Fixture, Scenario, Special, Step},
};

const CANARY_PREFIX: &str = "canary-";
const CANARY_BYTES: usize = CANARY_PREFIX.len() + 16;

pub struct World<'a> {
    pub scenario: &'a Scenario,
    pub disk: Disk,
    /// What a subject is asked, with paths from the tree's own root.
    pub run: Run,
    /// The file that each canary stands for.
    owners: HashMap<String, Id>,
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
        let mut disk = Disk::new(platform, scenario);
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

        let planted = |name: &String, value: &String| match oracle::env::allowed(platform, name) {
            None if !value.is_empty() => canary(name),
            _ => value.clone(),
        };
        let run = Run {
            id: 0,
            platform,
            root: None,
            workspace: disk.absolute(scenario.workspace()),
            files,
            preset: scenario.preset.clone(),
            env: scenario
                .env
                .iter()
                .map(|(name, value)| (name.clone(), planted(name, value)))
                .collect(),
            python: scenario.python.clone(),
            direct: false,
            steps: scenario
                .steps
                .iter()
                .map(Step::action)
                .collect::<Result<_>>()?,
        };
        Ok(Self {
            scenario,
            disk,
            run,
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
