//! Fetching a host into the cache, through the user's own tools so that their mirrors apply.

use std::{
    env::consts,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::{
    hosts::{FILES, Known, Wheel},
    interpreters,
};
use crate::support::{interrupt, program, progress};

/// The folder that holds this host. It appears whole or not at all.
pub fn fetch(host: &Known) -> Result<PathBuf> {
    let cache = crate::support::files::cache()?;
    let folder = cache.join(&host.version);
    if !folder.exists() {
        install(host, &cache, &folder)
            .with_context(|| format!("cannot get DSH {} into {}", host.version, cache.display()))?;
    }
    Ok(dunce::canonicalize(folder)?)
}

fn install(host: &Known, cache: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(cache)?;
    let lock = File::create(cache.join(format!("{}.lock", host.version)))?;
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
    let partial = cache.join(format!("{}.partial", host.version));
    let _ = fs::remove_dir_all(&partial);
    fs::create_dir_all(partial.join("host"))?;
    progress::say(&format!(
        "Fetching DSH {} (once; it is cached)",
        host.version
    ));
    let fetched = match &host.wheel {
        Some(wheel) => from_wheel(wheel, &partial),
        None => from_lock(&host.version, &partial.join("host")),
    };
    let installed = fetched.and_then(|()| Ok(fs::rename(partial.join("host"), folder)?));
    fs::remove_dir_all(&partial)?;
    installed
}

fn from_wheel(wheel: &Wheel, partial: &Path) -> Result<()> {
    let machine = format!("{}-{}", consts::OS, consts::ARCH);
    let wanted = wheel
        .sha256
        .get(&machine)
        .with_context(|| format!("it has no build for {machine}; name your own with --host"))?;
    let Some(mut pip) = pip(partial) else {
        let mut uv = program::find(
            "uv",
            "nor is pip or Python: install one of them, or name your own DSH with --host",
        )?;
        // uv cannot download without installing, so it checks the hash itself.
        fs::write(
            partial.join("wanted.txt"),
            format!("{} --hash=sha256:{wanted}\n", wheel.requirement),
        )?;
        uv.args([
            "pip",
            "install",
            "--no-deps",
            "--only-binary=:all:",
            "--require-hashes",
            "--target=host",
            "-r",
            "wanted.txt",
        ]);
        return program::output(uv.stderr(io::stderr()), partial).map(drop);
    };
    pip.args([
        "download",
        "--no-deps",
        "--only-binary=:all:",
        "--dest=wheel",
        &wheel.requirement,
    ]);
    program::output(pip.stdout(io::stderr()), partial)
        .context("check that pip can reach your package index")?;
    let Some(Ok(entry)) = partial
        .join("wheel")
        .read_dir()
        .ok()
        .and_then(|mut it| it.next())
    else {
        bail!("pip downloaded nothing")
    };

    let _spinner = progress::spinner("Checking and unpacking");
    let bytes = fs::read(entry.path())?;
    let found: String = Sha256::digest(&bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    ensure!(
        found == *wanted,
        "the download's SHA-256 is {found}, not {wanted}; it was deleted. Check your pip mirror, run `pip cache purge` and try again"
    );
    Ok(zip::ZipArchive::new(io::Cursor::new(bytes))?.extract(partial.join("host"))?)
}

fn pip(folder: &Path) -> Option<Command> {
    let spellings: [&[&str]; 4] = [
        &["pip3"],
        &["pip"],
        &["python3", "-m", "pip"],
        &["python", "-m", "pip"],
    ];
    let command = |words: &[&str]| {
        let mut command = program::find(words[0], "").ok()?;
        command.args(&words[1..]);
        Some(command)
    };
    let works = |words: &&[&str]| {
        command(words).is_some_and(|mut pip| program::output(pip.arg("--version"), folder).is_ok())
    };
    command(spellings.into_iter().find(works)?)
}

fn from_lock(version: &str, folder: &Path) -> Result<()> {
    interpreters::node(folder)?;
    for file in FILES
        .get_dir(version)
        .context("it has no lock file")?
        .files()
    {
        fs::write(
            folder.join(file.path().strip_prefix(version)?),
            file.contents(),
        )?;
    }
    let _spinner = progress::spinner("npm ci");
    let mut npm = program::find("npm", "this host is installed with it")?;
    program::output(
        npm.args([
            "ci",
            "--ignore-scripts",
            "--legacy-peer-deps",
            "--no-audit",
            "--no-fund",
        ]),
        folder,
    )
    .map(drop)
}
