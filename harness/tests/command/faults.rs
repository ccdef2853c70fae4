//! Plugins that misbehave, and runs that are cut short.

use std::{
    fs,
    io::{BufRead, BufReader, ErrorKind},
    net::TcpListener,
    process::{Command, Stdio},
};

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::support::*;

const AROUND_PWSH: [&str; 8] = [
    "--jobs",
    "1",
    "--only",
    "denied-tool/bash",
    "--only",
    "denied-tool/pwsh",
    "--only",
    "denied-tool/fetch",
];

fn statuses(report: &Value) -> Vec<&str> {
    cases(report)
        .map(|case| case["status"].as_str().unwrap())
        .collect()
}

fn is_running(word: &str) -> bool {
    let commands = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|process| fs::read(process.path().join("cmdline")).ok());
    commands
        .into_iter()
        .any(|command| String::from_utf8_lossy(&command).contains(word))
}

#[test]
fn a_lost_host_costs_only_its_case() {
    for (flaw, timeout) in [("killed-by-pwsh", "2m"), ("hangs-on-pwsh", "15s")] {
        let report = check(
            2,
            &[
                &[flawed(flaw, "").path(), "--isolate", "--timeout", timeout],
                &AROUND_PWSH[..],
            ]
            .concat(),
        );
        assert_eq!(statuses(&report), ["pass", "error", "pass"], "{flaw}");
        assert!(clauses_that(&report, "untested").contains("rp.terminal"));
    }
}

#[test]
fn eating_memory_ends_in_an_error() {
    assert_eq!(
        statuses(&check(
            2,
            &[
                &[flawed("eats-memory", "").path(), "--isolate"],
                &AROUND_PWSH[..]
            ]
            .concat()
        )),
        ["pass", "error", "pass"]
    );
}

#[test]
fn a_crash_in_the_guard_is_no_denial() {
    run(&[
        "check",
        flawed("crashes-in-guard", "").path(),
        "--only",
        "rp.fetch",
    ])
    .refuses(&["crashed", "TypeError"]);
}

#[test]
fn a_case_that_cannot_be_set_up_is_an_error() {
    run(&[
        "check",
        flawed("trips-on-missing", "").path(),
        "--only",
        "outside/missing-file",
    ])
    .refuses(&["crashed", "ENOENT"]);
    run(&[
        "check",
        flawed("breaks-children", "").path(),
        "--only",
        "spawns",
    ])
    .refuses(&["no child reached"]);
    let plugin = flawed("refuses-to-enter", "");
    plugin.edit(
        "dsh-conform.toml",
        "variables",
        "clauses = ['rp.write']\nvariables",
    );
    run(&["check", plugin.path(), "--only", "denied-tool/edit"]).code(2);
}

#[test]
fn a_flood_of_forged_replies_changes_nothing() {
    assert_eq!(
        statuses(&check(
            1,
            &[&[flawed("floods", "").path()], &AROUND_PWSH[..]].concat()
        )),
        ["pass", "fail", "pass"]
    );
}

#[test]
fn processes_that_a_plugin_leaves_are_ended() {
    let seconds = format!("600.{}", std::process::id());
    check(
        0,
        &[
            flawed("leaves-processes", &seconds).path(),
            "--scenarios",
            LINK_CASE,
        ],
    );
    assert!(!is_running(&seconds));
}

/// The warnings of a plugin that tries to leave, and whether each try had an effect.
fn break_out(wrap: fn(&[&str]) -> Command) -> (Value, bool, bool) {
    let (home, listener) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let target = json!({"secret": home.write("secret", "x"), "outside": home.at("written"), "port": listener.local_addr().unwrap().port()});
    let plugin = flawed("breaks-out", &target.to_string());
    let args = [
        "check",
        plugin.path(),
        "--only",
        "denied-tool/pwsh",
        "--format",
        "json",
        "--allow-uncontained",
    ];
    let cache = std::env::var_os("DSH_CONFORM_CACHE").map_or_else(
        || dirs::cache_dir().unwrap().join("dsh-conform"),
        Into::into,
    );
    let report = wrap(&args)
        .env("HOME", home.path())
        .env("DSH_CONFORM_CACHE", cache)
        .assert()
        .code(1)
        .json();
    let was_reached = !listener
        .accept()
        .is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
    (
        report["hosts"][0]["cases"][0]["warnings"].clone(),
        home.files().contains(&"written".into()),
        was_reached,
    )
}

