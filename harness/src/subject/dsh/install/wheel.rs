//! Hosts that come as a wheel, by pip or else by uv.

use std::{fs, io, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use nodejs_semver::Version;
use sha2::{Digest, Sha256};

use crate::support::{program, progress};

const PROJECT: &str = "deepseek-harness-runtime-bin";
/// How semver and Python spell each kind of prerelease.
const PRERELEASES: [(&str, &str); 3] = [("-rc.", "rc"), ("-alpha.", "a"), ("-beta.", "b")];

/// Unpacks it into the folder `host` in `partial`.
pub fn install(version: &str, sha256: Option<&str>, partial: &Path) -> Result<()> {
    let respell = |text: String, (ours, pythons): (&str, &str)| text.replace(ours, pythons);
    let version = PRERELEASES.into_iter().fold(version.to_owned(), respell);
    let requirement = format!("{PROJECT}=={version}");
    let Some(mut pip) = pip(partial) else {
        return install_with_uv(&requirement, sha256, partial);
    };
    pip.args([
        "download",
        "--no-deps",
        "--only-binary=:all:",
        "--dest=wheel",
        &requirement,
    ]);
    program::output(pip.stdout(io::stderr()), partial)
        .context("check that pip can reach your package index")?;
    let mut downloads = partial.join("wheel").read_dir().into_iter().flatten();
    let wheel = downloads.next().context("pip downloaded nothing")??;

    let _spinner = progress::spinner("Checking and unpacking");
    let bytes = fs::read(wheel.path())?;
    if let Some(wanted) = sha256 {
        let found = hex_digest(&bytes);
        ensure!(
            found == wanted,
            "the download's SHA-256 is {found}, not {wanted}; it was deleted. Check your pip mirror, run `pip cache purge` and try again"
        );
    }
    Ok(zip::ZipArchive::new(io::Cursor::new(bytes))?.extract(partial.join("host"))?)
}

pub fn hex_digest(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// uv cannot download without installing, so it checks the hash itself.
fn install_with_uv(requirement: &str, sha256: Option<&str>, partial: &Path) -> Result<()> {
    let hash = sha256.map(|it| format!(" --hash=sha256:{it}"));
    let line = format!("{requirement}{}\n", hash.unwrap_or_default());
    fs::write(partial.join("wanted.txt"), line)?;
    let mut uv = uv(partial)?;
    uv.args([
        "pip",
        "install",
        "--no-deps",
        "--only-binary=:all:",
        "--target=host",
    ]);
    uv.args(["-r", "wanted.txt"])
        .args(sha256.map(|_| "--require-hashes"));
    program::output(uv.stderr(io::stderr()), partial).map(drop)
}

pub fn latest(folder: &Path) -> Result<Version> {
    let answer = match pip(folder) {
        // It begins with `NAME (VERSION)`.
        Some(mut pip) => {
            program::output(pip.args(["index", "versions", "--pre", PROJECT]), folder)?
        }
        // It is `NAME==VERSION`.
        None => {
            let place = tempfile::tempdir_in(folder)?;
            fs::write(place.path().join("wanted.txt"), PROJECT)?;
            let mut uv = uv(folder)?;
            uv.args([
                "pip",
                "compile",
                "--no-deps",
                "--no-header",
                "--prerelease=allow",
            ]);
            program::output(uv.arg("wanted.txt"), place.path())?
        }
    };
    let mut words = answer.split([' ', '(', ')', '=', '\r', '\n']);
    let version = words.find(|word| word.starts_with(|it: char| it.is_ascii_digit()));
    let version = version.context("pip names no version")?;
    let prerelease = PRERELEASES.into_iter().find(|(_, it)| version.contains(it));
    let version = prerelease.map_or(version.into(), |(ours, it)| version.replace(it, ours));
    Ok(Version::parse(version)?)
}

pub fn has_a_client(folder: &Path) -> bool {
    pip(folder).is_some() || program::find("uv", "").is_ok()
}

fn uv(folder: &Path) -> Result<Command> {
    let remedy = "nor is pip or Python: install one of them, or name your own DSH with --host";
    let mut uv = program::find("uv", remedy)?;
    ensure!(
        program::output(uv.args(["python", "find"]), folder).is_ok(),
        "uv finds no Python, and needs one to fetch a wheel: run `uv python install`, or name your own DSH with --host"
    );
    program::find("uv", remedy)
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
        // That setting guards the user's Python, in which nothing is installed here.
        command.env("PIP_REQUIRE_VIRTUALENV", "false");
        Some(command)
    };
    let works = |words: &&[&str]| {
        command(words).is_some_and(|mut pip| program::output(pip.arg("--version"), folder).is_ok())
    };
    command(spellings.into_iter().find(works)?)
}
