//! The oracle's disk for a session: its workspace, and the real entries that its calls pass.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    fs,
    path::{Component, Path, PathBuf},
};

use anyhow::{Result, ensure};
use dsh_guard::{AbsolutePath, Platform};

use crate::policy::oracle::{
    disk::{Disk, Id},
    tree::Fixture,
};

/// Stands for the workspace of a log that names none.
const UNKNOWN_WORKSPACE: &str = "/(unknown workspace)";
/// The oracle's work grows with its disk, so a full one is started afresh.
const MOST_ENTRIES: usize = 64;
const MOST_LINKS: usize = 40;
/// Each entry of the disk holds its whole path, so a deep one takes memory by the square.
const MAX_DEPTH: usize = 512;

pub struct Mirror {
    pub disk: Disk,
    /// Where relative paths start.
    pub directory: Id,
    pub workspace: String,
    /// Whether the workspace is on this machine. If not, only names are judged.
    pub is_real: bool,
    directory_path: String,
    /// `directory_path` with its links resolved, so that no call has to walk there again.
    real_directory: PathBuf,
    /// The real entries that are in `disk`.
    seen: HashMap<OsString, Fixture>,
}

impl Mirror {
    pub fn new(workspace: Option<&str>, follow_links: bool) -> Result<Self> {
        let workspace = workspace.unwrap_or(UNKNOWN_WORKSPACE);
        let platform = platform_of(workspace);
        let is_local = platform == Platform::NATIVE && !is_share(workspace);
        let mut mirror = Self {
            disk: Disk::new(platform, &BTreeMap::new(), "ws"),
            directory: 0,
            workspace: workspace.to_owned(),
            is_real: follow_links && is_local && Path::new(workspace).is_dir(),
            directory_path: workspace.to_owned(),
            real_directory: PathBuf::new(),
            seen: HashMap::new(),
        };
        mirror.start_afresh()?;
        Ok(mirror)
    }

    pub fn knows_workspace(&self) -> bool {
        self.workspace != UNKNOWN_WORKSPACE
    }

    pub fn move_to(&mut self, directory: &str) -> Result<()> {
        directory.clone_into(&mut self.directory_path);
        self.start_afresh()
    }

    /// Adds the real entries that `path` passes, whether `..` is followed or folded.
    pub fn include(&mut self, path: &str) -> Result<()> {
        let is_remote = self.disk.platform == Platform::Windows
            && (is_share(path) || is_share(&self.directory_path));
        if !self.is_real || is_remote {
            return Ok(());
        }
        if self.seen.len() > MOST_ENTRIES {
            self.start_afresh()?;
        }
        let mut entries = self.look_along(self.real_directory.clone(), Path::new(path));
        if path.contains("..") {
            entries
                .extend(self.look_along(PathBuf::new(), &folded(&self.real_directory.join(path))));
        }
        for (path, fixture) in entries {
            self.disk.add(&path, &fixture);
        }
        Ok(())
    }

    fn start_afresh(&mut self) -> Result<()> {
        let platform = self.disk.platform;
        let workspace = as_in_files(platform, &self.workspace)?;
        // A log with no workspace does not say which system wrote it, so its moves may not parse.
        let directory = match as_in_files(platform, &self.directory_path) {
            Err(_) if !self.knows_workspace() => "(unknown folder)".to_owned(),
            parsed => parsed?,
        };
        self.seen.clear();
        self.real_directory = PathBuf::from(&self.directory_path);
        let mut files = BTreeMap::new();
        for folder in [self.workspace.clone(), self.directory_path.clone()] {
            if self.is_real && !is_share(&folder) {
                files.extend(self.look_along(PathBuf::new(), Path::new(&folder)));
            }
        }
        if self.is_real
            && !is_share(&self.directory_path)
            && let Ok(real) = dunce::canonicalize(&self.directory_path)
        {
            self.real_directory = real;
        }
        self.disk = Disk::new(platform, &files, &workspace);
        if self.disk.find(&directory).is_none() {
            self.disk.add(&directory, &Fixture::FOLDER);
        }
        self.directory = self.disk.find(&directory).unwrap_or_default();
        Ok(())
    }

    /// The entries on the way from a real folder that were not seen before, parents first.
    fn look_along(&mut self, mut from: PathBuf, path: &Path) -> Vec<(String, Fixture)> {
        let mut entries = Vec::new();
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            match self.look_up_to_link(std::mem::take(&mut from), &path, &mut entries) {
                Some(onward) => path = onward,
                None => break,
            }
        }
        entries
    }

    /// Stops at the first link, and returns the absolute path that goes on from there.
    fn look_up_to_link(
        &mut self,
        mut here: PathBuf,
        path: &Path,
        entries: &mut Vec<(String, Fixture)>,
    ) -> Option<PathBuf> {
        let mut ahead = path.components();
        while let Some(component) = ahead.next() {
            step(&mut here, component);
            if !matches!(component, Component::Normal(_)) {
                continue;
            }
            if !self.seen.contains_key(here.as_os_str()) {
                let fixture = real_entry(&here)?;
                let name = as_in_files(self.disk.platform, &here.to_string_lossy()).ok()?;
                entries.push((name.trim_end_matches('/').to_owned(), fixture.clone()));
                self.seen.insert(here.clone().into(), fixture);
            }
            if let Fixture::Link { link } = &self.seen[here.as_os_str()] {
                let is_remote = self.disk.platform == Platform::Windows && is_share(link);
                return (!is_remote).then(|| here.with_file_name(link).join(ahead.as_path()));
            }
        }
        None
    }
}

fn real_entry(path: &Path) -> Option<Fixture> {
    // What is below it would describe this process, and not the session's.
    if path.as_os_str().as_encoded_bytes().starts_with(b"/proc/") {
        return None;
    }
    let kind = fs::symlink_metadata(path).ok()?.file_type();
    Some(if kind.is_symlink() {
        Fixture::Link {
            link: dunce::simplified(&fs::read_link(path).ok()?)
                .to_string_lossy()
                .into_owned(),
        }
    } else if kind.is_dir() {
        Fixture::FOLDER
    } else {
        Fixture::Text(String::new())
    })
}

fn step(here: &mut PathBuf, component: Component<'_>) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => drop(here.pop()),
        _ => here.push(component),
    }
}

fn folded(path: &Path) -> PathBuf {
    let mut here = PathBuf::new();
    path.components()
        .for_each(|component| step(&mut here, component));
    here
}

/// An absolute path as a scenario's `files` spells it.
fn as_in_files(platform: Platform, path: &str) -> Result<String> {
    let parsed = AbsolutePath::parse(platform, path)?;
    ensure!(
        parsed.as_str().matches('/').count() <= MAX_DEPTH,
        "it is over the limit of {MAX_DEPTH} folders"
    );
    Ok(match platform {
        // A bare drive or share is only known as one by the slash after it.
        Platform::Windows => format!("{}/", parsed.as_str().trim_end_matches('/')),
        Platform::Posix | Platform::Macos => parsed.as_str().trim_start_matches('/').to_owned(),
    })
}

/// Looking at a share that a log names would send the user's credentials to its server.
fn is_share(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', b'/' | b'\\', ..])
}

fn platform_of(workspace: &str) -> Platform {
    match Platform::NATIVE {
        _ if !workspace.starts_with('/') => Platform::Windows,
        Platform::Macos => Platform::Macos,
        _ if workspace.starts_with("/Users/") || workspace.starts_with("/Volumes/") => {
            Platform::Macos
        }
        _ => Platform::Posix,
    }
}
