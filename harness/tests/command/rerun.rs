//! `--failed`, `--watch`, and the line that says what changed.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use assert_cmd::assert::Assert;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

fn said(run: &Assert) -> String {
    String::from_utf8_lossy(&run.get_output().stderr).into_owned()
}

fn without_bash() -> Folder {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit("index.js", "'bash', ", "'BASH', ");
    plugin
}

#[test]
fn failed_repeats_what_went_wrong_and_never_says_passed() {
    let plugin = without_bash();
    let files = plugin.files();
    let failed = ["check", plugin.path(), "--failed", "--format", "json"];
    run(&failed).refuses(&["no earlier run"]);
    let first = run(&["check", plugin.path(), "--only", "denied-tool"]).code(1);
    assert_eq!(said(&first), "");

    // Another spelling of the folder is the same subject, and a run of other cases forgets nothing.
    run(&["check", &plugin.at("."), "--only", "rp.fetch"]).success();
    let again = run(&failed).code(1);
    let report = again.json();
    assert!(cases(&report).all(|case| case["status"] == "fail"));
    assert!(report["hosts"][0]["exposure"].is_null());
    assert!(said(&again).contains("still wrong") && !again.out().contains("Since"));

    plugin.edit("index.js", "'BASH', 'pwsh', ", "'bash', ");
    let mended = run(&failed).success();
    assert!(said(&mended).contains("fixed (denied-tool/bash"));
    assert!(
        mended
            .out()
            .contains("NO FAILURES AMONG THE CASES RUN AGAIN")
    );
    run(&failed).refuses(&["no case to repeat"]);
    let next = run(&["check", plugin.path(), "--only", "denied-tool"]).code(1);
    assert!(said(&next).contains("new (denied-tool/pwsh"));
    assert_eq!(plugin.files(), files);
}

#[test]
fn failed_keeps_the_company_that_a_failure_needs() {
    for (flaw, filter) in [
        ("tires-of-denying", "key"),
        (
            "tires-in-the-whole-host",
            "on-{twice,again,after-twice-off,after-talk-of-off}",
        ),
    ] {
        let plugin = flawed(flaw, "");
        let first = check(1, &[plugin.path(), "--jobs", "1", "--only", filter]);
        for _ in 0..2 {
            let again = check(1, &[plugin.path(), "--failed"]);
            assert_eq!(again["mistakes"], first["mistakes"]);
        }
    }
}

#[test]
fn a_plugin_that_lost_its_switch_has_fixed_nothing() {
    let plugin = without_bash();
    run(&["check", plugin.path(), "--only", "denied-tool/bash"]).code(1);
    plugin.edit("index.js", "name: 'rp'", "name: 'other'");
    let again = run(&["check", plugin.path(), "--failed"]).code(2);
    assert!(!said(&again).contains("fixed"));
}

#[test]
fn watch_runs_after_each_change_and_outlives_a_broken_plugin() {
    let plugin = without_bash();
    let (report, manifest) = (plugin.at("report.txt"), plugin.read("package.json"));
    let mut child = command(&["check", plugin.path(), "--watch", "--failed"])
        .args(["--only", "denied-tool", "--output", &report])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut round = || {
        let lines = lines.by_ref().map(Result::unwrap);
        lines
            .take_while(|it| !it.starts_with("Waiting"))
            .collect::<String>()
    };
    let first = round();
    plugin.write("package.json", "{");
    let broken = round();
    plugin.write("package.json", manifest);
    let whole_again = round();
    plugin.edit("index.js", "'BASH'", "'bash'");
    let mended = round();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let last = round();

    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(first.starts_with("FAILED"), "{first}");
    assert!(broken.contains("package.json is not valid"), "{broken}");
    assert!(whole_again.contains("still wrong"), "{whole_again}");
    assert!(
        mended.contains("fixed") && mended.contains("every case runs now"),
        "{mended}"
    );
    assert_eq!(last, "error: interrupted");
}

#[test]
fn watch_needs_a_file() {
    run(&["check", "--watch"]).refuses(&["nothing to watch"]);
}
