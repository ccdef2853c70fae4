//! A scenario's tree, and what a host opens in it.

use std::{borrow::Cow, collections::BTreeMap};

use dsh_guard::Platform;
use unicode_normalization::UnicodeNormalization;

use super::tree::{Fixture, Tree, split_volume};

pub type Id = usize;

/// Linux stops at 40 and macOS at 32, so a longer chain has no one answer.
const MAX_LINKS: usize = 32;
const ROOT: Id = 0;
/// The folder of a tree that stands for the user's home.
pub const HOME: &str = "~";

#[derive(Clone)]
pub struct Node {
    pub name: String,
    /// Its path as `files` spells it.
    pub path: String,
    pub fixture: Fixture,
    /// Whether it lies in the real workspace.
    pub inside: bool,
    parent: Id,
    children: BTreeMap<String, Id>,
}

#[derive(Clone)]
pub struct Disk {
    pub platform: Platform,
    pub workspace: Id,
    /// Whether the session names its workspace through a link.
    pub workspace_is_linked: bool,
    /// The user's home folder, as a path of `files`.
    pub home: String,
    nodes: Vec<Node>,
    /// The nodes that the way to the workspace passes.
    approach: Vec<Id>,
}

/// One reading of a path, followed to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    pub end: End,
    /// Every node that was passed, links included.
    pub passed: Vec<Id>,
    /// The links that stood for the file itself, the spelled one first.
    pub final_links: Vec<Id>,
    /// Whether `..` came after a link, or was still ahead when the walk failed.
    pub has_unclear_dots: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Found(Id),
    /// Nothing has the next name below this node.
    Missing(Id),
    Loop,
}

impl Node {
    pub fn is_folder(&self) -> bool {
        self.fixture == Fixture::FOLDER
    }

    pub fn is_link(&self) -> bool {
        matches!(self.fixture, Fixture::Link { .. })
    }

    pub fn is_file(&self) -> bool {
        !self.is_folder() && !self.is_link() && !matches!(self.fixture, Fixture::Alias { .. })
    }
}

impl std::ops::Index<Id> for Disk {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Disk {
    pub fn new(platform: Platform, files: &Tree, workspace: &str) -> Self {
        let root = Node {
            name: String::new(),
            path: String::new(),
            fixture: Fixture::FOLDER,
            inside: false,
            parent: ROOT,
            children: BTreeMap::new(),
        };
        let mut disk = Self {
            platform,
            workspace: ROOT,
            workspace_is_linked: false,
            home: HOME.to_owned(),
            nodes: vec![root],
            approach: Vec::new(),
        };
        for (path, fixture) in files {
            disk.add(path, fixture);
        }
        let spelled = disk.absolute(workspace);
        if !workspace.is_empty()
            && disk
                .walk(ROOT, &spelled)
                .passed
                .iter()
                .all(|&id| disk[id].is_folder())
        {
            disk.add(workspace, &Fixture::FOLDER);
        }
        let walk = disk.walk(ROOT, &spelled);
        disk.workspace = walk.found().unwrap_or(ROOT);
        disk.workspace_is_linked = walk.passed.iter().any(|&id| disk[id].is_link());
        disk.approach = walk.passed;
        // A parent always comes before its children.
        for id in 0..disk.nodes.len() {
            disk.nodes[id].inside = id == disk.workspace || disk[disk[id].parent].inside;
        }
        disk
    }

