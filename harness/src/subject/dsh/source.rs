//! Getting a plugin's files from wherever `dsh plugin add` can, without running any of them.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use super::workspace;
use crate::support::{
    interrupt,
    links::{self, Link},
    program, progress,
};

const MAX_PLUGIN_BYTES: u64 = 4 << 30;

/// Our copy of a plugin's files.
pub struct Tree {
    /// The repository or workspace that it is a part of, or else the same as `root`.
    pub top: PathBuf,
    /// The folder with its package.json.
    pub root: PathBuf,
}

/// Puts the plugin that `source` names below the empty folder `into`.
pub fn obtain(source: &str, into: &Path) -> Result<Tree> {
    let path = Path::new(
        source
            .strip_prefix("file:")
            .or(source.strip_prefix("link:"))
            .unwrap_or(source),
    );
    let top = into.join("plugin");
    let mut root = top.clone();
    if let Some(address) = GitAddress::parse(source).filter(|_| !path.join("package.json").exists())
    {
        clone(&address.url, address.revision, &into.join("clone"))
            .with_context(|| format!("cannot clone {source}"))?;
        copy(&into.join("clone"), &top)?;
        root = dunce::canonicalize(top.join(address.folder))
            .ok()
            .filter(|root| root.starts_with(&top) && root.join("package.json").exists())
            .with_context(|| {
                format!("{source} has no package.json; name the plugin's folder with #path:FOLDER")
            })?;
    } else if path.is_dir() {
        ensure!(
            path.join("package.json").exists(),
            "{source} is not a plugin: it has no package.json; name the folder that has"
        );
        let folder = dunce::canonicalize(path)?;
        let around = workspace::top_of(&folder);
        // A workspace's installed packages serve all its members, and links to them do not survive.
        let is_shared = |path: &Path| around != folder && path == around.join("node_modules");
        copy_tree(around, &top, false, &is_shared)
            .with_context(|| format!("cannot copy {source}"))?;
        root.extend(folder.strip_prefix(around)?);
    } else if path.is_file() {
        unpack(path, into, &top)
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
            &top,
        )?;
    } else {
        bail!(
            "{source} does not exist; name a folder, a .tgz, an npm package, a git URL or github:owner/repo#ref"
        );
    }
    Ok(Tree { top, root })
}

/// A repository as pnpm spells it: `URL#REVISION&path:FOLDER`.
struct GitAddress<'a> {
    url: String,
    revision: Option<&'a str>,
    folder: &'a str,
}

impl<'a> GitAddress<'a> {
    fn parse(source: &'a str) -> Option<Self> {
        let (address, fragment) = source.split_once('#').unwrap_or((source, ""));
        let is_url = address.contains("://") && !address.ends_with(".tgz");
        let url = match (
            address.strip_prefix("github:"),
            address.strip_prefix("git+"),
        ) {
            (Some(repository), _) => format!("https://github.com/{repository}"),
            (_, Some(url)) => url.to_owned(),
            _ if is_url || address.starts_with("git@") => address.to_owned(),
            _ => return None,
        };
        let mut parts = fragment.split('&').filter(|part| !part.is_empty());
        let folder = parts.clone().find_map(|part| part.strip_prefix("path:"));
        Some(Self {
            url,
            revision: parts.find(|part| !part.starts_with("path:")),
            folder: folder.unwrap_or_default().trim_start_matches('/'),
        })
    }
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
    copy(&top.path(), root)
}

/// Copies a plugin without following its links.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    copy_tree(from, to, false, &|_| false)
}

/// Copies our own copy of a plugin for one host, with hard links for its dependencies. Copies of
/// the packages that the host `supplies` would shadow the host's, and break what they share.
pub fn copy_for_host(from: &Path, to: &Path, supplies: &BTreeSet<String>) -> Result<()> {
    let is_supplied = |path: &Path| {
        let name = path.file_name().unwrap_or_default().display();
        path.parent()
            .is_some_and(|it| it.ends_with("node_modules/@deepseek-ai"))
            && supplies.contains(&format!("@deepseek-ai/{name}"))
    };
    copy_tree(from, to, true, &is_supplied)
}

fn copy_tree(
    from: &Path,
    to: &Path,
    share_modules: bool,
    is_unwanted: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    let mut bytes = 0;
    let mut links = Vec::new();
    let from = dunce::canonicalize(from)?;
    // `--keep` may put the scratch folder inside the plugin's.
    let is_wanted = |entry: &DirEntry| {
        let path = entry.path();
        entry.depth() == 0 || !(is_left_out(entry) || is_unwanted(path) || to.starts_with(path))
    };
    for entry in WalkDir::new(&from).into_iter().filter_entry(is_wanted) {
        interrupt::check()?;
        let entry = entry?;
        let relative = entry.path().strip_prefix(&from)?;
        let (target, kind) = (to.join(relative), entry.file_type());
        if kind.is_dir() {
            fs::create_dir_all(target)?;
        } else if kind.is_symlink() {
            links.push(Link::copy_of(entry.path(), &from, to)?);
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
    links::make_all(links).context("cannot copy its links")
}

fn is_left_out(entry: &DirEntry) -> bool {
    let path = entry.path();
    path.ends_with(".git") || entry.depth() == 1 && path.join("CACHEDIR.TAG").exists()
}
