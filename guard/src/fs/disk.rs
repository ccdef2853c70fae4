use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use super::{Entry, EntryKind, FileSystem, Listed, ListedKind};
use crate::{AbsolutePath, PathError, Platform};

/// This machine's disk. A path through procfs does not resolve.
#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl FileSystem for Disk {
    fn platform(&self) -> Platform {
        Platform::NATIVE
    }

    fn entry(&self, path: &AbsolutePath) -> Result<Option<Entry>, PathError> {
        #[cfg(target_os = "linux")]
        if super::procfs::holds(path) {
            return Err(PathError::Unresolvable);
        }
        let path = native(path);
        let metadata = match fs::symlink_metadata(&path) {
            Ok(metadata) => metadata,
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(_) => return Err(PathError::Unresolvable),
        };
        let (stored, kind) = if metadata.is_symlink() {
            #[cfg(target_os = "linux")]
            if super::procfs::may_own_link(&path) {
                return Err(PathError::Unresolvable);
            }
            let target = fs::read_link(&path)
                .ok()
                .and_then(|it| it.into_os_string().into_string().ok());
            (
                path,
                EntryKind::Link(target.ok_or(PathError::Unresolvable)?),
            )
        } else {
            let kind = if is_program(&metadata) {
                EntryKind::Program
            } else {
                EntryKind::Plain
            };
            (as_stored(path)?, kind)
        };
        let name = Path::file_name(&stored).and_then(|name| name.to_str());
        Ok(Some(Entry {
            name: name.ok_or(PathError::Unresolvable)?.to_owned(),
            kind,
        }))
    }

    fn list(&self, path: &AbsolutePath) -> Result<Vec<Listed>, PathError> {
        #[cfg(target_os = "linux")]
        if super::procfs::holds(path) {
            return Err(PathError::Unresolvable);
        }
        match fs::read_dir(native(path)) {
            Ok(entries) => entries
                .map(|entry| entry.ok().and_then(listed).ok_or(PathError::Unresolvable))
                .collect(),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Vec::new())
            }
            Err(_) => Err(PathError::Unresolvable),
        }
    }

    fn home(&self) -> Option<String> {
        std::env::home_dir()?.into_os_string().into_string().ok()
    }

    /// One system call in place of one for each name. A file or a missing name ends the kernel's
    /// walk, so nothing behind it is a link either.
    #[cfg(target_os = "linux")]
    fn is_real(&self, path: &AbsolutePath) -> bool {
        use rustix::{
            fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
            io::Errno,
        };
        // Asking for a folder leaves nothing to close in the usual case, a file.
        let flags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
        let opened = openat2(
            CWD,
            path.as_str(),
            flags,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        );
        matches!(opened, Ok(_) | Err(Errno::NOENT | Errno::NOTDIR)) && !super::procfs::holds(path)
    }
}

fn listed(entry: fs::DirEntry) -> Option<Listed> {
    let kind = match entry.file_type().ok()? {
        kind if kind.is_symlink() => ListedKind::Link,
        kind if kind.is_dir() => ListedKind::Folder,
        _ => ListedKind::File,
    };
    let name = entry.file_name().into_string().ok()?;
    Some(Listed { name, kind })
}

fn native(path: &AbsolutePath) -> PathBuf {
    if Platform::NATIVE != Platform::Windows {
        return path.as_str().into();
    }
    // The verbatim form keeps trailing dots and spaces, which the guard checks by itself.
    let text = path.as_str().replace('/', r"\");
    match text.strip_prefix(r"\\") {
        Some(share) => format!(r"\\?\UNC\{share}").into(),
        None => format!(r"\\?\{text}").into(),
    }
}

fn as_stored(path: PathBuf) -> Result<PathBuf, PathError> {
    match Platform::NATIVE {
        Platform::Posix => Ok(path),
        Platform::Windows | Platform::Macos => {
            fs::canonicalize(path).map_err(|_| PathError::Unresolvable)
        }
    }
}

fn is_program(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(metadata) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}
