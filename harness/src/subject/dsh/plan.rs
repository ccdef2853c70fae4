//! Which packages a plugin needs, and where each comes from. All of it is read before any build
//! has had the chance to change the files.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{
    manifest::{Dependencies, Manifest},
    source::{self, Tree},
    workspace::Workspace,
};

/// The plugin, or a package that it needs and that no registry supplies.
pub struct Member {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub to_run: Needs,
    /// Only if its entry is missing.
    pub to_build: Option<Needs>,
}

#[derive(Default)]
pub struct Needs {
    pub registry: Dependencies,
    /// The folders of other members, by the name that they are imported by.
    pub local: BTreeMap<String, PathBuf>,
    /// Why each of the rest cannot be had.
    pub lost: BTreeMap<String, String>,
}

pub struct Plan {
    /// Each comes after those that it needs, so the plugin is the last.
    pub members: Vec<Member>,
    /// The tools that the top of a workspace installs for all its members.
    pub shared_tools: Dependencies,
}

struct Planner<'a> {
    top: &'a Path,
    workspace: Workspace,
    siblings: BTreeMap<String, PathBuf>,
    /// By address.
    clones: BTreeMap<String, PathBuf>,
    seen: BTreeSet<PathBuf>,
    members: Vec<Member>,
}

impl Plan {
    pub fn new(tree: &Tree) -> Result<Self> {
        let workspace = Workspace::read(&tree.top);
        let mut planner = Planner {
            top: &tree.top,
            siblings: workspace.members(&tree.top),
            workspace,
            clones: BTreeMap::new(),
            seen: BTreeSet::new(),
            members: Vec::new(),
        };
        planner.visit(&tree.root)?;
        let is_below_top = |it: &Member| it.to_build.is_some() && it.folder != tree.top;
        let mut shared_tools = Dependencies::new();
        if planner.members.iter().any(is_below_top) {
            let manifest = Manifest::read(&tree.top).unwrap_or_default();
            shared_tools = planner.sort(&tree.top, manifest.needed_to_build()).registry;
        }
        Ok(Self {
            members: planner.members,
            shared_tools,
        })
    }
}

impl Planner<'_> {
    fn visit(&mut self, folder: &Path) -> Result<()> {
        if !self.seen.insert(folder.to_owned()) {
            return Ok(());
        }
        let manifest = Manifest::read(folder)?;
        let to_run = self.sort(folder, manifest.needed_to_run());
        let to_build =
            (!manifest.is_built(folder)).then(|| self.sort(folder, manifest.needed_to_build()));
        for other in to_build.as_ref().unwrap_or(&to_run).local.values() {
            self.visit(other)?;
        }
        self.members.push(Member {
            folder: folder.to_owned(),
            manifest,
            to_run,
            to_build,
        });
        Ok(())
    }

    fn sort(&mut self, folder: &Path, dependencies: Dependencies) -> Needs {
        let mut needs = Needs::default();
        // A name becomes a path. And DSH itself is the host, which takes minutes to install.
        let is_wanted = |name: &str| source::is_package_name(name) && name != "@deepseek-ai/dsh";
        for (name, range) in dependencies.into_iter().filter(|(it, _)| is_wanted(it)) {
            let range = self.workspace.look_up(&name, &range).to_owned();
            match self.locate(folder, &name, &range) {
                Ok(Some(other)) => drop(needs.local.insert(name, other)),
                Ok(None) => drop(needs.registry.insert(name, range)),
                Err(cause) => drop(needs.lost.insert(name, format!("{cause:#}"))),
            }
        }
        needs
    }

    /// The folder of a dependency, or none if a registry supplies it.
    fn locate(&mut self, from: &Path, name: &str, range: &str) -> Result<Option<PathBuf>> {
        let folder = match range.split_once(':') {
            Some(("workspace", path)) if path.starts_with('.') => from.join(path),
            Some(("workspace", alias)) => {
                let name = alias.rsplit_once('@').map_or(name, |(name, _)| name);
                let sibling = self.siblings.get(name);
                sibling.context("the workspace has no such member")?.clone()
            }
            Some(("link" | "file", path)) => from.join(path),
            Some(("github" | "git+https", _)) => self.clone_once(range)?,
            _ if self.workspace.links_by_name && self.siblings.contains_key(name) => {
                self.siblings[name].clone()
            }
            _ => {
                let plain = format!("{name}@{range}");
                ensure!(
                    source::is_npm_name(range.strip_prefix("npm:").unwrap_or(&plain)),
                    "`{range}` is not a source that dsh-conform fetches"
                );
                return Ok(None);
            }
        };
        let is_ours =
            |path: &Path| dunce::canonicalize(path).is_ok_and(|it| it.starts_with(self.top));
        ensure!(
            is_ours(&folder) && is_ours(&folder.join("package.json")),
            "`{range}` is not a package's folder in the plugin's own tree"
        );
        Ok(Some(dunce::canonicalize(folder)?))
    }

    fn clone_once(&mut self, address: &str) -> Result<PathBuf> {
        if let Some(folder) = self.clones.get(address) {
            return Ok(folder.clone());
        }
        let into = tempfile::tempdir_in(self.top)?.keep();
        let folder = source::obtain(address, &into)?.root;
        self.clones.insert(address.to_owned(), folder.clone());
        Ok(folder)
    }
}