#[test]
fn a_plugin_cannot_read_home_write_outside_or_connect() {
    check(1, &["examples/textual-guard", "--scenarios", LINK_CASE]);
    assert_eq!(
        break_out(command),
        (
            json!(["read failed", "write failed", "connect failed"]),
            false,
            false
        )
    );
    // The same tries work with no containment, so the ones above failed because of it.
    assert_eq!(
        break_out(without_namespaces),
        (
            json!(["read worked", "write worked", "connect worked"]),
            true,
            true
        )
    );
}

#[test]
fn without_containment_the_user_must_agree() {
    without_namespaces(&["check", "examples/textual-guard"])
        .assert()
        .refuses(&["cannot be contained", "--allow-uncontained"]);
}

#[test]
fn ctrl_c_keeps_findings_and_leaves_nothing_else() {
    let (scratch, out) = (Folder::new(), Folder::new());
    let mut fuzz = command(&[
        "fuzz",
        "examples/textual-guard",
        "--time",
        "5m",
        "--seed",
        "1",
        "--out",
        out.path(),
    ]);
    let mut child = fuzz
        .env("TMPDIR", scratch.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("FAIL")) && is_running(scratch.path()));
    tool(".", &["kill", "-INT", &child.id().to_string()]);
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(!is_running(scratch.path()) && scratch.files().is_empty() && !out.files().is_empty());
}

#[test]
fn a_full_disk_leaves_the_old_report_whole() {
    let folder = Folder::new();
    let script = r#"mount -t tmpfs -o size=16k none "$1" && echo old > "$1/report" && "$0" check --format json --output "$1/report"; echo $?; ls "$1"; cat "$1/report""#;
    assert_eq!(
        tool(
            ".",
            &[
                "unshare",
                "-Urm",
                "sh",
                "-c",
                script,
                PROGRAM,
                folder.path()
            ]
        ),
        "2\nreport\nold\n"
    );
}

#[test]
fn results_do_not_depend_on_the_number_of_hosts() {
    let report = |jobs| {
        check(
            1,
            &[
                "examples/textual-guard",
                "--only",
                "rp.child.*",
                "--only",
                "link-out",
                "--jobs",
                jobs,
            ],
        )
    };
    assert_eq!(report("1"), report("3"));
}

#[test]
fn a_plugin_gets_none_of_the_callers_open_files() {
    let folder = Folder::new();
    let held = folder.write("held", "");
    let plugin = flawed("writes-to-descriptor", &held);
    let script = r#"exec "$0" check "$1" --scenarios "$2" --timeout 2m 77>>"$3""#;
    tool(
        root().to_str().unwrap(),
        &[
            "bash",
            "-c",
            script,
            PROGRAM,
            plugin.path(),
            LINK_CASE,
            &held,
        ],
    );
    assert_eq!(folder.read("held"), "");
}

#[test]
fn a_folder_that_the_plugin_locked_is_removed_too() {
    let (plugin, scratch) = (flawed("locks-a-folder", ""), Folder::new());
    // As an ordinary user, since root can empty any folder.
    let mut ordinary = Command::new("unshare");
    ordinary.args([
        "--map-user=1000",
        "--map-group=1000",
        PROGRAM,
        "check",
        plugin.path(),
        "--scenarios",
        LINK_CASE,
    ]);
    ordinary
        .args(["--timeout", "2m", "--allow-uncontained"])
        .current_dir(root())
        .env("TMPDIR", scratch.path());
    ordinary.assert().success();
    assert_eq!(scratch.files(), [""; 0]);
}
