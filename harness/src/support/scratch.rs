//! The one folder that a run writes in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{Builder, TempDir};

/// Removed when dropped, unless the user asked to keep it.
pub struct Scratch {
    _folder: TempDir,
    /// Its real path, so that no fixture is behind a link by accident.
    path: PathBuf,
    kept: bool,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.kept {
            unlock(&self.path);
        }
    }
}

/// A plugin may leave folders that their owner cannot empty. Every host has ended by now, so none
/// can swap one for a link meanwhile.
fn unlock(root: &Path) {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        #[cfg(unix)]
        let _ =
            std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        folders.extend(
            entries
                .filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|it| it.path()),
        );
    }
}

impl Scratch {
    pub fn new(keep: Option<&Path>) -> Result<Self> {
        let parent = keep.map_or_else(std::env::temp_dir, Path::to_owned);
        let create = || -> Result<Self> {
            std::fs::create_dir_all(&parent)?;
            let mut builder = Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folder = builder
                .prefix("dsh-conform-")
                .disable_cleanup(keep.is_some())
                .tempdir_in(&parent)?;
            Ok(Self {
                path: dunce::canonicalize(folder.path())?,
                _folder: folder,
                kept: keep.is_some(),
            })
        };
        create().with_context(|| format!("cannot make a scratch folder in {}", parent.display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_kept(&self) -> bool {
        self.kept
    }

    /// A new, empty folder inside.
    pub fn folder(&self, purpose: &str) -> Result<PathBuf> {
        let folder = Builder::new()
            .prefix(&format!("{purpose}-"))
            .tempdir_in(&self.path);
        Ok(folder
            .with_context(|| format!("cannot write in {}", self.path.display()))?
            .keep())
    }
}
