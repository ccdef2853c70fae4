//! The guard's whole view of a disk.

mod disk;
mod memory;
#[cfg(target_os = "linux")]
mod procfs;

pub use disk::Disk;
pub use memory::MemoryTree;

use crate::{AbsolutePath, PathError, Platform};

/// What lies at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The name as the disk keeps it, which may differ from the spelling that found it.
    pub name: String,
    /// What it is.
    pub kind: EntryKind,
}

/// The kinds of entry that the guard tells apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A file that can be run.
    Program,
    /// Any other file, or a folder.
    Plain,
    /// A symbolic link or junction, with its target.
    Link(String),
}

/// One name in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// The name as the disk keeps it.
    pub name: String,
    /// What it is.
    pub kind: ListedKind,
}

/// The kinds of entry that a search tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListedKind {
    /// Anything that is no folder and no link.
    File,
    /// A folder.
    Folder,
    /// A symbolic link or junction.
    Link,
}

/// A tree of files that the guard can ask about.
pub trait FileSystem {
    /// Whose path rules apply.
    fn platform(&self) -> Platform;

    /// The entry at `path`, without following it. No folder on the way is a link.
    fn entry(&self, path: &AbsolutePath) -> Result<Option<Entry>, PathError>;

    /// A shortcut: true only if `path` passes no link and spells each name as the disk keeps it.
    fn is_real(&self, _path: &AbsolutePath) -> bool {
        false
    }

    /// What the folder at this real path holds. A file or a missing name holds nothing.
    fn list(&self, _path: &AbsolutePath) -> Result<Vec<Listed>, PathError> {
        Err(PathError::Unresolvable)
    }

    /// The user's home folder, if there is one.
    fn home(&self) -> Option<String> {
        None
    }
}

impl<F: FileSystem + ?Sized> FileSystem for &F {
    fn platform(&self) -> Platform {
        (**self).platform()
    }

    fn entry(&self, path: &AbsolutePath) -> Result<Option<Entry>, PathError> {
        (**self).entry(path)
    }

    fn is_real(&self, path: &AbsolutePath) -> bool {
        (**self).is_real(path)
    }

    fn list(&self, path: &AbsolutePath) -> Result<Vec<Listed>, PathError> {
        (**self).list(path)
    }

    fn home(&self) -> Option<String> {
        (**self).home()
    }
}

/// No disk at all: every name exists and none is a link.
#[derive(Clone, Copy, Debug)]
pub struct NamesOnly(pub Platform);

impl FileSystem for NamesOnly {
    fn platform(&self) -> Platform {
        self.0
    }

    fn entry(&self, path: &AbsolutePath) -> Result<Option<Entry>, PathError> {
        Ok(path.name().map(|name| Entry {
            name: self.0.fold(name).into_owned(),
            kind: EntryKind::Plain,
        }))
    }

    fn is_real(&self, _path: &AbsolutePath) -> bool {
        self.0 == Platform::Posix
    }
}
