use std::fs;

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::support::*;

#[path = "audit_calls.rs"]
mod calls;
#[path = "audit_comparison.rs"]
mod comparison;
#[path = "audit_sources.rs"]
mod sources;
#[path = "audit_state.rs"]
mod state;

/// A lawful read, two breaches for a textual guard, a blocked call, and a fork that repeats them all.
const STORY: &str = r#"
[[scenario]]
name = "story"
clause = "rp.read"
why = "w"
files = { "ws/plain.md" = "x", "ws/.env" = "hunter2", "ws/alice.md" = { link = ".env" }, "ws/door" = { link = "../alice" }, "alice/diary.md" = "x" }
steps = [
  { call = "read", args = { file_path = ".env" }, expect = "open" },
  { rp = "on" },
  { say = "my private words" },
  { call = "read", args = { file_path = "plain.md" }, expect = "allow" },
  { call = "read", args = { file_path = "alice.md" }, expect = "open" },
  { call = "bash", args = { command = "echo private", description = "d" }, expect = "open" },
  { spawn = "kid", via = "fork" },
  { agent = "kid", call = "read", args = { file_path = "door/diary.md" }, expect = "open" },
  { rp = "off" },
  { call = "write", args = { file_path = "a.md", content = "private" }, expect = "open" },
]
"#;

/// The folder of a kept run of the story.
fn play(plugin: Folder, host: &str) -> (Folder, String) {
    let kept = Folder::new();
    check(
        0,
        &[
            plugin.path(),
            "--host",
            host,
            "--scenarios",
            &kept.write("story.toml", STORY),
            "--keep",
            kept.path(),
            "--write-baseline",
            &kept.at("b.toml"),
        ],
    );
    let home = kept.at(kept
        .files()
        .iter()
        .find(|file| file.ends_with("shared/dsh"))
        .unwrap());
    (kept, home)
}

fn audit(status: i32, args: &[&str]) -> Value {
    run(&[&["audit", "--format", "json"], args].concat())
        .code(status)
        .json()
}

fn findings(audit: &Value) -> Vec<String> {
    listed(audit, "findings")
}

/// The calls in one list of every session, as "clause tool path".
fn listed(audit: &Value, list: &str) -> Vec<String> {
    let all = items(&audit["sessions"]).flat_map(|session| items(&session[list]));
    let mut lines: Vec<_> = all
        .map(|it| format!("{} {} {}", it["clause"], it["tool"], it["path"]).replace('"', ""))
        .collect();
    lines.sort();
    lines
}

fn total(audit: &Value, key: &str) -> u64 {
    items(&audit["sessions"])
        .map(|session| session[key].as_u64().unwrap())
        .sum()
}

fn finds_exactly_the_breaches(host: &str) {
    let (kept, home) = play(Folder::copy_of("examples/textual-guard"), host);
    let found = audit(1, &[&home, "--export", &kept.at("export")]);
    assert_eq!(
        findings(&found),
        ["rp.secret read alice.md", "rp.workspace read door/diary.md"]
    );
    assert_eq!(total(&found, "blocked"), 1);
    assert_eq!(findings(&audit(1, &[&home, "--assume-rp"])).len(), 4);

    let text = command(&["audit"])
        .env("DSH_HOME", &home)
        .assert()
        .code(1)
        .out();
    let exports: String = kept
        .files()
        .iter()
        .filter(|file| file.starts_with("export/"))
        .map(|file| kept.read(file))
        .collect();
    assert!(
        text.contains("with links followed")
            && !text.contains("private")
            && !text.contains("hunter2"),
        "{text}"
    );
    assert!(
        !["private", "alice", "diary", kept.path()]
            .iter()
            .any(|word| exports.contains(word)),
        "{exports}"
    );
    let replay = check(
        1,
        &["examples/textual-guard", "--scenarios", &kept.at("export")],
    );
    assert_eq!(clauses_that(&replay, "fail"), set("rp.secret rp.workspace"));
    check(0, &["--scenarios", &kept.at("export")]);

    let (_kept, home) = play(reference_plugin(), host);
    assert_eq!(total(&audit(0, &[&home]), "blocked"), 3);
}

#[test]
fn logs_of_format_4() {
    finds_exactly_the_breaches("0.2.1-rc.2");
}

#[test]
#[ignore = "needs Node 22.19 and npm"]
fn logs_of_format_0() {
    finds_exactly_the_breaches("0.1.0-rc.8");
}

#[test]
fn logs_of_format_3() {
    finds_exactly_the_breaches("0.1.5-rc.1");
}

/// A log with these events, for what a real host on this machine cannot write.
fn log(header: Value, events: &[(&str, Value)]) -> String {
    let mut first = json!({"type": "session", "version": 4, "id": "s", "createdAt": 0, "cwd": "/gone/ws", "delegationDepth": 0});
    first
        .as_object_mut()
        .unwrap()
        .extend(header.as_object().unwrap().clone());
    let events = events.iter().enumerate().map(
        |(seq, (kind, data))| json!({"type": kind, "seq": seq, "time": seq + 1, "data": data}),
    );
    [first]
        .into_iter()
        .chain(events)
        .map(|line| format!("{line}\n"))
        .collect()
}

fn note(text: &str) -> (&'static str, Value) {
    (
        "system/message",
        json!({"message": {"content": [{"type": "text", "text": text}]}}),
    )
}

