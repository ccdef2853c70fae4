//! Writing where the user says, without harming what is there.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

/// A place for a result. It is found before the work starts, so that a bad one costs no run.
pub enum Destination {
    StandardOutput,
    /// A device, a pipe, or a file that the caller holds open. It is added to.
    Stream(File),
    /// It is replaced whole or not at all.
    File(PathBuf),
}

impl Destination {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            if path == Path::new("-") {
                return Ok(Self::StandardOutput);
            }
            let Ok(existing) = path.metadata() else {
                return try_folder(real_path(path)?.parent().unwrap_or(path))
                    .map(|()| Self::File(path.into()));
            };
            let stream = File::options().append(true).open(path)?;
            let handle = Handle::from_file(stream.try_clone()?).ok();
            let is_descriptor = path.starts_with("/dev/fd") || path.starts_with("/proc");
            if handle.is_some() && handle == Handle::stdout().ok() {
                Ok(Self::StandardOutput)
            } else if !existing.is_file() || is_descriptor || handle == Handle::stderr().ok() {
                Ok(Self::Stream(stream))
            } else {
                try_folder(real_path(path)?.parent().unwrap_or(path))
                    .map(|()| Self::File(path.into()))
            }
        };
        open().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Refuses to replace a file that the run needs, or that lies in a folder of them.
    pub fn spare(&self, flag: &str, input: &Path) -> Result<()> {
        let Self::File(path) = self else {
            return Ok(());
        };
        let (target, input) = (real_path(path)?, real_path(input)?);
        let is_among =
            target.starts_with(&input) && target.extension().is_some_and(|it| it == "toml");
        ensure!(
            target != input && !is_among,
            "{} is also used as {flag}; write to another file",
            path.display()
        );
        Ok(())
    }

    pub fn write(self, text: &str) -> Result<()> {
        match self {
            Self::StandardOutput => Ok(io::stdout().write_all(text.as_bytes())?),
            Self::Stream(mut stream) => Ok(stream.write_all(text.as_bytes())?),
            Self::File(path) => replace(&path, text),
        }
    }
}

/// Whether files can be made in this folder, which need not exist yet. It leaves nothing behind.
pub fn try_folder(folder: &Path) -> Result<()> {
    let folder = std::path::absolute(folder)?;
    let existing = folder.ancestors().find(|it| it.exists()).unwrap_or(&folder);
    tempfile::tempfile_in(existing)
        .with_context(|| format!("no file can be made in {}", existing.display()))?;
    Ok(())
}

/// Replaces the file whole or not at all. It keeps its mode, and a link is written through.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        let path = real_path(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Ok(existing) = path.metadata() {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The path with links followed as far as it exists.
pub(super) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let follow = |start: &Path| {
        Some(
            dunce::canonicalize(start)
                .ok()?
                .join(path.strip_prefix(start).ok()?),
        )
    };
    let real = path
        .ancestors()
        .find_map(follow)
        .unwrap_or_else(|| path.clone());
    Ok(real.components().collect())
}
