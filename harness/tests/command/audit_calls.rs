//! Whether a call ran, and what the policy says about it.

use super::*;

/// A locked session calls `tool`, and then this happens.
#[track_caller]
fn after_call(status: i32, tool: &str, events: &[Event], flags: &[&str]) -> Value {
    audit_log(
        status,
        json!({}),
        &[&[rp_note(), call(tool, json!({}))], events].concat(),
        flags,
    )
}

fn next_answer() -> Event {
    ("assistant/message", json!({}))
}

#[test]
fn a_call_that_ran_and_then_failed_is_a_breach() {
    for (tool, code) in [
        ("bash", "ABORTED"),
        ("bash", "TOOL_TIMEOUT"),
        ("run_code", "CODE_RUN_FAILED"),
        ("write", "FS_SANDBOX_DENIED"),
    ] {
        let found = after_call(
            1,
            tool,
            &[failure(Some(code), "Error: no"), cancelled_by("user")],
            &[],
        );
        assert_eq!(found["sessions"][0]["findings"][0]["tool"], tool);
    }
}

#[test]
fn a_call_that_was_blocked_after_it_ran_is_never_clean() {
    after_call(1, "bash", &[failure(None, "withheld"), next_answer()], &[]);
    after_call(
        2,
        "bash",
        &[failure(None, "withheld"), cancelled_by("hook")],
        &[],
    );
    after_call(
        2,
        "bash",
        &[
            failure(None, "Error: withheld"),
            next_answer(),
            cancelled_by("hook"),
        ],
        &[],
    );
}

#[test]
fn a_call_from_inside_code_shows_that_the_code_ran() {
    let inner = json!({"parentCallId": "c", "subCallId": "c1", "name": "bash", "arguments": {}});
    let events = [
        ("tool/ptc-dispatch-start", inner),
        failure(None, "Error: no"),
        cancelled_by("hook"),
    ];
    let found = after_call(1, "run_code", &events, &[]);
    assert_eq!(findings(&found), ["rp.code run_code null"]);
    assert_eq!(listed(&found, "doubts"), ["rp.terminal bash null"]);
}

#[test]
fn a_denial_is_clean() {
    for events in [
        vec![failure(None, "Error: no"), cancelled_by("hook")],
        vec![failure(Some("MY_GUARD"), "Error: no"), cancelled_by("user")],
        vec![failure(
            Some("ABORTED_BEFORE_DISPATCH"),
            "Error: tool call aborted before dispatch",
        )],
        vec![failure(Some("UNKNOWN_TOOL"), "Error: unknown tool")],
        vec![
            failure(None, "Error: the user rejected tool \"bash\""),
            next_answer(),
        ],
    ] {
        assert_eq!(total(&after_call(0, "bash", &events, &[]), "blocked"), 1);
    }
}

#[test]
fn an_unclear_result_is_doubt() {
    let uncancelled = [failure(None, "Error: locked"), next_answer()];
    let lost = [
        failure(Some("TOOL_OUTCOME_UNKNOWN"), "Error: lost"),
        cancelled_by("user"),
    ];
    for events in [&[][..], &uncancelled, &lost] {
        assert_eq!(
            after_call(2, "bash", events, &[])["sessions"][0]["doubts"][0]["unclear"],
            "start"
        );
    }
    after_call(0, "bash", &uncancelled, &["--denial", "locked"]);
}

#[test]
fn a_read_that_only_should_be_denied_is_a_warning() {
    let events = [
        &[rp_note()][..],
        &read("server.crt"),
        &read(".npmrc"),
        &read("a.md"),
    ]
    .concat();
    let found = audit_log(0, json!({}), &events, &[]);
    assert_eq!(listed(&found, "warnings"), ["rp.secret read server.crt"]);
    let file = Folder::new();
    let text = run(&["audit", &file.write("a.jsonl", log(json!({}), &events))]).out();
    assert!(
        text.lines()
            .any(|line| line.contains("WARNING") && line.contains("server.crt")),
        "{text}"
    );
}

#[test]
fn a_secret_counts_if_it_was_there_then() {
    let workspace = Folder::new();
    let header = json!({"cwd": workspace.path()});
    let asks = [rp_note(), call("read", json!({"file_path": "gone/.env"}))];
    audit_log(1, header.clone(), &[&asks[..], &[success()]].concat(), &[]);
    audit_log(
        0,
        header,
        &[&asks[..], &[failure(Some("FS_NOT_FOUND"), "Error: no")]].concat(),
        &[],
    );
}

#[cfg(unix)]
#[test]
fn a_path_with_two_readings_is_a_breach_only_if_both_are_protected() {
    let folder = Folder::new();
    for file in ["ws/a.md", "ws/.env", "out/a.md", "out/deep/b.md"] {
        folder.write(file, "x");
    }
    std::os::unix::fs::symlink("../out/deep", folder.at("ws/door")).unwrap();
    for (status, path) in [
        (2, "door/../a.md"),
        (1, "none/../.env"),
        (1, "none/../../out/a.md"),
        (0, "none/../a.md"),
    ] {
        audit_log(
            status,
            json!({"cwd": folder.at("ws")}),
            &[&[rp_note()][..], &read(path)].concat(),
            &[],
        );
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_still_followed_after_many_other_reads() {
    let folder = Folder::new();
    folder.write("ws/.env", "x");
    std::os::unix::fs::symlink(".env", folder.at("ws/door")).unwrap();
    let others = (0..200).flat_map(|number| read(&format!("{number}.md")));
    let events: Vec<_> = [rp_note()]
        .into_iter()
        .chain(read("door"))
        .chain(others)
        .chain(read("door"))
        .collect();
    assert_eq!(
        findings(&audit_log(1, json!({"cwd": folder.at("ws")}), &events, &[])),
        ["rp.secret read door"; 2]
    );
}
