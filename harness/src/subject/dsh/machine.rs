//! Faults of this machine that would look like a plugin's or a host's.

use std::path::Path;

use anyhow::{Error, Result, ensure};

/// The host unpacks native addons there, and a plugin may bring its own.
pub fn ensure_scratch_runs_programs(scratch: &Path) -> Result<()> {
    ensure!(
        !is_noexec(scratch),
        "{} is mounted `noexec`, and DSH must run code from its scratch folder: set TMPDIR, or --keep, to a folder that is not",
        scratch.parent().unwrap_or(scratch).display()
    );
    Ok(())
}

pub fn ensure_cache_runs_programs(host: &Path) -> Result<()> {
    ensure!(
        !is_noexec(host),
        "{} is mounted `noexec`, so the host there cannot start: set DSH_CONFORM_CACHE to a folder that is not",
        host.parent().unwrap_or(host).display()
    );
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_noexec(path: &Path) -> bool {
    use rustix::fs::{StatVfsMountFlags, statvfs};
    statvfs(path).is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

#[cfg(not(target_os = "linux"))]
fn is_noexec(_: &Path) -> bool {
    false
}

/// The likely cause when this part of the cache has failed us, if another user made it.
#[cfg(unix)]
pub fn blame_other_user(path: &Path) -> Option<Error> {
    use std::os::unix::fs::MetadataExt;
    let we = tempfile::tempfile().ok()?.metadata().ok()?.uid();
    let owner = path.metadata().ok()?.uid();
    (owner != we).then(|| {
        anyhow::anyhow!(
            "{} belongs to another user (id {owner}), and you cannot use it: set DSH_CONFORM_CACHE to a folder of your own",
            path.display()
        )
    })
}

#[cfg(not(unix))]
pub fn blame_other_user(_: &Path) -> Option<Error> {
    None
}

/// Whether everyone may read and run this program. Inside the containment even root is nobody special.
#[cfg(unix)]
pub fn is_public(program: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let allows = |path: &Path, rights| path.metadata().is_ok_and(|it| it.mode() & rights == rights);
    allows(program, 0o005) && program.ancestors().all(|folder| allows(folder, 0o001))
}

#[cfg(not(unix))]
pub fn is_public(_: &Path) -> bool {
    true
}
