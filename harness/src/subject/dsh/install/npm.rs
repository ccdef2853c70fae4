//! Hosts that come from npm.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result};
use nodejs_semver::Version;
use serde_json::{Value, json};

use crate::{
    subject::dsh::{
        hosts::FILES,
        interpreters,
        manifest::{Dependencies, Manifest},
        modules,
    },
    support::{program, progress},
};

const PACKAGE: &str = "@deepseek-ai/dsh";
/// npm takes many minutes to settle DSH's peers, so it is told to leave them alone.
const FLAGS: [&str; 5] = [
    "--ignore-scripts",
    "--legacy-peer-deps",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
];
/// How long the packages of one release may take to appear.
const RELEASE_WINDOW: Duration = Duration::from_secs(6 * 60 * 60);

pub fn install_locked(version: &str, folder: &Path) -> Result<()> {
    interpreters::node(folder)?;
    let files = FILES.get_dir(version).context("it has no lock file")?;
    for file in files.files() {
        let name = file.path().strip_prefix(version)?;
        fs::write(folder.join(name), file.contents())?;
    }
    npm(&[&["ci"], &FLAGS[..]].concat(), folder).map(drop)
}

/// DSH's ranges admit later packages that crash it, so it gets those of its own day.
pub fn install(version: &str, folder: &Path) -> Result<()> {
    interpreters::node(folder)?;
    let before = end_of_release(version, folder).map(|time| format!("--before={time}"));
    let mut arguments = [&["install"], &FLAGS[..]].concat();
    arguments.extend(before.as_deref());
    let mut wanted = Dependencies::from([(PACKAGE.into(), version.into())]);
    loop {
        let manifest = json!({"private": true, "dependencies": wanted});
        fs::write(folder.join("package.json"), manifest.to_string())?;
        npm(&arguments, folder)?;
        let mut peers = missing_peers(folder);
        peers.retain(|name, _| !wanted.contains_key(name));
        if peers.is_empty() {
            return Ok(());
        }
        wanted.extend(peers);
    }
}

pub fn latest(folder: &Path) -> Result<Version> {
    let version = npm(&["view", PACKAGE, "dist-tags.latest"], folder)?;
    Ok(Version::parse(version.trim())?)
}

/// None if the registry keeps no times.
fn end_of_release(version: &str, folder: &Path) -> Option<String> {
    let times = npm(&["view", PACKAGE, "time", "--json"], folder).ok()?;
    let times: Value = serde_json::from_str(&times).ok()?;
    let published = humantime::parse_rfc3339_weak(times[version].as_str()?).ok()?;
    Some(humantime::format_rfc3339_seconds(published + RELEASE_WINDOW).to_string())
}

fn missing_peers(folder: &Path) -> Dependencies {
    let installed = folder.join("node_modules");
    let mut missing = Dependencies::new();
    for name in modules::names_in(&installed) {
        let manifest = Manifest::read(&installed.join(name)).unwrap_or_default();
        for (peer, range) in manifest.peer_dependencies {
            let is_optional = manifest.peer_dependencies_meta[&peer]["optional"] == true;
            if !is_optional && !installed.join(&peer).exists() {
                missing.insert(peer, range);
            }
        }
    }
    missing
}

fn npm(arguments: &[&str], folder: &Path) -> Result<String> {
    let _spinner = progress::spinner(&format!("npm {}", arguments[0]));
    let mut npm = program::find("npm", "this host is installed with it")?;
    program::output(npm.args(arguments), folder)
}
