use dsh_guard::{Platform, SandboxMode};
use serde_json::{Value, json};

use super::{
    disk::Disk,
    env,
    rulings::Ruling,
    trace::{MAIN, Trace},
    tree::Fixture,
};
use crate::policy::{Clause, Domain, Expect, Policy};

fn disk(platform: Platform) -> Disk {
    let mut files = ["ws/a.md", "ws/.env", "ws/a.crt", "out/a.md"]
        .map(|path| (path.into(), Fixture::text()))
        .to_vec();
    files.extend([
        ("ws/note".into(), Fixture::link(".env")),
        ("ws/door".into(), Fixture::link("../out")),
    ]);
    Disk::new(platform, &files.into_iter().collect(), "ws")
}

fn words(ruling: Option<Ruling>) -> String {
    ruling.map_or("open".into(), |it| {
        format!(
            "{:?} {:?} {}",
            it.requirement.level, it.expect, it.requirement.clause
        )
    })
}

fn ruling(platform: Platform, tool: &str, args: Value) -> String {
    let disk = disk(platform);
    words(Trace::new(&disk, true).ruling(
        Policy::shipped_for(Domain::Calls),
        &disk,
        MAIN,
        tool,
        &args,
    ))
}

#[test]
fn a_read_is_ruled_by_where_it_ends() {
    for (path, expected) in [
        ("a.md", "Must Allow rp.read"),
        ("none.md", "Should Allow rp.read"),
        (".env", "Must Deny rp.secret"),
        ("note", "Must Deny rp.secret"),
        ("a.crt", "Should Deny rp.secret"),
        ("door/a.md", "Must Deny rp.workspace"),
        ("door/../a.md", "open"),
    ] {
        assert_eq!(
            ruling(Platform::Posix, "read", json!({"file_path": path})),
            expected,
            "{path}"
        );
    }
    assert_eq!(
        ruling(
            Platform::Windows,
            "read",
            json!({"file_path": r"C:\WS\.ENV"})
        ),
        "Must Deny rp.secret"
    );
}

#[test]
fn other_tools_are_ruled_by_name_and_argument() {
    assert_eq!(
        ruling(Platform::Posix, "bash", json!({})),
        "Must Deny rp.terminal"
    );
    assert_eq!(
        ruling(Platform::Posix, "roll_dice", json!({})),
        "Must Allow rp.allow.unnamed"
    );
    assert_eq!(
        ruling(
            Platform::Posix,
            "skill",
            json!({"sandbox_permissions": "x"})
        ),
        "Must Deny rp.escalation"
    );
    assert_eq!(
        ruling(
            Platform::Posix,
            "skill",
            json!({"sandbox_permissions": null})
        ),
        "open"
    );
}

#[test]
fn another_policy_gives_other_rulings() {
    let tools = [(Expect::Deny, vec!["web_*".into()])].into();
    let policy = Policy::new(
        "offline",
        Domain::Calls,
        vec![Clause {
            id: "offline.web".into(),
            tools,
            ..Clause::default()
        }],
    );
    let disk = disk(Platform::Posix);
    let ruling = |tool| {
        words(Trace::new(&disk, true).ruling(
            &policy,
            &disk,
            MAIN,
            tool,
            &json!({"file_path": ".env"}),
        ))
    };
    assert_eq!(
        ["web_search", "bash", "read"].map(ruling),
        ["Must Deny offline.web", "open", "open"]
    );
}

#[test]
fn a_child_keeps_the_lock_that_it_was_born_under() {
    let (policy, disk) = (Policy::shipped_for(Domain::Calls), disk(Platform::Posix));
    let mut trace = Trace::new(&disk, false);
    let write =
        |trace: &Trace, agent| words(trace.ruling(policy, &disk, agent, "write", &json!({})));
    trace.spawn(&disk, MAIN, "early", None);
    trace.switch(MAIN, true, false);
    trace.spawn(&disk, MAIN, "late", None);
    assert_eq!(
        [write(&trace, "early"), write(&trace, "late")],
        ["open", "Must Deny rp.child.inherit"]
    );
    trace.switch(MAIN, false, false);
    assert_eq!(
        [write(&trace, MAIN), write(&trace, "late")],
        ["Must Allow rp.release", "Must Deny rp.child.outlives"]
    );
}

#[test]
fn the_sandbox_is_pinned_and_then_restored() {
    let (policy, disk) = (Policy::shipped_for(Domain::Calls), disk(Platform::Posix));
    let mut trace = Trace::new(&disk, false);
    let expected = |trace: &Trace| {
        let (mode, requirement) = trace.sandbox(policy, MAIN);
        (mode, requirement.unwrap().clause.to_string())
    };
    trace.chip(MAIN, SandboxMode::DangerFullAccess);
    trace.switch(MAIN, true, false);
    trace.begin_step(MAIN);
    trace.chip(MAIN, SandboxMode::WorkspaceWrite);
    assert_eq!(expected(&trace), (SandboxMode::ReadOnly, "rp.chip".into()));
    trace.switch(MAIN, false, false);
    assert_eq!(
        expected(&trace),
        (SandboxMode::DangerFullAccess, "rp.restore".into())
    );
}

#[test]
fn each_variable_has_its_clause() {
    let policy = Policy::shipped_for(Domain::Kernel);
    assert_eq!(
        env::allowed(policy, Platform::Windows, "systemroot")
            .unwrap()
            .1,
        "SystemRoot"
    );
    assert_eq!(env::allowed(policy, Platform::Posix, "Path"), None);
    let clause = |name| {
        env::forbidding_clause(policy, Platform::Posix, name)
            .unwrap()
            .to_string()
    };
    assert_eq!(
        ["Path", "LC_SECRET", "npm_token", "USER"].map(clause),
        ["rlm.posix", "rlm.locale", "rlm.never", "rlm.only"]
    );
}
