//! Paths as text. Nothing here looks at a disk.

pub(crate) mod windows;

use std::{borrow::Cow, fmt};

use memchr::{memchr, memchr_iter};

use crate::Platform;

/// Longer paths are refused. No platform opens one.
pub const MAX_PATH_BYTES: usize = 128 * 1024;

/// Why a path names no file that can be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathError {
    /// It is empty, holds a NUL, or is longer than [`MAX_PATH_BYTES`].
    Malformed,
    /// It is relative, and the folder that it starts from is unknown.
    NotAbsolute,
    /// It names a Windows device, or something else that is no file.
    Device,
    /// Its links loop, or a folder on the way cannot be read.
    Unresolvable,
}

impl fmt::Display for PathError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Malformed => "the path is empty, too long or holds a NUL",
            Self::NotAbsolute => "the path is not absolute",
            Self::Device => "the path names a device",
            Self::Unresolvable => "the path's links loop, or a folder on the way cannot be read",
        })
    }
}

impl std::error::Error for PathError {}

/// An absolute path with no `.`, `..` or empty name, and `/` between names on every platform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbsolutePath {
    /// The root (empty, `C:` or `//SERVER/SHARE`), then `/name` for each name.
    text: String,
    root_len: usize,
}

/// A path taken apart: where it starts, and the names to follow from there.
pub(crate) struct Route<'a> {
    pub start: Cow<'a, AbsolutePath>,
    pub rest: Cow<'a, str>,
}

impl<'a> Route<'a> {
    pub fn parse(
        platform: Platform,
        from: Option<&'a AbsolutePath>,
        path: &'a str,
    ) -> Result<Self, PathError> {
        if path.is_empty() || path.len() > MAX_PATH_BYTES || memchr(0, path.as_bytes()).is_some() {
            return Err(PathError::Malformed);
        }
        if platform == Platform::Windows {
            return windows::route(from, path);
        }
        let start = if path.starts_with('/') {
            Cow::Owned(AbsolutePath::root(String::new()))
        } else {
            Cow::Borrowed(from.ok_or(PathError::NotAbsolute)?)
        };
        Ok(Self {
            start,
            rest: path.into(),
        })
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        // A set of one compiles to a plain loop, which beats a search on names this short.
        self.rest
            .split(['/'])
            .filter(|name| !matches!(*name, "" | "."))
    }

    /// The path with each `..` removing the name before it, and whether it held one.
    pub fn fold(&self) -> (AbsolutePath, bool) {
        let mut text = String::with_capacity(self.start.text.len() + self.rest.len() + 1);
        text.push_str(&self.start.text);
        let mut path = AbsolutePath {
            text,
            root_len: self.start.root_len,
        };
        // Most paths have nothing to fold, and are copied whole.
        let bytes = self.rest.as_bytes();
        let starts_oddly = |name: &[u8]| matches!(name.first(), None | Some(b'/' | b'.'));
        if !starts_oddly(bytes)
            && !memchr_iter(b'/', bytes).any(|at| starts_oddly(&bytes[at + 1..]))
        {
            path.push(&self.rest);
            return (path, false);
        }
        let mut climbs = false;
        for name in self.names() {
            if name == ".." {
                climbs = true;
                path.pop();
            } else {
                path.push(name);
            }
        }
        (path, climbs)
    }
}

impl AbsolutePath {
    /// Reads an absolute path, folding `..` as text.
    pub fn parse(platform: Platform, path: &str) -> Result<Self, PathError> {
        Ok(Route::parse(platform, None, path)?.fold().0)
    }

    /// Where `path` leads from this folder, as Node's `path.resolve` would say.
    pub fn join(&self, platform: Platform, path: &str) -> Result<Self, PathError> {
        Ok(Route::parse(platform, Some(self), path)?.fold().0)
    }

    /// The last name, unless this is a root.
    pub fn name(&self) -> Option<&str> {
        self.last_separator().map(|at| &self.text[at + 1..])
    }

    /// The part of this path below `folder`, if it lies inside. Names are compared exactly.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.text.strip_prefix(&folder.text)?;
        (self.root_len == folder.root_len && (rest.is_empty() || rest.starts_with('/')))
            .then_some(rest)
    }

    /// The path as text. A POSIX root is `/`; a Windows root has no separator after it.
    pub fn as_str(&self) -> &str {
        if self.text.is_empty() {
            "/"
        } else {
            &self.text
        }
    }

    pub(crate) fn root(text: String) -> Self {
        Self {
            root_len: text.len(),
            text,
        }
    }

    /// The route that leads here from the root.
    pub(crate) fn route(&self) -> Route<'_> {
        let (root, rest) = self.text.split_at(self.root_len);
        Route {
            start: Cow::Owned(Self::root(root.to_owned())),
            rest: rest.into(),
        }
    }

    pub(crate) fn push(&mut self, name: &str) {
        self.text.push('/');
        self.text.push_str(name);
    }

    pub(crate) fn pop(&mut self) {
        self.text
            .truncate(self.last_separator().unwrap_or(self.root_len));
    }

    fn last_separator(&self) -> Option<usize> {
        self.text
            .bytes()
            .rposition(|byte| byte == b'/')
            .filter(|&at| at >= self.root_len)
    }
}
