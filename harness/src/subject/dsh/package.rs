//! A plugin's package: our copy of it, with its dependencies and its description.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::source;
use crate::{
    subject::description::{self, Description},
    support::{files, program, progress, scratch::Scratch},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub name: String,
    pub version: String,
    main: Option<String>,
    exports: Value,
    dsh: Value,
    engines: Value,
    dependencies: BTreeMap<String, String>,
    peer_dependencies: BTreeMap<String, String>,
}

pub struct Package {
    pub root: PathBuf,
    pub manifest: Manifest,
    pub description: Description,
    /// What a reader of the report should know about how it was set up.
    pub notes: Vec<String>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(serde_json::from_str(&files::read_text(
            &folder.join("package.json"),
        )?)?)
    }

    pub fn is_bundle(&self) -> bool {
        !self.dsh["bundle"]["patch"].is_null()
    }

    /// The ranges that DSH holds its own version against.
    pub fn host_ranges(&self) -> Vec<&str> {
        let is_dsh =
            |name: &str| name == "@deepseek-ai/dsh" || name.starts_with("@deepseek-ai/dsh-");
        let peers = self
            .peer_dependencies
            .iter()
            .filter(|(name, _)| is_dsh(name))
            .map(|(_, range)| range.as_str());
        self.engines["dsh"]
            .as_str()
            .map_or_else(|| peers.collect(), |range| vec![range])
    }

    fn entry(&self) -> Option<&str> {
        let mut export = self.exports.get(".").unwrap_or(&self.exports);
        while let Some(inner) = ["import", "node", "default"]
            .iter()
            .find_map(|condition| export.get(condition))
        {
            export = inner;
        }
        export.as_str().or(self.main.as_deref())
    }
}

impl Package {
    /// `description` replaces the one that the plugin or this command ships.
    pub fn prepare(
        source: &str,
        description: Option<Description>,
        scratch: &Scratch,
    ) -> Result<Self> {
        let folder = scratch.folder("package")?;
        let root = source::obtain(source, &folder)?;
        // These two are read outside the containment, where a link could lead to a file of the user's.
        for name in ["package.json", description::FILE_NAME] {
            let leaves =
                dunce::canonicalize(root.join(name)).is_ok_and(|real| !real.starts_with(&root));
            ensure!(
                !leaves,
                "{source}/{name} links outside the plugin; make it a file"
            );
        }
        let manifest =
            Manifest::read(&root).with_context(|| format!("{source}/package.json is not valid"))?;
        ensure!(
            source::is_package_name(&manifest.name),
            "{source}/package.json needs a valid `name`"
        );

        let mut notes = Vec::new();
        let own = root.join(description::FILE_NAME);
        let description = match (
            description,
            Description::shipped().find(|(name, _)| *name == manifest.name),
        ) {
            (Some(description), _) => description,
            _ if own.exists() => Description::parse(
                &format!("{source}/{}", description::FILE_NAME),
                &files::read_text(&own)?,
            )?,
            (None, Some((name, shipped))) => {
                notes.push(format!(
                    "used the description of {name} that ships with dsh-conform"
                ));
                shipped
            }
            (None, None) => Description::default(),
        };
        ensure!(
            manifest.is_bundle() || description.rows.values().any(|row| row.module.is_some()),
            "{source} is not a DSH plugin: its package.json has no `dsh.bundle.patch`. If it is loaded by hand, give its row a `module` in {}",
            description::FILE_NAME
        );
        if let Some(entry) = manifest.entry() {
            let is_built = ["", ".js"]
                .iter()
                .any(|ending| root.join(format!("{entry}{ending}")).exists());
            let is_typescript = [".ts", ".mts", ".cts"]
                .iter()
                .any(|ending| entry.ends_with(ending));
            ensure!(
                is_built && !is_typescript,
                "{source} is not built: its entry `{entry}` is missing or is TypeScript. dsh-conform runs no build scripts, so build it and check that folder"
            );
        }
        // A plugin may need its dependencies only in the browser, so it is tried without them too.
        if let Err(error) = install_dependencies(&manifest, &root, &folder) {
            crate::support::interrupt::check()?;
            notes.push(format!("its dependencies are not installed: {error:#}"));
        }
        Ok(Self {
            root,
            manifest,
            description,
            notes,
        })
    }
}

/// npm runs beside the plugin and not in it, so that the plugin's own `.npmrc` has no say.
fn install_dependencies(manifest: &Manifest, root: &Path, folder: &Path) -> Result<()> {
    let wanted: BTreeMap<_, _> = manifest
        .dependencies
        .iter()
        .filter(|(name, _)| !name.starts_with("@deepseek-ai/"))
        .collect();
    if wanted.is_empty() || root.join("node_modules").symlink_metadata().is_ok() {
        return Ok(());
    }
    for (name, range) in &wanted {
        let is_registry = source::is_npm_name(
            range
                .strip_prefix("npm:")
                .unwrap_or(&format!("{name}@{range}")),
        );
        ensure!(
            is_registry,
            "`{name}` is not from a registry; install them in the plugin's folder yourself"
        );
    }
    let _spinner = progress::spinner("Installing the plugin's dependencies");
    let project = folder.join("dependencies");
    fs::create_dir(&project)?;
    fs::write(
        project.join("package.json"),
        json!({"private": true, "dependencies": wanted}).to_string(),
    )?;
    let mut npm = program::find(
        "npm",
        "install it, or install them in the plugin's folder yourself",
    )?;
    npm.args([
        "install",
        "--ignore-scripts",
        "--legacy-peer-deps",
        "--no-audit",
        "--no-fund",
        "--prefer-offline",
        "--fetch-retries=0",
    ]);
    // Some versions of npm build git and folder dependencies even when scripts are off, so it gets
    // neither a git nor a shell to run.
    let nothing = project.join("nothing");
    npm.arg("--no-bin-links")
        .arg("--git")
        .arg(&nothing)
        .arg("--script-shell")
        .arg(&nothing);
    program::output(&mut npm, &project)?;
    fs::remove_dir_all(project.join("node_modules/@deepseek-ai")).ok();
    Ok(fs::rename(
        project.join("node_modules"),
        root.join("node_modules"),
    )?)
}
