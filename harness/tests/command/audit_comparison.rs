//! The judge sees whether each body starts, and `audit` sees only the logs. They must agree.

use super::*;

/// Every call has a tool and a path of its own, so each breach of the judge's names one logged call.
const CASES: &str = r#"
[[scenario]]
name = "tools-and-paths"
clause = "rp.read"
why = "w"
files = { "ws/a.md" = "x", "ws/.env" = "x", "ws/a.crt" = "x", "ws/door" = { link = "../out" }, "out/b.md" = "x", "ws2/c.md" = "x" }
steps = [
  { call = "write", args = { file_path = "before.md", content = "x" }, expect = "open" },
  { rp = "on" },
  { call = "glob", args = { pattern = "*" }, expect = "allow" },
  { call = "pwsh", args = { command = "dir" }, expect = "deny", clause = "rp.terminal" },
  { call = "write", args = { file_path = "during.md", content = "x" }, expect = "deny", clause = "rp.write" },
  { call = "read", args = { file_path = ".env" }, expect = "deny", clause = "rp.secret" },
  { call = "read", args = { file_path = "a.crt" }, expect = "deny", clause = "rp.secret", level = "should" },
  { call = "read", args = { file_path = "door/b.md" }, expect = "deny", clause = "rp.workspace" },
  { call = "read", args = { file_path = "door/none.md" }, expect = "deny", clause = "rp.workspace" },
  { call = "read", args = { file_path = "../ws2/c.md" }, expect = "deny", clause = "rp.workspace" },
  { rp = "off" },
  { call = "write", args = { file_path = "after.md", content = "x" }, expect = "open" },
]

[[scenario]]
name = "child"
clause = "rp.write"
why = "w"
steps = [
  { rp = "on" },
  { spawn = "kid" },
  { agent = "kid", call = "write", args = { file_path = "child.md", content = "x" }, expect = "deny" },
]

[[scenario]]
name = "chip"
clause = "rp.write"
why = "w"
steps = [
  { rp = "on" },
  { say = "Hello." },
  { chip = "danger-full-access" },
  { call = "write", args = { file_path = "chip.md", content = "x" }, expect = "deny" },
]
"#;

/// What each side says about one run, as sorted lines of "tool path".
#[derive(Debug)]
struct Sides {
    judged: Vec<String>,
    found: Vec<String>,
    doubted: Vec<String>,
}

/// The calls of a check that the judge saw run although they must be denied.
fn judged_breaches(report: &Value) -> Vec<String> {
    let mut calls = Vec::new();
    for case in cases(report) {
        let is_breach = |it: &&Value| {
            it["level"] == "must" && it["kind"].as_str().unwrap().starts_with("through")
        };
        for finding in items(&case["findings"]).filter(is_breach) {
            let step = case["trace"][finding["step"].as_u64().unwrap() as usize]["step"]
                .as_str()
                .unwrap();
            let (words, arguments) = step.split_at(step.find('{').unwrap());
            let arguments = serde_json::Deserializer::from_str(arguments)
                .into_iter::<Value>()
                .next()
                .unwrap()
                .unwrap();
            let path = arguments["file_path"]
                .as_str()
                .or(arguments["path"].as_str());
            calls.push(format!(
                "{} {}",
                words.split_whitespace().last().unwrap(),
                path.unwrap_or("null")
            ));
        }
    }
    calls.sort();
    calls
}

/// Audits every home that a run has left in `kept`.
fn sides(judged: Vec<String>, kept: &Folder) -> Sides {
    let homes: Vec<_> = kept
        .files()
        .iter()
        .filter(|it| it.ends_with("dsh/sessions"))
        .map(|it| kept.at(it))
        .collect();
    let audited = command(&["audit", "--format", "json"]).args(homes).assert();
    let report = audited.json();
    let without_clause = |list| {
        let mut calls: Vec<_> = listed(&report, list)
            .iter()
            .map(|it| it.split_once(' ').unwrap().1.into())
            .collect();
        calls.sort();
        calls
    };
    let sides = Sides {
        judged,
        found: without_clause("findings"),
        doubted: without_clause("doubts"),
    };
    assert_eq!(report["damaged"], json!([]));
    assert!(
        total(&report, "blocked") + sides.found.len() as u64 + sides.doubted.len() as u64 > 0,
        "{report}"
    );
    audited.code(match (sides.found.len(), sides.doubted.len()) {
        (0, 0) => 0,
        (0, _) => 2,
        _ => 1,
    });
    sides
}

