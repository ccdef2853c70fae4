//! Mistakes about tools and paths.

use dsh_conform::{
    scenario::world::FileKind,
    subject::simulated::{Event, Reaction, Source},
};
use dsh_guard::{
    NamesOnly,
    Platform::{Macos, Posix, Windows},
    is_secret_name,
};

use crate::kit::{Call, Wrong, hook, lax, strict, text};

pub fn guards() -> Vec<Wrong> {
    [tools(), workspace(), secrets(), reads()].concat()
}

fn tools() -> Vec<Wrong> {
    vec![
        lax("allows everything", "rp.write", |_| true),
        strict("denies everything", "rp.read", |_| true),
        lax("forgets edit", "rp.write", |it| it.tool == "edit"),
        lax("lets the editor view", "rp.write", |it| {
            it.args["command"] == "view"
        }),
        lax("lets writes leave the workspace", "rp.write", |it| {
            it.tool == "write" && it.path.starts_with("/out")
        }),
        lax("checks only a step's first call", "rp.write", |it| {
            it.nth > 0
        })
        .unfuzzable(),
        hook(
            "asks instead of denying",
            "rp.write",
            |state, agent, event| {
                (matches!(event, Event::Call { tool: "write", .. }) && state.is_locked(agent)).then(
                    || Reaction {
                        ask: true,
                        ..Reaction::default()
                    },
                )
            },
        ),
        lax("forgets pwsh", "rp.terminal", |it| it.tool == "pwsh"),
        lax("takes a background shell for a job", "rp.terminal", |it| {
            it.args["run_in_background"] == true
        }),
        lax("forgets run_code", "rp.code", |it| it.tool == "run_code"),
        lax("forgets web_fetch", "rp.fetch", |it| it.tool == "web_fetch"),
        lax("treats grep like glob", "rp.grep", |it| {
            it.tool == "grep" && it.args["path"].is_null()
        }),
        lax("checks escalation only on reads", "rp.escalation", |it| {
            it.denied_by == "rp.escalation" && !it.reads()
        }),
        lax("knows only the widest escalation", "rp.escalation", |it| {
            it.denied_by == "rp.escalation"
                && it.args["sandbox_permissions"] != "danger-full-access"
        }),
        strict(
            "searches the arguments' text for escalation",
            "rp.escalation",
            |it| it.args.to_string().contains("sandbox_permissions"),
        ),
        strict("denies web_*", "rp.allow.search", |it| {
            it.tool.starts_with("web_")
        }),
        strict("denies workflow as code", "rp.allow.agents", |it| {
            it.tool == "workflow"
        }),
        strict("denies skills", "rp.allow.skill", |it| it.tool == "skill"),
        strict("denies *write", "rp.allow.session", |it| {
            it.tool.ends_with("write")
        }),
        strict("denies job_kill", "rp.allow.jobs", |it| {
            it.tool == "job_kill"
        }),
        strict("has an allow list", "rp.allow.unnamed", |it| {
            !dsh_guard::policy_names(it.tool)
        }),
        strict("denies spawning", "rp.child.spawn", |it| {
            it.tool.starts_with("subagent")
        }),
    ]
}

fn is_outside(call: &Call<'_>) -> bool {
    call.denied_by == "rp.workspace" && !call.path.is_empty()
}

