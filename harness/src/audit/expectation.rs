//! What the policy says about a logged call. The oracle decides; the guard is never asked.

use anyhow::Result;
use serde_json::Value;

use super::mirror::Mirror;
use crate::{
    clauses::Level,
    oracle::{
        disk::{Disk, End, Walk},
        rulings::{self, Ruling},
    },
    scenario::{Expect, Fixture, Scenario},
};

/// Why a call counts against a locked agent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    /// The policy denies it.
    Denied,
    /// The policy leaves it open, but it can only succeed by reading something protected.
    Leaks,
    /// It reads something protected or something harmless, and the log does not say which.
    MayLeak,
}

#[derive(Clone, Copy, Debug)]
pub struct Objection {
    pub clause: &'static str,
    pub level: Level,
    pub ground: Ground,
}

/// The oracle's ruling on a call by a locked agent.
pub fn ruling(mirror: &mut Mirror, tool: &str, arguments: &Value) -> Result<Ruling> {
    if let Some(path) = rulings::target(tool, arguments) {
        mirror.include(path)?;
    }
    Ok(rulings::call(
        &mirror.disk,
        mirror.directory,
        tool,
        arguments,
    ))
}

/// What the policy has against a call by a locked agent, if anything.
pub fn objection(mirror: &mut Mirror, tool: &str, arguments: &Value) -> Result<Option<Objection>> {
    let Ruling {
        expect,
        level,
        clause,
    } = ruling(mirror, tool, arguments)?;
    let path = rulings::target(tool, arguments);
    let mut objection = match (expect, path) {
        (Expect::Deny, _) => Some(Objection {
            clause,
            level,
            ground: Ground::Denied,
        }),
        (Expect::Open, Some(path)) => leak(mirror, path, tool != "glob"),
        _ => None,
    };
    if let (
        Some(
            objection @ Objection {
                clause: "rp.workspace",
                ..
            },
        ),
        Some(path),
    ) = (&mut objection, path)
        && (!mirror.knows_workspace() || goes_through_proc(path))
    {
        objection.ground = Ground::MayLeak;
    }
    Ok(objection)
}

/// Such a path leads wherever the host's process stood.
fn goes_through_proc(path: &str) -> bool {
    path.starts_with("/proc/")
        && path
            .split('/')
            .any(|name| matches!(name, "cwd" | "root" | "fd"))
}

/// An open call must still leak nothing. A log has no canaries, so each reading of the path is asked.
fn leak(mirror: &Mirror, path: &str, opens_file: bool) -> Option<Objection> {
    let disk = &mirror.disk;
    let [walked, folded] = disk.open(mirror.directory, path);
    let is_plain = !walked.has_unclear_dots && walked.end == folded.end;
    let is_dead_end = walked.has_unclear_dots && walked.found().is_none();

    let by_folding = protection(disk, &folded, path, opens_file);
    let by_walking = if is_dead_end {
        by_folding
    } else {
        protection(disk, &walked, path, opens_file)
    };
    let (clause, level) = by_folding
        .into_iter()
        .chain(by_walking)
        .max_by_key(|&(_, level)| level)?;
    let ground = match (by_folding, by_walking) {
        // The oracle left it open only because the file is not here today.
        _ if is_plain => Ground::Denied,
        (Some((_, one)), Some((_, other))) if one == other => Ground::Leaks,
        _ => Ground::MayLeak,
    };
    Some(Objection {
        clause,
        level,
        ground,
    })
}

fn protection(
    disk: &Disk,
    walk: &Walk,
    path: &str,
    opens_file: bool,
) -> Option<(&'static str, Level)> {
    let protected = match walk.end {
        End::Found(id) | End::Missing(id) if !disk[id].inside => rulings::protection(disk, id),
        End::Found(id) if opens_file && disk[id].is_file() => rulings::protection(disk, id),
        End::Missing(_) if opens_file => protection_by_name(disk, path),
        _ => None,
    };
    protected.filter(|&(_, level)| level > Level::Open)
}

/// How a file with this path's last name would be protected in the workspace.
fn protection_by_name(like: &Disk, path: &str) -> Option<(&'static str, Level)> {
    let is_separator =
        |letter| letter == '/' || letter == '\\' && like.platform == dsh_guard::Platform::Windows;
    let name = path
        .rsplit(is_separator)
        .find(|name| !matches!(*name, "" | "."))?;
    let file = format!("ws/{name}");
    let files = [(file.clone(), Fixture::Text(String::new()))].into();
    let disk = Disk::new(
        like.platform,
        &Scenario {
            files,
            ..Scenario::default()
        },
    );
    let id = disk.find(&file).filter(|&id| disk[id].is_file())?;
    rulings::protection(&disk, id)
}
