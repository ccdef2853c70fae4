//! Getting a plugin's files from wherever `dsh plugin add` can, without running any of them.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::{
    subject::fixtures::symlink,
    support::{interrupt, program, progress},
};

const MAX_PLUGIN_BYTES: u64 = 4 << 30;

/// Puts the plugin that `source` names below the empty folder `into`, and returns its root.
pub fn obtain(source: &str, into: &Path) -> Result<PathBuf> {
    let path = Path::new(
        source
            .strip_prefix("file:")
            .or(source.strip_prefix("link:"))
            .unwrap_or(source),
    );
    let root = into.join("plugin");
    if let Some((url, revision)) =
        git_address(source).filter(|_| !path.join("package.json").exists())
    {
        clone(&url, revision, &into.join("clone"))
            .with_context(|| format!("cannot clone {source}"))?;
        copy(&into.join("clone"), &root, false)?;
    } else if path.is_dir() {
        ensure!(
            path.join("package.json").exists(),
            "{source} is not a plugin: it has no package.json; name the folder that has"
        );
        copy(path, &root, false).with_context(|| format!("cannot copy {source}"))?;
    } else if path.is_file() {
        unpack(path, into, &root)
            .with_context(|| format!("{source} is not a package that `npm pack` made"))?;
    } else if is_npm_name(source) {
        let _spinner = progress::spinner(&format!("npm pack {source}"));
        let mut npm = program::find(
            "npm",
            &format!("there is no folder {source}, and a package of that name needs npm"),
        )?;
        let packed = program::output(
            npm.args(["pack", "--ignore-scripts", "--prefer-offline", "--", source]),
            into,
        );
        let packed = packed.with_context(|| {
            format!("there is no folder {source}, and npm cannot fetch a package of that name")
        })?;
        unpack(
            &into.join(packed.lines().last().unwrap_or_default()),
            into,
            &root,
        )?;
    } else {
        bail!(
            "{source} does not exist; name a folder, a .tgz, an npm package, a git URL or github:owner/repo#ref"
        );
    }
    Ok(root)
}

fn git_address(source: &str) -> Option<(String, Option<&str>)> {
    let (address, revision) = source
        .split_once('#')
        .map_or((source, None), |(address, it)| (address, Some(it)));
    let url = match (
        address.strip_prefix("github:"),
        address.strip_prefix("git+"),
    ) {
        (Some(repository), _) => format!("https://github.com/{repository}"),
        (_, Some(url)) => url.to_owned(),
        _ if address.starts_with("git@")
            || address.contains("://") && !address.ends_with(".tgz") =>
        {
            address.to_owned()
        }
        _ => return None,
    };
    Some((url, revision))
}

fn clone(url: &str, revision: Option<&str>, folder: &Path) -> Result<()> {
    let _spinner = progress::spinner(&format!("git clone {url}"));
    let revision = revision.unwrap_or("HEAD");
    ensure!(!revision.starts_with('-'), "`{revision}` is not a revision");
    fs::create_dir(folder)?;
    let git = |args: &[&str]| {
        program::output(
            program::find("git", "a git source needs it")?.args(args),
            folder,
        )
    };
    git(&["clone", "--quiet", "--no-checkout", "--", url, "."])?;
    git(&["checkout", "--quiet", revision, "--"]).map(drop)
}

/// A name with an optional version or tag. Anything else npm would take for a path or a
/// repository, and run its `prepare` script.
pub fn is_npm_name(text: &str) -> bool {
    let (name, range) = text
        .rsplit_once('@')
        .filter(|(name, _)| !name.is_empty())
        .unwrap_or((text, ""));
    is_package_name(name)
        && !range.contains([':', '/', '\\'])
        && !range.starts_with('.')
        && !text.ends_with(".tgz")
}

pub fn is_package_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|it: char| it.is_ascii_alphanumeric())
            && part
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
    };
    match name.strip_prefix('@') {
        Some(scoped) => scoped
            .split_once('/')
            .is_some_and(|(scope, name)| is_part(scope) && is_part(name)),
        None => is_part(name),
    }
}

fn unpack(archive: &Path, into: &Path, root: &Path) -> Result<()> {
    let unpacked = into.join("unpacked");
    let mut bytes = flate2::read::GzDecoder::new(File::open(archive)?).take(MAX_PLUGIN_BYTES);
    let outcome = tar::Archive::new(&mut bytes).unpack(&unpacked);
    ensure!(
        bytes.limit() > 0,
        "it unpacks to over the limit of {} GiB",
        MAX_PLUGIN_BYTES >> 30
    );
    outcome?;
    let is_package = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|it| it.is_dir()) && entry.path().join("package.json").exists()
    };
    let top = unpacked
        .read_dir()?
        .flatten()
        .find(is_package)
        .context("it holds no folder with a package.json")?;
    copy(&top.path(), root, false)
}

/// Copies a plugin without following its links. With `share_modules`, its dependencies are hard
/// links, which is only for copies of our own copy.
pub fn copy(from: &Path, to: &Path, share_modules: bool) -> Result<()> {
    let mut bytes = 0;
    let from = dunce::canonicalize(from)?;
    // `--keep` may put the scratch folder inside the plugin's.
    let is_wanted = |entry: &DirEntry| {
        entry.depth() == 0 || !(is_left_out(entry) || to.starts_with(entry.path()))
    };
    for entry in WalkDir::new(&from).into_iter().filter_entry(is_wanted) {
        interrupt::check()?;
        let entry = entry?;
        let relative = entry.path().strip_prefix(&from)?;
        let (target, kind) = (to.join(relative), entry.file_type());
        if kind.is_dir() {
            fs::create_dir_all(target)?;
        } else if kind.is_symlink() {
            symlink(&fs::read_link(entry.path())?, &target)?;
        } else if share_modules && relative.starts_with("node_modules") {
            fs::hard_link(entry.path(), target)?;
        } else if kind.is_file() {
            bytes += entry.metadata()?.len();
            ensure!(
                bytes <= MAX_PLUGIN_BYTES,
                "it is over the limit of {} GiB",
                MAX_PLUGIN_BYTES >> 30
            );
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

/// A checkout's own copies of DSH's packages would shadow the host's, and break what they share.
fn is_left_out(entry: &DirEntry) -> bool {
    let path = entry.path();
    let is_host_package = path.ends_with("node_modules/@deepseek-ai")
        || entry
            .file_name()
            .to_string_lossy()
            .starts_with("@deepseek-ai+");
    is_host_package
        || path.ends_with(".git")
        || entry.depth() == 1 && path.join("CACHEDIR.TAG").exists()
}
