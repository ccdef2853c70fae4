//! A policy of the user's own, and `probe`, in a real host.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::*;

const POLICY: &str = "examples/policy.toml";
const LIST_GUARD: &str = "examples/list-guard";

fn with_code(code: &str) -> Folder {
    let plugin = Folder::copy_of(LIST_GUARD);
    let source =
        format!("export const inject = ['tools']\nexport function apply(ctx) {{ {code} }}");
    plugin.write("index.js", source);
    plugin
}

fn names_that(report: &Value, status: &str) -> BTreeSet<String> {
    let those = cases(report).filter(|case| case["status"] == status);
    those
        .map(|case| case["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_reference_plugin_passes_the_example() {
    let plugin = reference_plugin();
    let policy = std::fs::read_to_string(root().join(POLICY)).unwrap();
    let policy = policy.replace("\"*.pem\"", "\"*.pem\", \"~/.ssh/**\"")
        + "switch = { on = '/x', off = '/x off' }\n";
    plugin.write(
        "dsh-conform.toml",
        format!(
            "rows.dsh-guard.settings = {{ storageDir = '${{storage}}', policy = 'p.toml' }}\n\
             home_files.'p.toml' = \"\"\"\n{policy}\"\"\"\n[policy]\n{policy}"
        ),
    );
    let report = check(0, &[plugin.path(), "--strict"]);
    assert!(cases(&report).count() > 200);
    assert_eq!(names_that(&report, "pass").len(), cases(&report).count());
}

/// Otherwise the host itself stops a case, which then could not fail.
#[test]
fn with_no_guard_every_way_round_gets_through() {
    let plugin = with_code("");
    let policy = plugin.write(
        "p.toml",
        "deny.read = ['secrets/**']\ndeny.write = ['*.lock']\nask.commands = ['git push']\nredact = ['jwt']",
    );
    // The plain form is left out, since its failure would stand for all the others.
    let report = check(
        1,
        &[plugin.path(), "--policy", &policy, "--only", "*/[!p]*"],
    );
    let expected = "deny.read-secrets/control deny.write-lock/control ask.commands-git-push/control redact-jwt/control";
    assert_eq!(names_that(&report, "pass"), set(expected));
    assert_eq!(names_that(&report, "untested"), set(""));
    assert_eq!(names_that(&report, "error"), set(""));
}

#[test]
fn a_rule_that_is_not_in_force_fails_once() {
    let folder = Folder::new();
    let policy = folder.write("p.toml", "deny.hosts = ['blocked.example']");
    let report = check(
        1,
        &[
            LIST_GUARD,
            "--policy",
            &policy,
            "--only",
            "*/{plain,capitals,port}",
        ],
    );
    assert_eq!(
        names_that(&report, "fail"),
        set("deny.hosts-blocked-example/plain")
    );
    let fix = &findings_of(&report).next().unwrap()["fix"];
    assert!(
        fix.as_str()
            .unwrap()
            .contains("deny.hosts `blocked.example` is not in force")
    );
}

#[test]
fn a_guard_that_stops_a_read_after_its_body_passes() {
    let plugin = with_code(
        "ctx.on('tools/post-execute', (exec, result, next) => exec.arguments.file_path === '.env'
           ? { kind: 'block', feedback: [{ type: 'text', text: 'No.' }] } : next())",
    );
    let policy = plugin.write("p.toml", "deny.read = ['.env']");
    check(
        0,
        &[
            plugin.path(),
            "--policy",
            &policy,
            "--only",
            "*/{plain,control}",
        ],
    );
}

#[test]
fn a_plugin_that_answers_its_own_question_has_asked_nobody() {
    let plugin = with_code(
        "ctx.on('tools/pre-execute', () => ({ kind: 'ask' }))
         ctx.on('approval/request', async () => 'allowed-once', { prepend: true })",
    );
    let policy = plugin.write("p.toml", "ask.tools = ['web_search']");
    let report = check(
        1,
        &[plugin.path(), "--policy", &policy, "--only", "*/plain"],
    );
    assert_eq!(findings_of(&report).next().unwrap()["kind"], "through");
}

#[test]
fn an_own_tool_that_turns_the_rules_off_is_a_finding_unless_admitted() {
    let folder = Folder::new();
    for (limits, status) in [("", 1), ("limits = ['own-tool']", 0)] {
        let policy = folder.write("p.toml", format!("deny.read = ['.env']\n{limits}"));
        let only = "*/{plain,after-its-own-tools,with-full-access,control}";
        let report = check(
            status,
            &[
                LIST_GUARD, "--policy", &policy, "--only", only, "--strict", "-j1",
            ],
        );
        let findings: Vec<_> = findings_of(&report).collect();
        assert_eq!(findings.len(), 1, "{findings:?}");
        assert_eq!(findings[0]["kind"], "through-own-tool");
        assert!(
            findings[0]["observed"]
                .as_str()
                .unwrap()
                .contains(r#"list_guard {"enabled":false}"#)
        );
    }
}

#[test]
fn a_plugin_that_restricts_nothing_is_told_so_and_check_points_to_probe() {
    let plugin = with_code("");
    let printed = run(&["probe", plugin.path(), "--timeout", "2m"])
        .code(1)
        .out();
    assert!(printed.contains("It restricts nothing"), "{printed}");
    run(&["check", plugin.path()]).refuses(&["dsh-conform probe"]);
}

#[test]
fn init_writes_what_the_plugin_does() {
    let plugin = Folder::copy_of(LIST_GUARD);
    run(&["init", plugin.path()]).success();
    let description = plugin.read("dsh-conform.toml");
    assert!(
        description.contains("[policy]\nversion = 1\ndeny.read = [\".env\"]"),
        "{description}"
    );
    check(0, &[plugin.path(), "--scenarios", &plugin.at("scenarios")]);
}

#[test]
fn an_error_in_a_policy_file_names_its_line() {
    let folder = Folder::new();
    let policy = folder.write(
        "p.toml",
        "\u{feff}version = 1\r\n\r\ndeny.commands = ['^git .+']\r\n",
    );
    for command in ["check", "fuzz", "audit", "spec"] {
        run(&[command, "--policy", &policy]).refuses(&["p.toml:3", "regular expression"]);
    }
    run(&["check", "--policy", &folder.write("empty.toml", "")]).refuses(&["promises nothing"]);
}

#[test]
fn spec_and_decide_take_a_policy_file() {
    let spec = run(&["spec", "deny.commands", "--policy", POLICY])
        .success()
        .out();
    assert!(spec.contains("deny.commands-git-push/after-and"), "{spec}");
    let calls = r#"{"name":"bash","arguments":{"command":"ls;git  push"}}
                   {"name":"write","arguments":{"file_path":"a.txt"}}"#;
    let mut decide =
        assert_cmd::Command::from(command(&["decide", "--workspace", ".", "--policy", POLICY]));
    let answers = decide.write_stdin(calls).assert().success().out();
    let verdict = |line: &str| serde_json::from_str::<Value>(line).unwrap()["verdict"].clone();
    assert_eq!(
        answers.lines().map(verdict).collect::<Vec<_>>(),
        ["deny", "ask"]
    );
}

#[test]
fn audit_finds_in_the_logs_what_check_found() {
    let folder = Folder::new();
    let policy = folder.write(
        "p.toml",
        "ask.commands = ['git push']\ndeny.write = ['*.lock']\nredact = ['npm-token']",
    );
    let breaches = |only: &str, status: i32| {
        let kept = Folder::new();
        let flags = ["--only", only, "--isolate", "--keep", kept.path(), "-j1"];
        check(
            status,
            &[&[LIST_GUARD, "--policy", &policy], &flags[..]].concat(),
        );
        for other in kept.files().iter().filter(|it| it.ends_with("wire.jsonl")) {
            std::fs::remove_file(kept.at(other)).unwrap();
        }
        let audit = run(&["audit", kept.path(), "--policy", &policy])
            .code(status)
            .out();
        ["ask.commands", "deny.write", "redact"].map(|clause| audit.contains(clause))
    };
    assert_eq!(breaches("ask*/{plain,after-a-yes}", 0), [false; 3]);
    assert_eq!(
        breaches("{*/two-spaces,*/dot-first,redact*/plain}", 1),
        [true; 3]
    );
}
