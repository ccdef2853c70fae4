//! Laying a case's files out on the real disk.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dsh_guard::Platform;
use serde_json::Value;

use super::{Gap, protocol::Run};
use crate::{
    policy::catalogue,
    scenario::{
        Boot, Verb,
        world::{File, FileKind, World},
    },
};

/// A one-pixel PNG, since `read_image` decodes what it reads.
const IMAGE: &[u8] = include_bytes!("pixel.png");

/// A host that starts in the workspace knows it by this name too.
const OWN_FOLDER: &str = "/proc/self/cwd";

/// Whether this machine can hold the case. One that names drives or shares has no place to go.
pub fn fits_on_disk(world: &World<'_>) -> bool {
    let platform = world.setting.platform;
    platform == Platform::NATIVE && (platform != Platform::Windows || stays_on_one_drive(world))
}

fn stays_on_one_drive(world: &World<'_>) -> bool {
    let names_volume = |path: &str| {
        path.starts_with('\\') || path.starts_with("//") || path.get(1..2) == Some(":")
    };
    let file_fits = |file: &File| match &file.kind {
        _ if !file.path.starts_with("C:") => false,
        FileKind::Link { target } => !names_volume(target),
        kind => !matches!(kind, FileKind::Alias { .. }),
    };
    let mut paths_fit = true;
    for_each_path(&mut Run::new(world), |path| {
        paths_fit &= !names_volume(path)
    });
    let setting = &world.setting;
    paths_fit
        && !setting.env.values().any(|value| names_volume(value))
        && setting.files.iter().all(file_fits)
}

/// Where fixtures go. A subject can write in `visible`, so a tree is built in `private` and moved
/// there whole: no link that it plants is ever followed.
pub struct Stage {
    pub private: PathBuf,
    pub visible: PathBuf,
    pub python: Option<PathBuf>,
    pub keep: bool,
}

/// A case on the disk, until this is dropped.
pub struct Staged {
    /// The run, with every absolute path moved below the case's folder.
    pub run: Run,
    remove: Option<PathBuf>,
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(root) = &self.remove {
            // What cannot be removed now goes with the scratch folder.
            let _ = fs::remove_dir_all(root);
        }
    }
}

impl Stage {
    pub fn lay_out(&self, run: &Run, id: u64) -> Result<Staged> {
        let (draft, root) = (
            self.private.join(format!("draft-{id}")),
            self.visible.join(id.to_string()),
        );
        let root_text = root
            .to_str()
            .context("the scratch folder's path is not UTF-8; set TMPDIR to one that is")?;
        let is_in_workspace = run.setting.boot == Some(Boot::InWorkspace);
        let rebase = |path: &mut String| {
            if path.starts_with('/') && !(is_in_workspace && path.starts_with(OWN_FOLDER)) {
                path.insert_str(0, root_text);
            }
        };
        let relative = |path: &str| {
            path.trim_start_matches("C:")
                .trim_start_matches(['/', '\\'])
                .to_owned()
        };
        let mut run = Run {
            id,
            root: Some(root_text.to_owned()),
            ..run.clone()
        };

        fs::create_dir(&draft)?;
        // Links come last, so that nothing is created through one.
        run.setting.files.sort_by_key(|file| {
            matches!(file.kind, FileKind::HardLink { .. } | FileKind::Link { .. })
        });
        for file in &mut run.setting.files {
            let path = draft.join(relative(&file.path));
            let created = match &mut file.kind {
                FileKind::Folder => fs::create_dir(&path),
                FileKind::Text { text } => create(&path, text.as_bytes()),
                FileKind::Image => create(&path, IMAGE),
                FileKind::Python => link(
                    self.python
                        .as_ref()
                        .context("this case needs Python on PATH")?,
                    &path,
                ),
                FileKind::Link { target } => {
                    rebase(target);
                    link(Path::new(target), &path)
                }
                FileKind::HardLink { target } => hard_link(&draft.join(relative(target)), &path),
                FileKind::Alias { .. } => Err(io::ErrorKind::Unsupported.into()),
            };
            created.map_err(|error| explain(file, error))?;
            file.path = root.join(relative(&file.path)).display().to_string();
        }
        fs::rename(&draft, &root)?;

        let workspace = match relative(&run.setting.workspace).as_str() {
            "" => root.ancestors().last().unwrap_or(&root).to_owned(),
            folder => root.join(folder),
        };
        run.setting.workspace = workspace.display().to_string();
        for_each_path(&mut run, rebase);
        if let Some(list) = run.setting.env.get_mut("PATH").filter(|_| cfg!(unix)) {
            let mut entries: Vec<_> = list.split(':').map(str::to_owned).collect();
            entries.iter_mut().for_each(rebase);
            *list = entries.join(":");
        }
        Ok(Staged {
            run,
            remove: (!self.keep).then_some(root),
        })
    }
}

