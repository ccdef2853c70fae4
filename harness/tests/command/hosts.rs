//! Getting and choosing hosts.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use assert_cmd::assert::OutputAssertExt;

use crate::support::*;

const ONE_CASE: [&str; 4] = ["check", "examples/textual-guard", "--scenarios", LINK_CASE];

#[test]
fn with_no_pip_the_message_says_what_to_install() {
    let empty = Folder::new();
    command(&ONE_CASE)
        .env("PATH", empty.path())
        .env("DSH_CONFORM_CACHE", empty.at("cache"))
        .assert()
        .refuses(&["pip or Python", "--host"]);
}

#[test]
fn a_wrong_or_broken_download_is_not_kept() {
    let folder = Folder::new();
    for (ending, words) in [
        ("exit 0", ["SHA-256", "mirror"]),
        ("kill -9 $$", ["pip", "package index"]),
    ] {
        let script = format!(
            "#!/bin/sh\n[ $1 = --version ] && exit\n/bin/mkdir wheel; echo tampered > wheel/dsh.whl; {ending}\n"
        );
        fs::set_permissions(
            folder.write("pip", script),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        command(&ONE_CASE)
            .env("PATH", folder.path())
            .env("DSH_CONFORM_CACHE", folder.at("cache"))
            .assert()
            .refuses(&words);
        assert_eq!(folder.files(), ["cache", "cache/0.2.1-rc.2.lock", "pip"]);
    }
}

#[test]
fn two_runs_share_a_first_fetch_and_later_ones_need_no_tools() {
    let cache = Folder::new();
    cache.write("0.2.1-rc.2.partial/host/left-by-a-killed-run", "");
    let start = || {
        command(&ONE_CASE)
            .env("DSH_CONFORM_CACHE", cache.path())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let outputs = [start(), start()].map(|child| child.wait_with_output().unwrap());
    assert_eq!(
        outputs
            .iter()
            .filter(|it| String::from_utf8_lossy(&it.stderr).contains("Fetching"))
            .count(),
        1
    );
    assert_eq!(outputs.map(|it| it.status.code()), [Some(1); 2]);
    command(&ONE_CASE)
        .env("DSH_CONFORM_CACHE", cache.path())
        .env("PATH", "")
        .assert()
        .code(1);

    let own = check(
        1,
        &[&ONE_CASE[1..], &["--host", &cache.at("0.2.1-rc.2")]].concat(),
    );
    assert!(
        own["hosts"][0]["host"]
            .as_str()
            .unwrap()
            .starts_with("DSH 0.2.1-rc.2 at ")
    );
    let rlm = ["check", "examples/rlm-leaky", "--only", "never"];
    command(&rlm)
        .env("DSH_CONFORM_CACHE", cache.path())
        .env("PATH", "")
        .assert()
        .refuses(&["needs Python"]);
}

#[test]
fn an_unknown_host_is_refused() {
    run(&["check", "examples/textual-guard", "--host", "9.9"])
        .refuses(&["0.2.1-rc.2, 0.1.5-rc.1", "`latest`"]);
    run(&["check", "examples/textual-guard", "--host", "docs"]).refuses(&["holds no DSH"]);
}

fn wanting(range: &str) -> Folder {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit(
        "package.json",
        "\"private\"",
        &format!(r#""peerDependencies": {{"@deepseek-ai/dsh-tools": "{range}"}}, "private""#),
    );
    plugin
}

#[test]
fn with_no_accepted_host_the_nearest_is_tried_and_named() {
    let report = check(1, &[wanting("^0.3.0").path(), "--scenarios", LINK_CASE]);
    assert!(
        report["hosts"][0]["notes"][0]
            .as_str()
            .unwrap()
            .contains("the nearest was tried: DSH 0.2.1-rc.2")
    );
}

#[test]
fn a_host_that_the_user_names_may_disable_the_plugin() {
    run(&[
        "check",
        wanting("^0.1.0-rc.6").path(),
        "--host",
        "0.2.1-rc.2",
    ])
    .refuses(&["is disabled", "leave out --host"]);
}

#[test]
#[ignore = "needs Node 22.19 and npm"]
fn the_peer_range_picks_the_host() {
    for (range, host) in [("0.1.x", "DSH 0.1.5-rc.1"), ("<0.1.1", "DSH 0.1.0-rc.8")] {
        let report = check(1, &[wanting(range).path(), "--scenarios", LINK_CASE]);
        assert_eq!(report["hosts"][0]["host"], host);
    }
}

#[test]
#[ignore = "needs Node 22.19 and npm"]
fn the_reference_plugin_passes_on_the_older_host() {
    assert_eq!(
        clauses_that(
            &check(
                0,
                &[
                    reference_plugin().path(),
                    "--host",
                    "0.1.0-rc.8",
                    "--strict"
                ]
            ),
            "untested"
        ),
        set("rp.dialog")
    );
}

#[test]
#[ignore = "needs Node 22.19 and npm"]
fn two_hosts_show_a_guard_that_an_upgrade_broke() {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit("index.js", "agent/created", "agent/session-start");
    let args = [
        "check",
        plugin.path(),
        "--host",
        "0.1.0-rc.8",
        "--host",
        "0.2.1-rc.2",
        "--only",
        "child-denied",
    ];
    let text = run(&args).code(1).out();
    assert!(
        text.lines().any(|line| line
            .split_whitespace()
            .eq(["rp.child.inherit", "pass", "fail"])),
        "{text}"
    );
}
