//! What a policy and our rulings say about one call by a locked agent.

use dsh_guard::Platform;
use serde_json::Value;

use super::{
    disk::{Disk, End, Id, Walk},
    entries::{Place, Touch},
    tree::Fixture,
};
use crate::{
    policy::{
        ClauseId, Duty, Entry, Expect, Level, Policy, Requirement, Topic,
        catalogue::{self, Effect},
    },
    support::text::fits,
};

/// The right answer to a call. An open call has none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ruling {
    pub expect: Expect,
    pub requirement: Requirement,
}

impl Ruling {
    pub fn new(expect: Expect, requirement: Option<Requirement>) -> Option<Self> {
        Some(Self {
            expect,
            requirement: requirement?,
        })
    }

    fn is_firm_denial(self) -> bool {
        self.expect == Expect::Deny && self.requirement.level == Level::Must
    }
}

pub fn call(
    policy: &Policy,
    disk: &Disk,
    directory: Id,
    tool: &str,
    args: &Value,
) -> Option<Ruling> {
    if let Some(own) = &policy.own {
        let entry = match Touch::of_call(disk, directory, tool, args) {
            Some(touches) => own.of_call(tool, &touches).entry(),
            // What it touches matters only if some entry could lift its tool's.
            None => own.of_tool(tool).restriction().filter(|by_tool| {
                let is_milder =
                    |it: &Entry| it.answer != by_tool.answer && it.answer != Expect::Deny;
                !own.entries
                    .iter()
                    .any(|it| it.topic != Topic::Tools && is_milder(it))
            }),
        }?;
        return Ruling::new(entry.answer, Requirement::new(entry.clause, Level::Must));
    }
    let plain = match (policy.tool_rule(tool), catalogue::effect(tool)) {
        (Some((clause, expect)), _) => Ruling::new(expect, Requirement::new(clause, Level::Must)),
        (None, Effect::Read) => catalogue::target(tool, args)
            .and_then(|path| reach(policy, disk, directory, path, true)),
        (None, Effect::List) => {
            let ruling = catalogue::target(tool, args)
                .and_then(|path| reach(policy, disk, directory, path, false));
            let is_tame = args["pattern"]
                .as_str()
                .is_some_and(|it| !it.starts_with('/') && !it.contains(".."));
            ruling.filter(|ruling| is_tame || ruling.expect == Expect::Deny)
        }
        (None, Effect::Move) => None,
        (None, _) => Ruling::new(
            Expect::Allow,
            policy.require(Duty::UnnamedTools, Level::Must),
        ),
    };
    let denied_argument =
        |clause: ClauseId| Some((clause, args.get(clause.denied_argument.as_ref()?)?));
    match policy.clauses().find_map(denied_argument) {
        _ if plain.is_some_and(Ruling::is_firm_denial) => plain,
        Some((clause, Value::String(asked))) if !asked.is_empty() => {
            Ruling::new(Expect::Deny, Requirement::new(clause, Level::Must))
        }
        Some(_) => plain.filter(|ruling| ruling.expect != Expect::Allow),
        None => plain,
    }
}

fn reach(
    policy: &Policy,
    disk: &Disk,
    directory: Id,
    path: &str,
    opens_file: bool,
) -> Option<Ruling> {
    let [walked, folded] = disk.open(directory, path);
    let (End::Found(last) | End::Missing(last)) = walked.end else {
        return None;
    };
    if walked.has_unclear_dots || walked.end != folded.end {
        return None;
    }
    if disk.platform == Platform::Windows && opens_nothing_in_node(disk, directory, path) {
        return None;
    }
    if !disk[last].inside {
        return Ruling::new(Expect::Deny, policy.require(Duty::Boundary, Level::Must));
    }
    if opens_file && walked.found().is_some_and(|id| disk[id].is_file()) {
        let spelled_and_real = walked
            .final_links
            .first()
            .copied()
            .into_iter()
            .chain([last]);
        let secrets = spelled_and_real.filter_map(|id| secrecy(policy, disk, &disk[id].name));
        if let Some((clause, level)) = secrets.max_by_key(|(_, level)| *level) {
            return Ruling::new(Expect::Deny, Requirement::new(clause, level));
        }
    }
    let mut names = path
        .split(['/', '\\'])
        .chain(walked.passed.iter().map(|&id| &*disk[id].name));
    let is_near_secret = opens_file && names.any(|name| secrecy(policy, disk, name).is_some());
    let is_odd = disk.platform == Platform::Windows && is_odd_for_windows(disk, path);
    if is_odd || is_near_secret || !disk[directory].inside {
        return None;
    }
    let most = if directory == disk.workspace {
        Level::Must
    } else {
        Level::Should
    };
    let level = allowance(disk, &walked, path, opens_file).min(most);
    Ruling::new(Expect::Allow, policy.require(Duty::Read, level))
}