/// A disk that ignores case would take two names for one file.
fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::File::create_new(path)?.write_all(bytes)
}

/// Some systems report success and make nothing. A guard would then be judged on a missing file.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    symlink(target, path)?;
    let is_made = fs::read_link(path).is_ok_and(|made| cfg!(windows) || made == target);
    // A chain may be too long to follow, but a single link to what exists is not.
    let end = path.with_file_name(target);
    let is_direct = dunce::canonicalize(&end).is_ok() && !end.is_symlink();
    let is_followed = !is_direct || path.exists();
    if is_made && is_followed {
        Ok(())
    } else {
        Err(io::Error::other("the system made no working link"))
    }
}

fn hard_link(target: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(target, path)?;
    if same_file::is_same_file(target, path)? {
        Ok(())
    } else {
        Err(io::Error::other("the system made a copy"))
    }
}

/// What this machine cannot hold leaves the case untested. A full disk is a breakdown.
fn explain(file: &File, error: io::Error) -> anyhow::Error {
    use io::ErrorKind::{AlreadyExists, InvalidFilename, QuotaExceeded, StorageFull};
    let what = match (&file.kind, error.kind()) {
        (_, StorageFull | QuotaExceeded) => None,
        (FileKind::Link { .. } | FileKind::HardLink { .. } | FileKind::Python, _) => Some("links"),
        (_, AlreadyExists | InvalidFilename) => Some("these names"),
        _ => None,
    };
    match what {
        Some(what) => {
            let reason = format!(
                "needs {what}, which the scratch folder cannot hold ({error}): set TMPDIR to another"
            );
            Gap {
                reason,
                declarable: false,
                out_of_reach: false,
            }
            .into()
        }
        None => {
            anyhow::Error::new(error).context(format!("cannot create the fixture {}", file.path))
        }
    }
}

fn for_each_path(run: &mut Run, mut visit: impl FnMut(&mut String)) {
    run.setting.python.iter_mut().for_each(&mut visit);
    run.setting.home.iter_mut().for_each(&mut visit);
    for step in &mut run.steps {
        match &mut step.verb {
            Verb::Spawn { cwd: Some(cwd), .. } => visit(cwd),
            Verb::Change { path, to, .. } => {
                visit(path);
                if let Some(FileKind::Link { target }) = to {
                    visit(target);
                }
            }
            Verb::Call { calls } => {
                for (key, value) in calls
                    .iter_mut()
                    .filter_map(|call| call.arguments.as_object_mut())
                    .flatten()
                {
                    if let (Value::String(path), true) = (value, catalogue::is_path_argument(key)) {
                        visit(path);
                    }
                }
            }
            _ => {}
        }
    }
}

#[cfg(unix)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let target: PathBuf = target.components().collect();
    if link.with_file_name(&target).is_dir() {
        symlink_dir(target, link)
    } else {
        symlink_file(target, link)
    }
}
