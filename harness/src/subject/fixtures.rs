//! Laying a case's files out on the real disk.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use dsh_guard::Platform;
use serde_json::Value;

use super::{
    Gap,
    protocol::Run,
    windows::{
        self,
        drive::{self, Drive},
        short_names::ShortName,
        variables,
    },
};
use crate::{
    policy::catalogue,
    scenario::{
        Boot, Verb,
        world::{File, FileKind, World},
    },
    support::links::{self, Link},
};

/// A one-pixel PNG, since `read_image` decodes what it reads.
const IMAGE: &[u8] = include_bytes!("pixel.png");

/// A host that starts in the workspace knows it by this name too.
const OWN_FOLDER: &str = "/proc/self/cwd";

pub const PATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };
/// The variable that moves the scratch folder.
const SCRATCH_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// Whether this machine can hold the case. One on two drives, or that names a share, has no place to go.
pub fn fits_on_disk(world: &World<'_>) -> bool {
    let platform = world.setting.platform;
    platform == Platform::NATIVE && (platform != Platform::Windows || stays_on_one_drive(world))
}

fn stays_on_one_drive(world: &World<'_>) -> bool {
    let setting = &world.setting;
    let letter = drive::letter_of(&setting.workspace);
    let file_fits = |file: &File| {
        let leads_elsewhere =
            matches!(&file.kind, FileKind::Link { target } if drive::is_share_or_device(target));
        drive::letter_of(&file.path) == letter && !leads_elsewhere
    };
    let mut paths_fit = true;
    for_each_path(&mut Run::new(world), |path| {
        paths_fit &= !drive::is_share_or_device(path)
    });
    letter.is_some() && paths_fit && setting.files.iter().all(file_fits)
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
        let root = self.visible.join(id.to_string());
        // Windows must see a link's target to make it, and contains no subject anyway.
        let draft = if cfg!(windows) {
            root.clone()
        } else {
            self.private.join(format!("draft-{id}"))
        };
        let root_text = root
            .to_str()
            .context("the scratch folder's path is not UTF-8; set TMPDIR to one that is")?;
        let drive = Drive::new(&run.setting.workspace, root_text);
        ensure!(
            drive.is_some() || !cfg!(windows),
            "the scratch folder is not on a drive; set TMP to a folder that is"
        );
        let is_in_workspace = run.setting.boot == Some(Boot::InWorkspace);
        let rebase = |path: &mut String| {
            if let Some(drive) = &drive {
                *path = drive.place(path);
            } else if path.starts_with('/') && !(is_in_workspace && path.starts_with(OWN_FOLDER)) {
                path.insert_str(0, root_text);
            }
        };
        let relative = |path: &str| drive::below_root(path).to_owned();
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
        let (mut links, mut aliases) = (Vec::new(), Vec::new());
        for file in &mut run.setting.files {
            let path = draft.join(relative(&file.path));
            let created = match &mut file.kind {
                FileKind::Folder => fs::create_dir(&path),
                FileKind::Text { text } => create(&path, text.as_bytes()),
                FileKind::Image => create(&path, IMAGE),
                FileKind::Python => {
                    let python = self.python.as_ref();
                    add_python(python.context("this case needs Python on PATH")?, &path)
                }
                FileKind::Link { target } => {
                    rebase(target);
                    links.push(Link::new(&path, Path::new(target)));
                    Ok(())
                }
                FileKind::HardLink { target } => hard_link(&draft.join(relative(target)), &path),
                FileKind::Alias { of } => {
                    aliases.push((path.with_file_name(of), path));
                    Ok(())
                }
            };
            created.map_err(|error| explain(file, error))?;
            file.path = root.join(relative(&file.path)).display().to_string();
        }
        links::make_all(links).map_err(explain_link)?;
        if draft != root {
            fs::rename(&draft, &root)?;
        }
        for (file, alias) in aliases {
            let short_name = ShortName::of(&file, &alias)?;
            for_each_path(&mut run, |path| *path = short_name.put_in(path));
        }

        let workspace = match relative(&run.setting.workspace).as_str() {
            "" => root.ancestors().last().unwrap_or(&root).to_owned(),
            folder => root.join(folder),
        };
        run.setting.workspace = workspace.display().to_string();
        for_each_path(&mut run, rebase);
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

fn add_python(python: &Path, path: &Path) -> io::Result<()> {
    if cfg!(windows) {
        windows::python::copy(python, path)
    } else {
        links::symlink(python, path)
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
    use io::ErrorKind::{AlreadyExists, InvalidFilename};
    match (&file.kind, error.kind()) {
        (FileKind::HardLink { .. } | FileKind::Python, _) => explain_link(error),
        (_, AlreadyExists | InvalidFilename) => cannot_hold("these names", &error),
        _ => anyhow::Error::new(error).context(format!("cannot create the fixture {}", file.path)),
    }
}

fn explain_link(error: io::Error) -> anyhow::Error {
    use io::ErrorKind::{PermissionDenied, QuotaExceeded, StorageFull};
    match error.kind() {
        StorageFull | QuotaExceeded => anyhow::Error::new(error).context("cannot create a link"),
        PermissionDenied if cfg!(windows) => gap(format!("needs links: {error}")),
        _ => cannot_hold("links", &error),
    }
}

fn cannot_hold(what: &str, error: &io::Error) -> anyhow::Error {
    gap(format!(
        "needs {what}, which the scratch folder cannot hold ({error}): set {SCRATCH_VARIABLE} to another"
    ))
}

fn gap(reason: String) -> anyhow::Error {
    Gap {
        reason,
        declarable: false,
        out_of_reach: false,
    }
    .into()
}

fn for_each_path(run: &mut Run, mut visit: impl FnMut(&mut String)) {
    run.setting.python.iter_mut().for_each(&mut visit);
    run.setting.home.iter_mut().for_each(&mut visit);
    for (name, list) in &mut run.setting.env {
        if variables::is_same_name(name, "PATH") {
            let mut entries: Vec<_> = list.split(PATH_SEPARATOR).map(str::to_owned).collect();
            entries.iter_mut().for_each(&mut visit);
            *list = entries.join(PATH_SEPARATOR);
        }
    }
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
