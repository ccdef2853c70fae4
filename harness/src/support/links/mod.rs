//! Making symbolic links, and making sure of them.
//!
//! Each system has a file that gives `create`.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

pub struct Link {
    pub path: PathBuf,
    /// Absolute, or from the link's folder.
    pub target: PathBuf,
}

impl Link {
    pub fn new(path: &Path, target: &Path) -> Self {
        Self {
            path: path.to_owned(),
            target: target.to_owned(),
        }
    }

    /// The link at `path`, for a copy of the folder `from` at `to`. An absolute target in the folder,
    /// as pnpm's junctions have, moves with it.
    pub fn copy_of(path: &Path, from: &Path, to: &Path) -> io::Result<Self> {
        let moved = |path: &Path| match dunce::simplified(path).strip_prefix(from) {
            Ok(inside) => to.join(inside),
            Err(_) => path.to_owned(),
        };
        Ok(Self {
            path: moved(path),
            target: moved(&fs::read_link(path)?),
        })
    }

    /// Some systems report success and make nothing. A guard would then be judged on a missing file.
    fn make(&self) -> io::Result<()> {
        system::create(self)?;
        let is_made =
            fs::read_link(&self.path).is_ok_and(|made| cfg!(windows) || made == self.target);
        // A chain may be too long to follow, but a single link to what exists is not.
        let is_direct = dunce::canonicalize(self.end()).is_ok() && !self.end().is_symlink();
        let is_followed = !is_direct || self.path.exists();
        if is_made && is_followed {
            Ok(())
        } else {
            Err(io::Error::other("the system made no working link"))
        }
    }

    fn end(&self) -> PathBuf {
        self.path.with_file_name(&self.target)
    }
}

pub fn symlink(target: &Path, path: &Path) -> io::Result<()> {
    Link::new(path, target).make()
}

/// Makes each link after the links that its target leads through. Windows has one kind of link
/// for files and another for folders, and only a target that exists tells which is needed.
pub fn make_all(mut waiting: Vec<Link>) -> io::Result<()> {
    loop {
        let (ready, rest): (Vec<_>, _) = waiting.into_iter().partition(|it| it.end().exists());
        if ready.is_empty() {
            return rest.iter().try_for_each(Link::make);
        }
        ready.iter().try_for_each(Link::make)?;
        waiting = rest;
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_target_inside_the_folder_moves_with_a_copy() -> io::Result<()> {
        let from = tempfile::tempdir()?;
        let (path, to) = (from.path().join("link"), Path::new("/copy"));
        for (target, moved) in [
            (from.path().join(".pnpm/a"), "/copy/.pnpm/a"),
            ("../a".into(), "../a"),
            ("/elsewhere".into(), "/elsewhere"),
        ] {
            symlink(&target, &path)?;
            let copy = Link::copy_of(&path, from.path(), to)?;
            assert_eq!((copy.path, copy.target), (to.join("link"), moved.into()));
            fs::remove_file(&path)?;
        }
        Ok(())
    }
}