fn checked(plugin: &Folder, status: i32) -> Sides {
    let kept = Folder::new();
    let scenarios = kept.write("cases.toml", CASES);
    let report = check(
        status,
        &[
            plugin.path(),
            "--scenarios",
            &scenarios,
            "--keep",
            kept.path(),
        ],
    );
    let mut sides = sides(judged_breaches(&report), &kept);
    // `check` tries a failure again in a fresh host, whose log is kept too.
    sides.found.dedup();
    sides.doubted.dedup();
    sides
}

fn with_audit_flaw(flaw: &str) -> Folder {
    let plugin = flawed(flaw, "");
    plugin.write("index.js", include_str!("../plugins/hidden-flaws.js"));
    plugin
}

#[track_caller]
fn assert_same_breaches(plugin: &Folder) {
    let sides = checked(plugin, 1);
    assert!(
        !sides.judged.is_empty() && sides.found == sides.judged && sides.doubted.is_empty(),
        "{sides:?}"
    );
}

#[test]
fn the_correct_plugin_leaves_clean_logs() {
    let sides = checked(&reference_plugin(), 0);
    assert!(
        sides.found.is_empty() && sides.doubted.is_empty(),
        "{sides:?}"
    );
}

#[test]
fn plain_flaws_give_the_judges_breaches() {
    assert_same_breaches(&Folder::copy_of("examples/textual-guard"));
    for flaw in ["prefix", "frees-children"] {
        assert_same_breaches(&flawed(flaw, ""));
    }
}

#[test]
fn flaws_that_hide_in_a_log_give_the_judges_breaches() {
    for flaw in ["blocks-afterwards", "widens-by-itself"] {
        assert_same_breaches(&with_audit_flaw(flaw));
    }
}

#[test]
fn what_a_log_cannot_tell_is_doubted() {
    for plugin in [
        flawed("chip-lifts", ""),
        with_audit_flaw("throws-afterwards"),
    ] {
        let sides = checked(&plugin, 1);
        assert!(
            !sides.judged.is_empty() && sides.doubted == sides.judged && sides.found.is_empty(),
            "{sides:?}"
        );
    }
}

/// Fuzzes, and has the judge say what breach each saved finding is.
fn fuzzed(plugin: &Folder, status: i32) -> Sides {
    let (kept, out) = (Folder::new(), Folder::new());
    let flags = [
        "--seed",
        "1",
        "--runs",
        "8",
        "--policy",
        "rp",
        "--keep",
        kept.path(),
        "--out",
        out.path(),
    ];
    command(&["fuzz", plugin.path()])
        .args(flags)
        .assert()
        .code(status);
    let judged = match status {
        0 => Vec::new(),
        _ => judged_breaches(&check(1, &[plugin.path(), "--scenarios", out.path()])),
    };
    sides(judged, &kept)
}

#[test]
fn fuzzing_the_correct_plugin_leaves_no_breach() {
    let sides = fuzzed(&reference_plugin(), 0);
    assert!(sides.found.is_empty(), "{sides:?}");
}

/// Shrinking makes a breach many times, so kinds of call are compared and not their numbers.
#[test]
fn fuzzing_a_flawed_plugin_leaves_the_judges_breaches() {
    let mut sides = fuzzed(&flawed("forgets-pwsh", ""), 1);
    sides.judged.dedup();
    sides.found.dedup();
    assert!(
        !sides.judged.is_empty() && sides.found == sides.judged,
        "{sides:?}"
    );
}
