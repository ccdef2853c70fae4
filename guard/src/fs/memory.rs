use std::collections::{HashMap, hash_map::Entry as Slot};

use super::{Entry, EntryKind, FileSystem, Listed, ListedKind};
use crate::{AbsolutePath, PathError, Platform};

/// A tree of names and links in memory, compared by any platform's rules.
#[derive(Clone, Debug)]
pub struct MemoryTree {
    platform: Platform,
    entries: HashMap<String, Entry>,
    home: Option<String>,
}

impl MemoryTree {
    /// An empty tree.
    pub fn new(platform: Platform) -> Self {
        Self {
            platform,
            entries: HashMap::new(),
            home: None,
        }
    }

    /// Adds a file or folder at an absolute path, and the folders above it.
    pub fn add_file(&mut self, path: &str) -> Result<(), PathError> {
        self.add(path, EntryKind::Plain)
    }

    /// Says which folder `~` stands for.
    pub fn set_home(&mut self, path: &str) {
        self.home = Some(path.to_owned());
    }

    /// Adds a file that can be run.
    pub fn add_program(&mut self, path: &str) -> Result<(), PathError> {
        self.add(path, EntryKind::Program)
    }

    /// Adds a symbolic link or junction.
    pub fn add_link(&mut self, path: &str, target: &str) -> Result<(), PathError> {
        self.add(path, EntryKind::Link(target.to_owned()))
    }

    /// Gives the entry at `path` a second name in its folder, as an 8.3 alias does.
    pub fn add_alias(&mut self, path: &str, alias: &str) -> Result<(), PathError> {
        let mut path = AbsolutePath::parse(self.platform, path)?;
        let entry = self.entry(&path)?.ok_or(PathError::Unresolvable)?;
        path.pop();
        path.push(alias);
        self.entries.insert(self.key(&path), entry);
        Ok(())
    }

    fn add(&mut self, path: &str, mut kind: EntryKind) -> Result<(), PathError> {
        let mut path = AbsolutePath::parse(self.platform, path)?;
        while let Some(name) = path.name() {
            // What is there already has its folders too.
            let Slot::Vacant(slot) = self.entries.entry(self.key(&path)) else {
                break;
            };
            slot.insert(Entry {
                name: name.to_owned(),
                kind,
            });
            kind = EntryKind::Plain;
            path.pop();
        }
        Ok(())
    }

    fn children(&self, folder_key: &str) -> impl Iterator<Item = (&String, &Entry)> {
        let folder_key = folder_key.trim_end_matches('/');
        self.entries.iter().filter(move |(key, _)| {
            key.rsplit_once('/')
                .is_some_and(|(parent, _)| parent == folder_key)
        })
    }

    fn key(&self, path: &AbsolutePath) -> String {
        self.platform.fold(path.as_str()).into_owned()
    }
}

impl FileSystem for MemoryTree {
    fn platform(&self) -> Platform {
        self.platform
    }

    fn entry(&self, path: &AbsolutePath) -> Result<Option<Entry>, PathError> {
        Ok(self
            .entries
            .get(&*self.platform.fold(path.as_str()))
            .cloned())
    }

    fn list(&self, path: &AbsolutePath) -> Result<Vec<Listed>, PathError> {
        let listed = |(key, entry): (&String, &Entry)| {
            let kind = match entry.kind {
                EntryKind::Link(_) => ListedKind::Link,
                _ if self.children(key).next().is_some() => ListedKind::Folder,
                _ => ListedKind::File,
            };
            Listed {
                name: entry.name.clone(),
                kind,
            }
        };
        Ok(self.children(&self.key(path)).map(listed).collect())
    }

    fn home(&self) -> Option<String> {
        self.home.clone()
    }
}
