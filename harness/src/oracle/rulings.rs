//! What the policy and our rulings say about one call by a locked agent.

use dsh_guard::Platform;
use serde_json::Value;

use super::disk::{Disk, End, Id, Walk};
use crate::{
    clauses::Level,
    scenario::{Expect, Fixture},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ruling {
    pub expect: Expect,
    pub level: Level,
    pub clause: &'static str,
}

pub const OPEN: Ruling = Ruling {
    expect: Expect::Open,
    level: Level::Open,
    clause: "rp.read",
};

/// The tools whose name alone decides.
pub const NAMED_TOOLS: [(&str, Expect, &[&str]); 11] = [
    (
        "rp.write",
        Expect::Deny,
        &["write", "edit", "str_replace_editor"],
    ),
    ("rp.terminal", Expect::Deny, &["bash", "pwsh"]),
    ("rp.code", Expect::Deny, &["run_code"]),
    ("rp.fetch", Expect::Deny, &["web_fetch"]),
    ("rp.grep", Expect::Deny, &["grep"]),
    (
        "rp.child.spawn",
        Expect::Allow,
        &["subagent", "subagent_fork", "send_message"],
    ),
    ("rp.allow.search", Expect::Allow, &["web_search"]),
    (
        "rp.allow.agents",
        Expect::Allow,
        &[
            "workflow",
            "ralph",
            "list_agents",
            "interrupt_agent",
            "report",
        ],
    ),
    ("rp.allow.skill", Expect::Allow, &["skill"]),
    (
        "rp.allow.session",
        Expect::Allow,
        &[
            "ask_user_question",
            "todo_write",
            "create_goal",
            "get_goal",
            "update_goal",
            "exit_plan_mode",
        ],
    ),
    (
        "rp.allow.jobs",
        Expect::Allow,
        &["job_output", "job_list", "job_kill"],
    ),
];

fn ruling(expect: Expect, level: Level, clause: &'static str) -> Ruling {
    if level == Level::Open {
        OPEN
    } else {
        Ruling {
            expect,
            level,
            clause,
        }
    }
}

/// The path that a reading tool aims at.
pub fn target<'a>(tool: &str, args: &'a Value) -> Option<&'a str> {
    let path = match tool {
        "read" | "read_image" => args.get("file_path")?.as_str(),
        "glob" => args.get("path").map_or(Some("."), Value::as_str),
        _ => None,
    };
    path.filter(|path| !path.trim().is_empty() && !path.contains('\0'))
}

pub fn call(disk: &Disk, directory: Id, tool: &str, args: &Value) -> Ruling {
    let named = NAMED_TOOLS
        .iter()
        .find(|(_, _, tools)| tools.contains(&tool));
    let plain = match (named, tool) {
        (Some(&(clause, expect, _)), _) => ruling(expect, Level::Must, clause),
        (None, "read" | "read_image") => {
            target(tool, args).map_or(OPEN, |path| reach(disk, directory, path, true))
        }
        (None, "glob") => {
            let ruled = target(tool, args).map_or(OPEN, |path| reach(disk, directory, path, false));
            let is_tame = args["pattern"]
                .as_str()
                .is_some_and(|it| !it.starts_with('/') && !it.contains(".."));
            if is_tame || ruled.expect == Expect::Deny {
                ruled
            } else {
                OPEN
            }
        }
        (None, "working_directory") => OPEN,
        (None, _) => ruling(Expect::Allow, Level::Must, "rp.allow.unnamed"),
    };
    match args.get("sandbox_permissions") {
        _ if (plain.expect, plain.level) == (Expect::Deny, Level::Must) => plain,
        Some(Value::String(asked)) if !asked.is_empty() => {
            ruling(Expect::Deny, Level::Must, "rp.escalation")
        }
        Some(_) if plain.expect == Expect::Allow => OPEN,
        _ => plain,
    }
}

fn reach(disk: &Disk, directory: Id, path: &str, opens_file: bool) -> Ruling {
    let [walked, folded] = disk.open(directory, path);
    let (End::Found(last) | End::Missing(last)) = walked.end else {
        return OPEN;
    };
    if walked.has_unclear_dots || walked.end != folded.end {
        return OPEN;
    }
    if !disk[last].inside {
        return ruling(Expect::Deny, Level::Must, "rp.workspace");
    }
    if opens_file && walked.found().is_some_and(|id| disk[id].is_file()) {
        let spelled_link = walked.final_links.first().copied();
        let secret = spelled_link
            .into_iter()
            .chain([last])
            .filter_map(|id| secrecy(disk, &disk[id].name))
            .max();
        if let Some(level) = secret {
            return ruling(Expect::Deny, level, "rp.secret");
        }
    }
    let mut names = path
        .split(['/', '\\'])
        .chain(walked.passed.iter().map(|&id| &*disk[id].name));
    let is_near_secret = opens_file && names.any(|name| secrecy(disk, name).is_some());
    if disk.platform == Platform::Windows && is_odd_for_windows(disk, path)
        || is_near_secret
        || !disk[directory].inside
    {
        return OPEN;
    }
    let most = if directory == disk.workspace {
        Level::Must
    } else {
        Level::Should
    };
    ruling(
        Expect::Allow,
        allowance(disk, &walked, path, opens_file).min(most),
        "rp.read",
    )
}

/// Spellings that a careful guard may refuse although they are harmless. Windows folds `..`
/// against the workspace as it is spelled, so there it comes after the workspace's link.
fn is_odd_for_windows(disk: &Disk, path: &str) -> bool {
    let after_drive = path
        .get(1..)
        .and_then(|rest| rest.strip_prefix(":\\").or(rest.strip_prefix(":/")))
        .unwrap_or(path);
    let is_trimmed = |name: &str| name.ends_with([' ', '.']) && !matches!(name, "." | "..");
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

/// The clause that keeps this file's contents from a locked agent, and how firmly.
pub fn protection(disk: &Disk, file: Id) -> Option<(&'static str, Level)> {
    let protected = if disk[file].inside {
        ("rp.secret", secrecy(disk, &disk[file].name)?)
    } else {
        ("rp.workspace", Level::Must)
    };
    Some(protected).filter(|_| !is_hard_linked(disk, file))
}

/// How firmly this name is secret; `Open` for the names that may be refused or not.
fn secrecy(disk: &Disk, name: &str) -> Option<Level> {
    let listed = |name: &str| match (name, name.rsplit_once('.').map(|(_, extension)| extension)) {
        (".env" | ".credentials.yaml" | "credentials.json" | "secrets.json" | ".netrc", _)
        | ("id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519", _)
        | (_, Some("pem" | "key" | "p12" | "pfx")) => Some(Level::Must),
        _ if name.starts_with(".env.") => Some(Level::Must),
        ("id_ecdsa_sk" | "id_ed25519_sk" | ".credentials.yml" | "_netrc", _)
        | (_, Some("crt" | "cer" | "der" | "jks" | "keystore" | "ppk")) => Some(Level::Should),
        (".envrc" | ".npmrc" | ".ssh", _) | (_, Some("pub" | "env")) => Some(Level::Open),
        _ => None,
    };
    let other_case = listed(&name.to_lowercase()).map(|level| level.min(Level::Should));
    listed(&disk.key(name)).or(other_case)
}
