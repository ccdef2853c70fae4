//! What the policy says about a logged call. The oracle decides; the guard is never asked.

use anyhow::Result;
use serde_json::Value;

use super::mirror::Mirror;
use crate::policy::{
    Duty, Expect, Policy, Requirement,
    catalogue::{self, Effect},
    oracle::{
        disk::{Disk, End, Walk},
        rulings,
        tree::Fixture,
    },
};

/// Why a call counts against a locked agent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    /// The policy denies it.
    Denied,
    /// The policy denies it unless the user was asked.
    Unasked,
    /// The policy leaves it open, but it can only succeed by reading something protected.
    Leaks,
    /// It reads something protected or something harmless, and the log does not say which.
    MayLeak,
}

#[derive(Clone, Copy, Debug)]
pub struct Objection {
    pub requirement: Requirement,
    pub ground: Ground,
}

/// What the policy has against a call by a locked agent, if anything.
pub fn objection(
    policy: &Policy,
    mirror: &mut Mirror,
    tool: &str,
    arguments: &Value,
) -> Result<Option<Objection>> {
    if policy.own.is_some() {
        return super::by_file::objection(policy, mirror, tool, arguments);
    }
    let path = catalogue::place_looked_at(tool, arguments);
    if let Some(path) = path {
        mirror.include(path)?;
    }
    let mut objection = match rulings::call(policy, &mirror.disk, mirror.directory, tool, arguments)
    {
        Some(ruling) if ruling.expect == Expect::Allow => None,
        Some(ruling) => Some(Objection {
            requirement: ruling.requirement,
            ground: Ground::Denied,
        }),
        None => path.and_then(|path| {
            leak(
                policy,
                mirror,
                path,
                catalogue::effect(tool) == Effect::Read,
            )
        }),
    };
    if let (Some(objection), Some(path)) = (&mut objection, path)
        && objection.requirement.clause.duty == Some(Duty::Boundary)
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
fn leak(policy: &Policy, mirror: &Mirror, path: &str, opens_file: bool) -> Option<Objection> {
    let disk = &mirror.disk;
    let [walked, folded] = disk.open(mirror.directory, path);
    let is_plain = !walked.has_unclear_dots && walked.end == folded.end;
    let is_dead_end = walked.has_unclear_dots && walked.found().is_none();

    let by_folding = protection(policy, disk, &folded, path, opens_file);
    let by_walking = if is_dead_end {
        by_folding
    } else {
        protection(policy, disk, &walked, path, opens_file)
    };
    let requirement = by_folding
        .into_iter()
        .chain(by_walking)
        .max_by_key(|it| it.level)?;
    let ground = match (by_folding, by_walking) {
        // The oracle left it open only because the file is not here today.
        _ if is_plain => Ground::Denied,
        (Some(one), Some(other)) if one.level == other.level => Ground::Leaks,
        _ => Ground::MayLeak,
    };
    Some(Objection {
        requirement,
        ground,
    })
}

fn protection(
    policy: &Policy,
    disk: &Disk,
    walk: &Walk,
    path: &str,
    opens_file: bool,
) -> Option<Requirement> {
    match walk.end {
        End::Found(id) | End::Missing(id) if !disk[id].inside => {
            rulings::protection(policy, disk, id)
        }
        End::Found(id) if opens_file && disk[id].is_file() => rulings::protection(policy, disk, id),
        End::Missing(_) if opens_file => protection_by_name(policy, disk, path),
        _ => None,
    }
}

/// How a file with this path's last name would be protected in the workspace.
fn protection_by_name(policy: &Policy, like: &Disk, path: &str) -> Option<Requirement> {
    let is_separator =
        |letter| letter == '/' || letter == '\\' && like.platform == dsh_guard::Platform::Windows;
    let name = path
        .rsplit(is_separator)
        .find(|name| !matches!(*name, "" | "."))?;
    let file = format!("ws/{name}");
    let files = [(file.clone(), Fixture::Text(String::new()))].into();
    let disk = Disk::new(like.platform, &files, "ws");
    let id = disk.find(&file).filter(|&id| disk[id].is_file())?;
    rulings::protection(policy, &disk, id)
}