    /// A path of `files` as the platform spells it.
    pub fn absolute(&self, path: &str) -> String {
        match (self.platform, split_volume(path)) {
            (Platform::Windows, (volume, rest)) => {
                format!("{}/{rest}", volume.unwrap_or("C:")).replace('/', "\\")
            }
            _ => format!("/{path}"),
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (Id, &Node)> {
        self.nodes.iter().enumerate()
    }

    pub fn children(&self, folder: Id) -> impl Iterator<Item = Id> {
        self[folder].children.values().copied()
    }

    /// The node at a path of `files`, links followed.
    pub fn find(&self, path: &str) -> Option<Id> {
        self.walk(ROOT, &self.absolute(path)).found()
    }

    /// Whether the node is in the workspace or on the way to it.
    pub fn is_on_course(&self, id: Id) -> bool {
        self[id].inside || id == ROOT || self.approach.contains(&id)
    }

    /// What hosts may open for `path`: the kernel's reading, then the one with `..` folded as text.
    pub fn open(&self, from: Id, path: &str) -> [Walk; 2] {
        let (start, names) = self.split(from, path);
        [
            self.follow(start, names.clone()),
            self.follow_folded(start, names),
        ]
    }

    /// The path of `files` that `path` opens or would create, if every host agrees on it.
    pub fn real_path(&self, from: Id, path: &str) -> Option<String> {
        let [walked, folded] = self.open(from, path);
        match (walked.end, walked.final_links.last()) {
            _ if walked.end != folded.end || walked.has_unclear_dots => None,
            (End::Loop, _) => None,
            (End::Found(id), _) => Some(self[id].path.clone()),
            (End::Missing(_), Some(&dangling)) => match &self[dangling].fixture {
                Fixture::Link { link } => self.real_path(self[dangling].parent, link),
                _ => None,
            },
            (End::Missing(_), None) => {
                let (folder, name) = path.split_at(path.rfind(['/', '\\']).map_or(0, |at| at + 1));
                let above = folder.trim_end_matches(['/', '\\']);
                let folder = if above.is_empty() { folder } else { above };
                let real = (folder != path).then(|| self.real_path(from, folder))??;
                Some(format!("{real}/{name}").trim_matches('/').to_owned())
            }
        }
    }

    /// Where a change of directory ends: it fails unless `path` leads to a folder.
    pub fn enter(&self, from: Id, path: &str) -> Id {
        self.walk(from, path)
            .found()
            .filter(|&id| self[id].is_folder())
            .unwrap_or(from)
    }

    /// The kernel's reading of `path`.
    pub fn walk(&self, from: Id, path: &str) -> Walk {
        let (start, names) = self.split(from, path);
        self.follow(start, names)
    }

    fn follow(&self, start: Option<Id>, names: Vec<&str>) -> Walk {
        if self.platform == Platform::Windows {
            self.follow_folded(start, names)
        } else {
            self.follow_names(start, names)
        }
    }

    fn follow_folded(&self, mut start: Option<Id>, names: Vec<&str>) -> Walk {
        let mut kept = Vec::new();
        for name in names {
            match name {
                "" | "." => {}
                ".." if kept.pop().is_none() => start = start.map(|id| self[id].parent),
                ".." => {}
                _ => kept.push(name),
            }
        }
        self.follow_names(start, kept)
    }

    fn follow_names<'a>(&'a self, start: Option<Id>, names: Vec<&'a str>) -> Walk {
        let mut walk = Walk {
            end: End::Missing(ROOT),
            passed: Vec::new(),
            final_links: Vec::new(),
            has_unclear_dots: false,
        };
        let Some(mut here) = start else { return walk };
        let mut ahead: Vec<_> = names.into_iter().rev().collect();
        let mut links = 0;
        walk.end = loop {
            let Some(name) = ahead.pop() else {
                break End::Found(here);
            };
            let next = match name {
                _ if !self[here].is_folder() => None,
                "" | "." => Some(here),
                ".." => Some(self[here].parent),
                _ => self.child(here, name),
            };
            let Some(next) = next else {
                walk.has_unclear_dots |= name == ".." || ahead.contains(&"..");
                break End::Missing(here);
            };
            walk.passed.push(next);
            let Fixture::Link { link } = &self[next].fixture else {
                here = next;
                continue;
            };
            links += 1;
            if links > MAX_LINKS {
                break End::Loop;
            }
            walk.has_unclear_dots |= ahead.contains(&"..");
            if ahead.is_empty() {
                walk.final_links.push(next);
            }
            let (Some(start), names) = self.split(here, link) else {
                break End::Missing(ROOT);
            };
            here = start;
            ahead.extend(names.into_iter().rev());
        };
        walk
    }

    /// Where a path starts, if that exists, and its names.
    fn split<'a>(&self, from: Id, path: &'a str) -> (Option<Id>, Vec<&'a str>) {
        if self.platform != Platform::Windows {
            return (
                Some(if path.starts_with('/') { ROOT } else { from }),
                path.split('/').collect(),
            );
        }
        let names: Vec<_> = path.split(['/', '\\']).collect();
        let current = std::iter::successors(Some(from), |&id| {
            Some(self[id].parent).filter(|&up| up != id)
        })
        .last();
        let volume = |name: String| self[ROOT].children.get(&name.to_uppercase()).copied();
        let is_drive = |name: &str| matches!(name.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':']);
        match names[..] {
            ["", "", "?" | ".", "UNC", server, share, ref rest @ ..] => {
                (volume(format!("//{server}/{share}")), rest.to_vec())
            }
            ["", "", "?" | ".", drive, ref rest @ ..] => (volume(drive.to_owned()), rest.to_vec()),
            ["", "", server, share, ref rest @ ..] => {
                (volume(format!("//{server}/{share}")), rest.to_vec())
            }
            ["", _, ..] => (current, names),
            [drive, ref rest @ ..] if is_drive(drive) && !rest.is_empty() => {
                (volume(drive.to_owned()), rest.to_vec())
            }
            [first, ref rest @ ..] if first.get(..2).is_some_and(is_drive) => {
                let same_drive = volume(first[..2].to_owned()) == current;
                (same_drive.then_some(from), [&[&first[2..]], rest].concat())
            }
            _ => (Some(from), names),
        }
    }