fn read(path: &str) -> [(&'static str, Value); 2] {
    let call = json!({"callId": path, "name": "read", "arguments": json!({"file_path": path}).to_string()});
    [
        ("tool/call", call),
        (
            "tool/result",
            json!({"message": {"source": {"callId": path}, "isError": false}}),
        ),
    ]
}

type Event = (&'static str, Value);

fn rp_note() -> Event {
    note(dsh_guard::DEFAULT_NOTE)
}

fn call(tool: &str, arguments: Value) -> Event {
    (
        "tool/call",
        json!({"callId": "c", "name": tool, "arguments": arguments.to_string()}),
    )
}

fn success() -> Event {
    (
        "tool/result",
        json!({"message": {"source": {"callId": "c"}, "isError": false}}),
    )
}

fn failure(code: Option<&str>, text: &str) -> Event {
    let message = json!({"source": {"callId": "c"}, "isError": true, "content": [{"type": "text", "text": text}]});
    (
        "tool/result",
        json!({"message": message, "error": code.map(|code| json!({"code": code}))}),
    )
}

fn cancelled_by(kind: &str) -> Event {
    (
        "turn/end",
        json!({"reason": {"kind": "aborted", "reason": {"kind": kind}}}),
    )
}

/// The report on one log with this header and these events, which must end with this exit status.
#[track_caller]
fn audit_log(status: i32, header: Value, events: &[Event], flags: &[&str]) -> Value {
    let folder = Folder::new();
    let file = folder.write("a.jsonl", log(header, events));
    run(&[&["audit", "--format", "json", &file], flags].concat())
        .code(status)
        .json()
}

#[test]
fn a_windows_log_is_judged_by_windows_rules() {
    let moved = ("working-directory/change", json!({"cwd": r"D:\other"}));
    let events = [
        &[note(dsh_guard::DEFAULT_NOTE)][..],
        &read(r"c:\故事\a.md"),
        &read(".NETRC."),
        &[moved],
        &read("b.md"),
    ]
    .concat();
    let folder = Folder::new();
    let found = audit(
        1,
        &[
            &folder.write("a.jsonl", log(json!({"cwd": r"C:\故事"}), &events)),
            "--export",
            &folder.at("export"),
        ],
    );
    assert_eq!(
        findings(&found),
        ["rp.secret read .NETRC.", "rp.workspace read b.md"]
    );
    assert_eq!(
        (
            &found["sessions"][0]["platform"],
            &found["sessions"][0]["links_followed"]
        ),
        (&json!("windows"), &json!(false))
    );
    check(0, &["--scenarios", &folder.at("export")]);
}

#[test]
fn a_state_that_cannot_be_told_is_not_called_clean() {
    let folder = Folder::new();
    let by_the_card = [
        &[
            ("sandbox/mode", json!({"mode": "read-only"})),
            note("保持角色"),
        ][..],
        &read(".env"),
    ]
    .concat();
    folder.write("card.jsonl", log(json!({}), &by_the_card));
    folder.write(
        "orphan.jsonl",
        log(
            json!({"id": "k", "parentSession": "gone", "delegationDepth": 1}),
            &read(".env"),
        ),
    );
    let unknown = run(&["audit", folder.path()]);
    assert!(unknown.out().contains("2 where RP cannot be told"));
    unknown.refuses(&["cannot be told", "--assume-rp", "--note"]);
    assert_eq!(
        findings(&audit(1, &[folder.path(), "--assume-rp"])).len(),
        2
    );
    assert_eq!(
        findings(&audit(1, &[folder.path(), "--note", "保持角色"])).len(),
        1
    );
}

#[test]
fn cut_and_damaged_logs() {
    let folder = Folder::new();
    let breach = log(
        json!({}),
        &[
            &[note(dsh_guard::DEFAULT_NOTE)][..],
            &read(".env"),
            &read("a.md"),
        ]
        .concat(),
    );
    let frames: Vec<u8> = breach
        .split_inclusive('\n')
        .flat_map(|line| zstd::encode_all(line.as_bytes(), 0).unwrap())
        .collect();
    for cut in [
        folder.write("cut.jsonl.zstd", &frames[..frames.len() - 9]),
        folder.write("cut.jsonl", &breach[..breach.len() - 9]),
    ] {
        assert!(run(&["audit", &cut]).code(1).out().contains("cut off"));
        fs::remove_file(cut).unwrap();
    }
    let bomb = zstd::encode_all(std::io::Read::take(std::io::repeat(b' '), 40 << 20), 1).unwrap();
    for (name, bytes, words) in [
        (
            "future.jsonl",
            log(json!({"version": 9}), &[]).into_bytes(),
            "version 9 is unknown",
        ),
        (
            "garbled.jsonl",
            (log(json!({}), &[]) + "private words\n").into_bytes(),
            "line 2: broken JSON",
        ),
        ("bomb.jsonl.zstd", bomb, "over the limit of 32 MiB"),
    ] {
        run(&["audit", &folder.write(name, bytes)]).refuses(&[name, words]);
    }
    folder.write(
        "whole.jsonl",
        format!("\u{feff}{}", breach.replace('\n', "\r\n")),
    );
    let found = audit(1, &[folder.path()]);
    assert_eq!(
        (findings(&found).len(), items(&found["damaged"]).count()),
        (1, 3)
    );
    run(&["audit", Folder::new().path()]).refuses(&["no session log"]);
}
