//! A plugin's package: our copy of it, with its dependencies and its description.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use super::manifest::Manifest;
use super::{assemble::assemble, bundle::Bundle, contain::Containment, machine, shipped, source};
use crate::{
    subject::description::{self, Description},
    support::{files, scratch::Scratch},
};

pub struct Package {
    pub root: PathBuf,
    pub manifest: Manifest,
    pub description: Description,
    /// What a reader of the report should know about how it was set up.
    pub notes: Vec<String>,
    pub(super) bundle: Bundle,
}

impl Package {
    /// `description` replaces the one that the plugin or this command ships.
    pub fn prepare(
        source: &str,
        description: Option<Description>,
        scratch: &Scratch,
        containment: Containment,
    ) -> Result<Self> {
        machine::ensure_scratch_runs_programs(scratch.path())?;
        let folder = scratch.folder("package")?;
        let tree = source::obtain(source, &folder)?;
        let root = tree.root.clone();
        let manifest = read_manifest(source, &root)?;

        let mut notes = Vec::new();
        let own = root.join(description::FILE_NAME);
        let description = match description {
            Some(description) => description,
            None if own.exists() => Description::parse(
                &format!("{source}/{}", description::FILE_NAME),
                &files::read_text(&own)?,
            )?,
            None => shipped::describe(&manifest, &mut notes),
        };
        ensure!(
            manifest.is_bundle() || description.rows.values().any(|row| row.module.is_some()),
            "{source} is not a DSH plugin: its package.json has no `dsh.bundle.patch`. If it is loaded by hand, give its row a `module` in {}",
            description::FILE_NAME
        );
        let entry = manifest.entry().unwrap_or_default();
        ensure!(
            ![".ts", ".mts", ".cts"].iter().any(|it| entry.ends_with(it)),
            "{source} is not built: its entry `{entry}` is TypeScript, which Node does not load from an installed package. Build it, and name the output in package.json"
        );
        notes.extend(assemble(&tree, &folder, containment)?);
        Ok(Self {
            bundle: Bundle::read(&root, &manifest),
            root,
            manifest,
            description,
            notes,
        })
    }

    /// Whether it may need this row of the host's, which offers this service.
    pub(super) fn wants(&self, row: &str, service: &str) -> bool {
        let rows = &self.description.rows;
        let mut awaited = rows.values().flat_map(|it| it.inject.iter().flatten());
        self.bundle.services.contains(service)
            || rows.contains_key(row)
            || awaited.any(|it| it == service)
    }
}

fn read_manifest(source: &str, root: &Path) -> Result<Manifest> {
    // These two are read outside the containment, where a link could lead to a file of the user's.
    for name in ["package.json", description::FILE_NAME] {
        let leaves = dunce::canonicalize(root.join(name)).is_ok_and(|real| !real.starts_with(root));
        ensure!(
            !leaves,
            "{source}/{name} links outside the plugin; make it a file"
        );
    }
    let invalid = || format!("{source}/package.json is not valid");
    let manifest = Manifest::read(root).with_context(invalid)?;
    Manifest::ensure_dsh_can_read(root).with_context(invalid)?;
    ensure!(
        source::is_package_name(&manifest.name),
        "{source}/package.json needs a valid `name`"
    );
    Ok(manifest)
}
