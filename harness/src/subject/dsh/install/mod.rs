//! Fetching a host into the cache, through the user's own tools so that their mirrors apply.

mod npm;
mod wheel;

use std::{
    env::consts,
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use nodejs_semver::Version;

pub use wheel::hex_digest;

use crate::{
    subject::dsh::{hosts, machine, range},
    support::{files, interrupt, progress},
};

/// Earlier wheels hold an agent, but not the web bundle.
const WHEELS_WITH_A_HOST: &str = ">=0.1.2-0";
/// Keeps a host apart from the same version once a later dsh-conform has pinned it.
const UNPINNED: &str = ".unpinned";

/// The versions that need no fetching, newest first.
pub fn cached() -> Result<Vec<String>> {
    let entries = files::cache()?.read_dir().into_iter().flatten().flatten();
    let version_of = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let version = name.trim_end_matches(UNPINNED);
        let is_host = entry.path().is_dir() && !name.ends_with(".partial");
        (is_host && name == folder_name(version)).then(|| Version::parse(version).ok())?
    };
    let mut versions: Vec<_> = entries.filter_map(version_of).collect();
    versions.sort();
    Ok(versions.iter().rev().map(Version::to_string).collect())
}

/// The folder that holds this host. It appears whole or not at all.
pub fn fetch(version: &str) -> Result<PathBuf> {
    let cache = files::cache()?;
    let folder = cache.join(folder_name(version));
    if !folder.exists() {
        install(version, &cache, &folder)
            .with_context(|| format!("cannot get DSH {version} into {}", cache.display()))?;
    }
    Ok(dunce::canonicalize(folder)?)
}

/// The first of these known versions that comes from npm, if the user has npm and nothing that
/// could fetch those before it.
pub fn npm_fallback<'a>(versions: &[&'a str], empty_folder: &Path) -> Option<&'a str> {
    let is_from_npm = |version: &str| {
        let known = hosts::known().iter().find(|it| it.version == version);
        known.is_some_and(|it| it.sha256.is_none())
    };
    let best = versions.first()?;
    let is_cached = files::cache().is_ok_and(|cache| cache.join(best).exists());
    if is_from_npm(best) || is_cached || wheel::has_a_client(empty_folder) {
        return None;
    }
    which::which("npm").ok()?;
    versions.iter().copied().find(|it| is_from_npm(it))
}

/// The newest version that pip or npm offers.
pub fn latest(empty_folder: &Path) -> Result<String> {
    let _spinner = progress::spinner("Asking for the latest DSH");
    match (wheel::latest(empty_folder), npm::latest(empty_folder)) {
        (Err(pip), Err(npm)) => Err(anyhow!(
            "--host latest: neither pip nor npm can tell which version that is; name one\n{pip:#}\n{npm:#}"
        )),
        (Ok(one), Ok(other)) => Ok(one.max(other).to_string()),
        (Ok(version), _) | (_, Ok(version)) => Ok(version.to_string()),
    }
}

fn folder_name(version: &str) -> String {
    let is_known = hosts::known().iter().any(|it| it.version == version);
    format!("{version}{}", if is_known { "" } else { UNPINNED })
}

fn install(version: &str, cache: &Path, folder: &Path) -> Result<()> {
    let name = folder_name(version);
    let lock = fs::create_dir_all(cache)
        .and_then(|()| File::create(cache.join(format!("{name}.lock"))))
        .map_err(|error| {
            machine::blame_other_user(cache).unwrap_or_else(|| {
                anyhow!("{error}; set DSH_CONFORM_CACHE to a folder that you can write in")
            })
        })?;
    let waiting = progress::spinner("Waiting for another run that is fetching it");
    // A blocking wait would not notice Ctrl-C.
    while let Err(TryLockError::WouldBlock) = lock.try_lock() {
        interrupt::check()?;
        thread::sleep(Duration::from_millis(100));
    }
    drop(waiting);
    if folder.exists() {
        return Ok(());
    }
    // Only the lock's holder works here, so anything found is left from a run that was killed.
    let partial = cache.join(format!("{name}.partial"));
    let _ = fs::remove_dir_all(&partial);
    fs::create_dir_all(partial.join("host"))?;
    progress::say(&format!("Fetching DSH {version} (once; it is cached)"));
    let installed =
        download(version, &partial).and_then(|()| Ok(fs::rename(partial.join("host"), folder)?));
    fs::remove_dir_all(&partial)?;
    installed
}

/// Fills the folder `host` in `partial`.
fn download(version: &str, partial: &Path) -> Result<()> {
    let folder = partial.join("host");
    let known = hosts::known().iter().find(|it| it.version == version);
    match known.map(|it| &it.sha256) {
        Some(Some(hashes)) => {
            let machine = format!("{}-{}", consts::OS, consts::ARCH);
            let hash = hashes.get(&machine).with_context(|| {
                format!("it has no build for {machine}; name your own with --host")
            })?;
            wheel::install(version, Some(hash), partial)
        }
        Some(None) => npm::install_locked(version, &folder),
        None if !range::accepts(WHEELS_WITH_A_HOST, version) => npm::install(version, &folder),
        None => wheel::install(version, None, partial).or_else(|pip| {
            interrupt::check()?;
            npm::install(version, &folder).map_err(|npm| {
                anyhow!("neither pip nor npm can supply it; try --host latest\n{pip:#}\n{npm:#}")
            })
        }),
    }
}