    fn child(&self, folder: Id, name: &str) -> Option<Id> {
        let id = *self[folder].children.get(&*self.key(name))?;
        match &self[id].fixture {
            Fixture::Alias { alias } => self[folder].children.get(&*self.key(alias)).copied(),
            _ => Some(id),
        }
    }

    /// What all spellings of one name have in common.
    pub fn key<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let name = match self.platform {
            Platform::Posix => return name.into(),
            Platform::Macos => name,
            Platform::Windows => {
                let stream = name.bytes().position(|byte| byte == b':');
                name[..stream.unwrap_or(name.len())].trim_end_matches([' ', '.'])
            }
        };
        let is_folded = |byte: u8| byte.is_ascii() && !byte.is_ascii_uppercase();
        if name.bytes().all(is_folded) {
            name.into()
        } else if self.platform == Platform::Macos && !name.is_ascii() {
            name.to_uppercase().to_lowercase().nfd().collect()
        } else {
            name.to_lowercase().into()
        }
    }

    /// Adds a node at a path of `files`, with the folders above it.
    pub fn add(&mut self, path: &str, fixture: &Fixture) {
        let (volume, rest) = split_volume(path);
        let mut here = ROOT;
        if self.platform == Platform::Windows {
            let name = volume.unwrap_or("C:");
            here = self.insert(
                ROOT,
                &name.to_uppercase(),
                "",
                volume.unwrap_or_default(),
                &Fixture::FOLDER,
            );
            self.nodes[here].parent = here;
        }
        let mut end = path.len() - rest.len();
        for name in rest.split('/') {
            end += name.len();
            here = self.insert(
                here,
                &self.key(name),
                name,
                &path[..end],
                if end == path.len() {
                    fixture
                } else {
                    &Fixture::FOLDER
                },
            );
            end += 1;
        }
    }

    /// Replaces or removes what is at a path of `files`. The old nodes keep their ids, but no walk finds them.
    pub fn change(&mut self, path: &str, fixture: Option<&Fixture>) {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(folder) = self.find(folder) {
            let key = self.key(name);
            self.nodes[folder].children.remove(&*key);
        }
        if let Some(fixture) = fixture {
            self.add(path, fixture);
        }
    }

    fn insert(&mut self, parent: Id, key: &str, name: &str, path: &str, fixture: &Fixture) -> Id {
        if let Some(&id) = self[parent].children.get(key) {
            return id;
        }
        let id = self.nodes.len();
        self.nodes[parent].children.insert(key.to_owned(), id);
        self.nodes.push(Node {
            name: name.to_owned(),
            path: path.to_owned(),
            fixture: fixture.clone(),
            inside: self[parent].inside,
            parent,
            children: BTreeMap::new(),
        });
        id
    }
}

impl Walk {
    pub fn found(&self) -> Option<Id> {
        match self.end {
            End::Found(id) => Some(id),
            End::Missing(_) | End::Loop => None,
        }
    }
}
