//! A symbolic link needs a privilege on Windows. A junction needs none, but leads only to a folder.

use std::{
    io,
    os::windows::fs::{symlink_dir, symlink_file},
    path::PathBuf,
};

use windows_sys::Win32::Foundation::ERROR_PRIVILEGE_NOT_HELD;

use super::Link;

pub fn create(link: &Link) -> io::Result<()> {
    // Windows does not read `/` in a link's target.
    let target: PathBuf = link.target.components().collect();
    let end = link.path.with_file_name(&target);
    let created = if end.is_dir() {
        symlink_dir(&target, &link.path)
    } else {
        symlink_file(&target, &link.path)
    };
    let lacks_privilege =
        |error: &io::Error| error.raw_os_error() == Some(ERROR_PRIVILEGE_NOT_HELD as i32);
    if !created.as_ref().is_err_and(lacks_privilege) {
        created
    } else if end.is_file() {
        Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "a link to a file needs Developer Mode or an administrator",
        ))
    } else {
        junction::create(end, &link.path)
    }
}
