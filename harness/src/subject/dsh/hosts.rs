//! Which DSH hosts exist, and which one suits a plugin.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use nodejs_semver::{Range, Version};
use serde::Deserialize;
use serde_json::Value;

use super::{install, interpreters, package::Manifest};
use crate::support::program;

pub(super) static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/hosts");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub version: String,
    pub tools: Vec<String>,
    pub code_preset: String,
    pub child_argument: String,
    pub patch: Vec<Value>,
    pub wheel: Option<Wheel>,
}

#[derive(Debug, Deserialize)]
pub struct Wheel {
    pub requirement: String,
    /// By operating system and processor, as Rust names them.
    pub sha256: BTreeMap<String, String>,
}

/// A host on this machine, ready to start.
#[derive(Clone)]
pub struct Host {
    pub version: String,
    /// How reports name it.
    pub label: String,
    /// The known host that it is, or behaves most like.
    pub like: &'static Known,
    pub command: Vec<PathBuf>,
    /// What it must be able to read.
    pub readable: Vec<PathBuf>,
}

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

/// The newest known host that `ranges` accept and `true`, or else the nearest and `false`.
pub fn choose(ranges: &[&str]) -> (&'static Known, bool) {
    let ranges: Vec<_> = ranges
        .iter()
        .filter(|it| !it.starts_with("workspace:"))
        .map(|it| Range::parse(it).ok())
        .collect();
    let accepts = |host: &&Known| {
        let version = Version::parse(&host.version).ok();
        ranges.iter().all(|range| {
            range
                .as_ref()
                .zip(version.as_ref())
                .is_some_and(|(range, it)| range.satisfies_with_prerelease(it, true))
        })
    };
    match known().iter().find(accepts) {
        Some(host) => (host, true),
        None => (
            ranges
                .iter()
                .flatten()
                .filter_map(Range::min_version)
                .max()
                .map_or(&known()[0], |it| nearest(&it)),
            false,
        ),
    }
}

/// The newest known host of this minor version or an earlier one.
fn nearest(version: &Version) -> &'static Known {
    let line = |version: &Version| (version.major(), version.minor());
    let is_not_later =
        |host: &&Known| Version::parse(&host.version).is_ok_and(|it| line(&it) <= line(version));
    known()
        .iter()
        .find(is_not_later)
        .unwrap_or(&known()[known().len() - 1])
}

impl Host {
    /// `name` is a known version, which is fetched once, or the path of the user's own install.
    pub fn find(name: &str, empty_folder: &Path) -> Result<Self> {
        if let Some(known) = known().iter().find(|host| host.version == name) {
            let (command, readable, _) = launcher(&install::fetch(known)?, empty_folder)?;
            return Ok(Self {
                version: name.into(),
                label: format!("DSH {name}"),
                like: known,
                command,
                readable,
            });
        }
        let Ok(path) = dunce::canonicalize(name) else {
            let versions: Vec<_> = known().iter().map(|host| &*host.version).collect();
            bail!(
                "--host {name} is neither a known version ({}) nor a path that exists",
                versions.join(", ")
            );
        };
        let (command, readable, version) = launcher(&path, empty_folder)?;
        let asked = || {
            program::output(
                Command::new(&command[0])
                    .arg("--version")
                    .env_clear()
                    .env("HOME", empty_folder),
                empty_folder,
            )
        };
        let version = version
            .map_or_else(asked, Ok)
            .with_context(|| format!("--host {name} does not tell its version"))?;
        let parsed = Version::parse(version.trim()).ok().with_context(|| {
            format!(
                "--host {name} is not DSH: its version is `{}`",
                version.trim()
            )
        })?;
        Ok(Self {
            version: parsed.to_string(),
            label: format!("DSH {parsed} at {name}"),
            like: nearest(&parsed),
            command,
            readable,
        })
    }
}

/// How to start the DSH at `path`, what that reads, and its version if a manifest tells it.
fn launcher(
    path: &Path,
    empty_folder: &Path,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>, Option<String>)> {
    let nested = path.join("node_modules/@deepseek-ai/dsh");
    let is_dsh = |folder: &Path| {
        Some((
            dunce::canonicalize(folder).ok()?,
            Manifest::read(folder)
                .ok()
                .filter(|it| it.name == "@deepseek-ai/dsh")?,
        ))
    };
    if let Some((package, manifest)) = [&*nested]
        .into_iter()
        .chain(path.ancestors())
        .find_map(is_dsh)
    {
        let node = interpreters::node(empty_folder)?;
        let modules = package
            .ancestors()
            .filter(|folder| folder.ends_with("node_modules"))
            .last()
            .unwrap_or(&package);
        let readable = [vec![modules.to_owned()], node.readable].concat();
        return Ok((
            vec![node.program, package.join("lib/bin.js")],
            readable,
            Some(manifest.version),
        ));
    }
    let is_runtime = |file: &PathBuf| {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        name.starts_with("deepseek-harness-sdk-runtime-")
            && (name.ends_with("-x64") || name.ends_with("-arm64"))
    };
    let in_wheel = || {
        path.join("deepseek_harness_runtime/runtime")
            .read_dir()
            .ok()?
            .flatten()
            .map(|it| it.path())
            .find(is_runtime)
    };
    let program = Some(path.to_owned())
        .filter(|it| it.is_file())
        .or_else(in_wheel);
    let program = program.with_context(|| {
        format!(
            "{} holds no DSH; name its program, or the folder that npm or pip put it in",
            path.display()
        )
    })?;
    let ripgrep = format!("{}-rg", program.display()).into();
    Ok((vec![program.clone()], vec![program, ripgrep], None))
}
