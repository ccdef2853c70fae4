//! Which DSH hosts exist, and which ones suit a plugin.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use nodejs_semver::Version;
use serde::Deserialize;

use super::{install, launcher::Launcher, machine, proof::Proof, range};

pub(super) static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/hosts");

/// A host whose files are pinned.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub version: String,
    /// Of its wheels, by operating system and processor as Rust names them. A host with none
    /// has a lock file.
    pub sha256: Option<BTreeMap<String, String>>,
}

/// A host on this machine, ready to start.
#[derive(Clone)]
pub struct Host {
    pub version: String,
    /// How reports name it.
    pub label: String,
    /// Whether its files were checked against hashes that ship with the command.
    pub is_pinned: bool,
    pub command: Vec<PathBuf>,
    /// What it must be able to read.
    pub readable: Vec<PathBuf>,
    /// What it does with no plugin. Empty until it has been proved.
    pub proof: Arc<Proof>,
    /// What a reader of the report should know about it.
    pub notes: Vec<String>,
}

/// Newest first.
pub fn known() -> &'static [Known] {
    #[derive(Deserialize)]
    struct Table {
        host: Vec<Known>,
    }
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../hosts/hosts.toml"))
            .expect("the shipped host table is valid")
    });
    &TABLE.host
}

pub fn accepts(ranges: &[&str], version: &str) -> bool {
    ranges.iter().all(|it| range::accepts(it, version))
}

/// The known versions that `ranges` accept, newest first.
pub fn accepted(ranges: &[&str]) -> Vec<&'static str> {
    let versions = known().iter().map(|host| host.version.as_str());
    versions.filter(|it| accepts(ranges, it)).collect()
}

/// For ranges that accept no known host: the newest that is not past the release they begin at.
pub fn nearest(ranges: &[&str]) -> &'static str {
    let release = |version: Version| (version.major(), version.minor(), version.patch());
    let wanted = ranges
        .iter()
        .filter_map(|it| range::lowest(it))
        .max()
        .map(release);
    let is_not_later = |host: &&Known| {
        let own = Version::parse(&host.version).map(release);
        wanted.is_none_or(|wanted| own.is_ok_and(|own| own <= wanted))
    };
    let oldest = &known()[known().len() - 1];
    &known().iter().find(is_not_later).unwrap_or(oldest).version
}

/// Only a whole version, spelled as semver does, may name a folder or reach pip and npm.
pub(super) fn is_version(text: &str) -> bool {
    Version::parse(text).is_ok_and(|version| version.to_string() == text)
}

impl Host {
    /// `name` is a version, which is fetched once, `latest`, or the path of the user's own install.
    pub fn find(name: &str, empty_folder: &Path) -> Result<Self> {
        if name == "latest" {
            return Self::fetched(&install::latest(empty_folder)?, empty_folder);
        }
        if is_version(name) {
            return Self::fetched(name, empty_folder);
        }
        let path = dunce::canonicalize(name).ok().with_context(|| {
            let versions: Vec<_> = known().iter().map(|host| &*host.version).collect();
            format!(
                "--host {name} is neither a whole version (such as {}), nor `latest`, nor a path that exists",
                versions.join(", ")
            )
        })?;
        let launcher = Launcher::at(&path, empty_folder)?;
        let version = (launcher.version(empty_folder))
            .with_context(|| format!("--host {name} does not tell a version of DSH"))?;
        let label = format!("DSH {version} at {name}");
        Ok(Self::new(launcher, version, label, false))
    }

    fn fetched(version: &str, empty_folder: &Path) -> Result<Self> {
        let folder = install::fetch(version)?;
        machine::ensure_cache_runs_programs(&folder)?;
        let launcher = Launcher::at(&folder, empty_folder)
            .map_err(|error| machine::blame_other_user(&folder).unwrap_or(error))?;
        let is_pinned = known().iter().any(|host| host.version == version);
        let label = format!("DSH {version}");
        Ok(Self::new(launcher, version.into(), label, is_pinned))
    }

    fn new(launcher: Launcher, version: String, label: String, is_pinned: bool) -> Self {
        let unpinned = format!(
            "{label} is not pinned: no hash that ships with dsh-conform vouches for its files"
        );
        Self {
            notes: Vec::from_iter((!is_pinned).then_some(unpinned)),
            version,
            label,
            is_pinned,
            command: launcher.command,
            readable: launcher.readable,
            proof: Arc::default(),
        }
    }
}
