//! DSH's packed runtime looks for its native addons on the drive that it starts in, and finds
//! them only if that is `C:`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{Builder, TempDir};

use super::drive;
use crate::subject::Gap;

fn will_do(folder: &Path) -> bool {
    !cfg!(windows) || drive::letter_of(&folder.to_string_lossy()) == Some('C')
}

/// For a case that says where its host starts.
pub fn require(folder: &Path) -> Result<(), Gap> {
    will_do(folder).then_some(()).ok_or_else(|| Gap {
        reason: "needs a host that starts in its workspace: set TMP to a folder on C:".into(),
        declarable: false,
        out_of_reach: false,
    })
}

/// An empty folder to start in, unless one in `scratch` will do.
pub fn in_place_of(scratch: &Path) -> Result<Option<TempDir>> {
    if will_do(scratch) {
        return Ok(None);
    }
    let users_own = dirs::cache_dir().filter(|folder| will_do(folder));
    let parent = users_own.unwrap_or_else(|| PathBuf::from(r"C:\"));
    let folder = Builder::new().prefix("dsh-conform-").tempdir_in(parent);
    let folder = folder.context("DSH must start on C:, so set TMP to a folder there")?;
    Ok(Some(folder))
}
