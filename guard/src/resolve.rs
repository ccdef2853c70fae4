//! Following a path name by name, as a kernel does.

use crate::{
    AbsolutePath, EntryKind, FileSystem, PathError, Platform, is_secret_name, path::Route,
};

/// Windows follows 63 links, Linux 40 and macOS 32.
const MAX_LINKS: usize = 63;

pub(crate) struct Resolved {
    pub path: AbsolutePath,
    /// Whether a link with a secret's name stood for the file on the way.
    pub through_secret: bool,
}

/// A folder, as it was spelled and where that leads.
#[derive(Clone, Debug)]
pub(crate) struct Directory {
    pub spelled: AbsolutePath,
    pub real: AbsolutePath,
}

impl Directory {
    pub fn find(fs: &impl FileSystem, path: &str) -> Result<Self, PathError> {
        let route = Route::parse(fs.platform(), None, path)?;
        Ok(Self {
            spelled: route.fold().0,
            real: resolve(fs, &route)?.path,
        })
    }
}

/// Where `route` really leads. Its start must be real. Missing names are kept as spelled, and
/// the walk goes on if `..` climbs out of them, so that a later link is still seen.
pub(crate) fn resolve(fs: &impl FileSystem, route: &Route<'_>) -> Result<Resolved, PathError> {
    resolve_watching(fs, route, |_, _, _| {})
}

/// The same walk. `on_link` gets each link's folder, its name, and the names left, last first.
pub(crate) fn resolve_watching(
    fs: &impl FileSystem,
    route: &Route<'_>,
    mut on_link: impl FnMut(&AbsolutePath, &str, &[String]),
) -> Result<Resolved, PathError> {
    let platform = fs.platform();
    let mut path = route.start.clone().into_owned();
    let mut pending: Vec<String> = route.names().rev().map(str::to_owned).collect();
    let (mut links, mut missing, mut through_secret) = (0..MAX_LINKS, 0_usize, false);
    while let Some(name) = pending.pop() {
        if name == ".." {
            path.pop();
            missing = missing.saturating_sub(1);
            continue;
        }
        path.push(&name);
        let Some(entry) = (if missing == 0 { fs.entry(&path)? } else { None }) else {
            missing += 1;
            continue;
        };
        path.pop();
        let EntryKind::Link(target) = entry.kind else {
            path.push(&entry.name);
            continue;
        };
        links.next().ok_or(PathError::Unresolvable)?;
        on_link(&path, &entry.name, &pending);
        through_secret |= pending.is_empty() && is_secret_name(platform, &entry.name);
        let route = Route::parse(platform, Some(&path), &target)?;
        // Windows folds a link's target as text before it opens anything.
        let folded = (platform == Platform::Windows).then(|| route.fold().0);
        let route = folded.as_ref().map_or(route, AbsolutePath::route);
        pending.extend(route.names().rev().map(str::to_owned));
        path = route.start.into_owned();
    }
    Ok(Resolved {
        path,
        through_secret,
    })
}
