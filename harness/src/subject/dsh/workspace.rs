//! A repository of several packages, as pnpm and npm lay one out.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use globset::GlobBuilder;
use serde::Deserialize;
use walkdir::WalkDir;

use super::manifest::{Dependencies, Manifest};
use crate::support::files;

const DEEPEST_MEMBER: usize = 6;

/// pnpm-workspace.yaml.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Workspace {
    packages: Vec<String>,
    catalog: Dependencies,
    catalogs: BTreeMap<String, Dependencies>,
    /// npm links a member wherever it is named; pnpm only where a `workspace:` range asks.
    #[serde(skip)]
    pub links_by_name: bool,
}

/// The top of the workspace that this package is a member of, or else its own folder.
pub fn top_of(package: &Path) -> &Path {
    let lists_it = |top: &&Path| {
        let relative = package.strip_prefix(top).unwrap_or(package);
        Workspace::read(top).lists(relative)
    };
    let mut above = package.ancestors().skip(1);
    above.find(lists_it).unwrap_or(package)
}

impl Workspace {
    /// A folder that is no workspace is one with no members.
    pub fn read(top: &Path) -> Self {
        if let Ok(text) = files::read_text(&top.join("pnpm-workspace.yaml")) {
            return serde_yaml_ng::from_str(&text).unwrap_or_default();
        }
        let listed = Manifest::read(top).unwrap_or_default().workspaces;
        Self {
            packages: Vec::deserialize(listed.get("packages").unwrap_or(&listed))
                .unwrap_or_default(),
            links_by_name: true,
            ..Self::default()
        }
    }

    fn lists(&self, folder: &Path) -> bool {
        let matches = |pattern: &str| {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            glob.is_ok_and(|it| it.compile_matcher().is_match(folder))
        };
        let mut excluded = self.packages.iter().filter_map(|it| it.strip_prefix('!'));
        self.packages.iter().any(|it| matches(it)) && !excluded.any(matches)
    }

    /// The folder of each member, by its package's name.
    pub fn members(&self, top: &Path) -> BTreeMap<String, PathBuf> {
        if self.packages.is_empty() {
            return BTreeMap::new();
        }
        let folders = WalkDir::new(top)
            .max_depth(DEEPEST_MEMBER)
            .into_iter()
            .filter_entry(|it| it.file_type().is_dir() && it.file_name() != "node_modules");
        let is_member = |folder: &PathBuf| {
            let relative = folder.strip_prefix(top).unwrap_or(folder);
            folder == top || folder.join("package.json").exists() && self.lists(relative)
        };
        folders
            .flatten()
            .map(|entry| entry.into_path())
            .filter(is_member)
            .filter_map(|folder| Some((Manifest::read(&folder).ok()?.name, folder)))
            .collect()
    }

    /// The range that `catalog:` stands for, or else `range` itself.
    pub fn look_up<'a>(&'a self, name: &str, range: &'a str) -> &'a str {
        let in_catalog = |catalog: &str| self.catalogs.get(catalog)?.get(name);
        let found = match range.strip_prefix("catalog:") {
            Some("" | "default") => self.catalog.get(name).or(in_catalog("default")),
            Some(catalog) => in_catalog(catalog),
            None => None,
        };
        found.map_or(range, String::as_str)
    }
}
