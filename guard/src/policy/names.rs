//! The files that a path can open, and the names that they go by on the way.

use std::borrow::Cow;

use crate::{
    AbsolutePath, FileSystem, PathError, Platform,
    path::{Route, windows},
    resolve::{Directory, resolve_watching},
};

/// One file that a path can open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub real: AbsolutePath,
    /// The path as it was spelled, and as it reads at each link.
    pub aliases: Vec<AbsolutePath>,
}

impl Target {
    pub fn child(&self, name: &str) -> Self {
        let mut child = self.clone();
        child.real.push(name);
        child.aliases.iter_mut().for_each(|alias| alias.push(name));
        child
    }
}

/// Hosts and tools disagree on which file some paths open, so this gives every reading.
pub(super) fn targets(
    fs: &impl FileSystem,
    workspace: &Directory,
    from: &Directory,
    path: &str,
) -> Result<Vec<Target>, PathError> {
    let platform = fs.platform();
    let route = Route::parse(platform, Some(&from.real), path)?;
    let (folded, climbs) = route.fold();
    let mut spellings = vec![folded];
    if from.spelled != from.real {
        spellings.push(from.spelled.join(platform, path)?);
    }
    if platform == Platform::Windows {
        let readings: Result<Vec<_>, _> = spellings.iter().map(windows::readings).collect();
        spellings = readings?.concat();
    }
    spellings.dedup();

    let mut targets = Vec::new();
    for spelled in spellings {
        targets.push(open(fs, spelled)?);
    }
    if climbs && platform != Platform::Windows {
        targets.push(walk(fs, &route)?);
    }
    for target in &mut targets {
        target
            .aliases
            .iter_mut()
            .for_each(|alias| start_at_real_workspace(alias, workspace));
    }
    Ok(targets)
}

fn open(fs: &impl FileSystem, spelled: AbsolutePath) -> Result<Target, PathError> {
    if fs.is_real(&spelled) {
        return Ok(Target {
            real: spelled,
            aliases: Vec::new(),
        });
    }
    let mut target = walk(fs, &spelled.route())?;
    if spelled != target.real && !target.aliases.contains(&spelled) {
        target.aliases.push(spelled);
    }
    Ok(target)
}

fn walk(fs: &impl FileSystem, route: &Route<'_>) -> Result<Target, PathError> {
    let mut aliases = Vec::new();
    let resolved = resolve_watching(fs, route, |folder, link, names_left| {
        // A link that `..` leaves again is no name of the file.
        if names_left.iter().all(|name| name != "..") {
            let mut alias = folder.clone();
            alias.push(link);
            names_left.iter().rev().for_each(|name| alias.push(name));
            aliases.push(alias);
        }
    })?;
    Ok(Target {
        real: resolved.path,
        aliases,
    })
}

/// A workspace that is reached through a link is still the workspace.
fn start_at_real_workspace(alias: &mut AbsolutePath, workspace: &Directory) {
    if let Some(rest) = alias.below(&workspace.spelled) {
        *alias = Route {
            start: Cow::Borrowed(&workspace.real),
            rest: rest.into(),
        }
        .fold()
        .0;
    }
}