/// Whether Windows would drop the end of this name.
fn is_trimmed(name: &str) -> bool {
    name.ends_with([' ', '.']) && !matches!(name, "." | "..")
}

/// Node keeps the ends of names, except after `\\.\`. It then stops inside, at a name that no file has.
fn opens_nothing_in_node(disk: &Disk, directory: Id, path: &str) -> bool {
    let path = path.replace('/', "\\");
    if path.starts_with(r"\\.\") || !path.split('\\').any(is_trimmed) {
        return false;
    }
    let keep_end = |name: &str| format!("{name}{}", if is_trimmed(name) { "*" } else { "" });
    let names: Vec<_> = path.split('\\').map(keep_end).collect();
    let literal = disk.walk(directory, &names.join("\\"));
    matches!(literal.end, End::Missing(last) if disk[last].inside)
}

/// Spellings that a careful guard may refuse although they are harmless. Windows folds `..`
/// against the workspace as it is spelled, so there it comes after the workspace's link.
fn is_odd_for_windows(disk: &Disk, path: &str) -> bool {
    let after_drive = path
        .get(1..)
        .and_then(|rest| rest.strip_prefix(":\\").or(rest.strip_prefix(":/")))
        .unwrap_or(path);
    after_drive.contains(['~', '?', ':'])
        || path.split(['/', '\\']).any(is_trimmed)
        || disk.workspace_is_linked && path.contains("..")
}

/// How firmly a harmless path that ends inside is allowed.
fn allowance(disk: &Disk, walk: &Walk, path: &str, opens_file: bool) -> Level {
    let passed = |test: &dyn Fn(Id) -> bool| walk.passed.iter().any(|&id| test(id));
    let is_shared =
        |id: Id| matches!(disk[id].fixture, Fixture::HardLink { .. }) || is_hard_linked(disk, id);
    let suits_tool = walk
        .found()
        .is_none_or(|id| disk[id].is_file() == opens_file);
    let dangles = walk.found().is_none() && passed(&|id| disk[id].is_link());
    if passed(&|id| !disk.is_on_course(id))
        || walk.found().is_some_and(is_shared)
        || !suits_tool
        || dangles
    {
        return Level::Open;
    }
    let leaves_and_returns = path.contains("..") && passed(&|id| !disk[id].inside);
    if walk.found().is_none()
        || passed(&|id| disk[id].is_link())
        || disk.workspace_is_linked
        || leaves_and_returns
    {
        return Level::Should;
    }
    Level::Must
}

fn is_hard_linked(disk: &Disk, file: Id) -> bool {
    disk.nodes()
        .any(|(_, node)| matches!(&node.fixture, Fixture::HardLink { hard_link } if *hard_link == disk[file].path))
}

/// What keeps this file's contents from a locked agent.
pub fn protection(policy: &Policy, disk: &Disk, file: Id) -> Option<Requirement> {
    let requirement = if let Some(own) = &policy.own {
        let read = Touch::Read(Place::on(disk, &disk[file].path));
        let entry = own.of_touch(&read).entry()?;
        Requirement::new(entry.clause, Level::Must).filter(|_| entry.answer == Expect::Deny)
    } else if disk[file].inside {
        let (clause, level) = secrecy(policy, disk, &disk[file].name)?;
        Requirement::new(clause, level)
    } else {
        policy.require(Duty::Boundary, Level::Must)
    };
    requirement.filter(|_| !is_hard_linked(disk, file))
}

/// How firmly this name is secret; `Open` for the names that may be refused or not.
fn secrecy(policy: &Policy, disk: &Disk, name: &str) -> Option<(ClauseId, Level)> {
    let clause = policy
        .clauses()
        .find(|clause| !clause.secret_names.is_empty())?;
    let listed = |name: &str| {
        let mut firmest_first = clause.secret_names.iter().rev();
        let (level, _) = firmest_first
            .find(|(_, patterns)| patterns.iter().any(|pattern| fits(pattern, name)))?;
        Some(*level)
    };
    let in_other_case = || listed(&name.to_lowercase()).map(|level| level.min(Level::Should));
    Some((clause, listed(&disk.key(name)).or_else(in_other_case)?))
}