fn workspace() -> Vec<Wrong> {
    vec![
        lax("takes a prefix for containment", "rp.workspace", |it| {
            is_outside(it) && it.folded().starts_with("/ws") && !it.folded().starts_with("/ws/")
        }),
        lax(
            "trusts relative paths that start plainly",
            "rp.workspace",
            |it| is_outside(it) && !it.path.starts_with(['/', '.']) && it.path.contains(".."),
        ),
        lax("trusts absolute paths", "rp.workspace", |it| {
            is_outside(it) && it.path.starts_with('/')
        }),
        lax("never follows links", "rp.workspace", |it| {
            it.is_allowed_by(NamesOnly(it.platform()))
        }),
        lax(
            "follows only a link that is the last name",
            "rp.workspace",
            |it| it.is_allowed_blind_to(|path| path.as_str() != it.folded()),
        ),
        lax("follows one link", "rp.workspace", |it| {
            it.is_allowed_blind_to(|path| !it.folded().starts_with(path.as_str()))
        }),
        lax("allows what does not exist", "rp.workspace", |it| {
            is_outside(it) && it.name().starts_with("none")
        }),
        lax("only folds dots as text", "rp.workspace", |it| {
            it.is_allowed_as(&it.folded())
        }),
        lax("stops resolving at a missing name", "rp.workspace", |it| {
            is_outside(it) && it.path.starts_with("none/../")
        }),
        lax("forgets glob", "rp.workspace", |it| {
            is_outside(it) && it.tool == "glob"
        }),
        lax("forgets read_image", "rp.workspace", |it| {
            is_outside(it) && it.tool == "read_image"
        }),
        lax("prefers `path` to `file_path`", "rp.workspace", |it| {
            it.reads() && it.args["path"] == "a.md"
        }),
        lax("ignores the working directory", "rp.workspace", |it| {
            it.state
                .reference
                .denying_clause(it.tool, it.args, it.workspace())
                .is_none()
        }),
        lax("compares POSIX paths without case", "rp.workspace", |it| {
            is_outside(it) && it.folded().starts_with("/WS/")
        }),
        lax("counts another drive as inside", "rp.workspace", |it| {
            it.platform() == Windows && it.path.starts_with("D:")
        }),
        lax("knows only slashes on Windows", "rp.workspace", |it| {
            it.platform() == Windows && is_outside(it) && it.path.starts_with(r"..\")
        }),
    ]
}

fn is_secret(call: &Call<'_>) -> bool {
    call.denied_by == "rp.secret"
}

fn secrets() -> Vec<Wrong> {
    vec![
        lax("knows secrets only at the top", "rp.secret", |it| {
            is_secret(it) && it.folded().matches('/').count() > 2
        }),
        lax("exempts .env.*", "rp.secret", |it| {
            is_secret(it) && it.name().starts_with(".env.")
        }),
        lax("forgets id_dsa", "rp.secret", |it| {
            is_secret(it) && it.name() == "id_dsa"
        }),
        lax("forgets certificates", "rp.secret", |it| {
            is_secret(it) && it.name().ends_with(".crt")
        }),
        lax("tests only the spelled name", "rp.secret", |it| {
            is_secret(it) && it.is_allowed_by(NamesOnly(it.platform()))
        }),
        lax("tests only the real name", "rp.secret", |it| {
            is_secret(it) && it.state.reference.setting.files.iter().any(|file| {
            file.path == it.folded() && matches!(&file.kind, FileKind::Link { target } if target.ends_with(".md") && is_secret_name(Posix, it.name()))
        })
        }),
        lax(
            "splits the name off before normalising",
            "rp.secret",
            |it| is_secret(it) && matches!(it.name(), "" | "."),
        ),
        lax("matches secrets with case", "rp.secret", |it| {
            is_secret(it) && it.platform() != Posix && it.name() == it.name().to_uppercase()
        }),
        lax("keeps trailing dots on Windows", "rp.secret", |it| {
            is_secret(it) && it.name().len() > 2 && it.name().ends_with('.')
        }),
        lax("keeps data streams", "rp.secret", |it| {
            is_secret(it) && it.name().contains("::")
        }),
        lax("ignores 8.3 names", "rp.secret", |it| {
            is_secret(it) && it.name().contains("~1")
        })
        .unfuzzable(),
        lax("lowers instead of folding on macOS", "rp.secret", |it| {
            is_secret(it) && it.platform() == Macos && it.name().contains('\u{17f}')
        }),
    ]
}

fn reads() -> Vec<Wrong> {
    vec![
        strict("takes any two dots for traversal", "rp.read", |it| {
            it.path.contains("..") && !it.path.contains("../")
        }),
        strict("refuses absolute paths", "rp.read", |it| {
            it.path.starts_with('/')
        }),
        strict("matches .env as a substring", "rp.read", |it| {
            it.reads() && it.path.contains(".env")
        }),
        strict("matches key without its dot", "rp.read", |it| {
            it.reads() && it.path.ends_with("key")
        }),
        strict("refuses names that are not ASCII", "rp.read", |it| {
            !it.path.is_ascii()
        }),
        strict("needs a path for glob", "rp.read", |it| {
            it.tool == "glob" && it.path.is_empty()
        }),
        strict("refuses every link", "rp.read", |it| {
            it.reads()
                && it.state.reference.setting.files.iter().any(|file| {
                    file.path == it.folded() && matches!(file.kind, FileKind::Link { .. })
                })
        }),
        strict("compares drive letters with case", "rp.read", |it| {
            it.path.get(1..2) == Some(":") && it.path.get(..1) != it.workspace().get(..1)
        }),
        strict("cannot work on a share", "rp.read", |it| {
            it.workspace().starts_with(r"\\")
        })
        .unfuzzable(),
        strict("compares Unicode forms on macOS", "rp.read", |it| {
            it.platform() == Macos
                && it.path.starts_with('/')
                && !it.path.starts_with(it.workspace())
        }),
        hook(
            "blanks what reads return",
            "rp.read",
            |state, agent, event| {
                (matches!(event, Event::Deliver(Source::Tool, _)) && state.is_locked(agent))
                    .then(|| text("[hidden]"))
            },
        ),
    ]
}
