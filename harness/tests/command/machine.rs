//! The host's proof, `doctor`, the containment's furniture and limits, and machines with a fault.

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Command};

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::{Value, json};

use crate::{
    loading::{guard_after, loads_with},
    support::*,
};

const HOST: &str = "0.2.1-rc.2";

/// The folder of the newest host, in the cache that the tests share.
fn cached_host() -> PathBuf {
    let shown = run(&["doctor", "--host", HOST]).success().out();
    let cache = shown.lines().find_map(|line| line.strip_prefix("Cache"));
    PathBuf::from(cache.unwrap().trim()).join(HOST)
}

/// The command, after a script that may mount things.
fn after_mounting(script: &str, folder: &Folder, args: &[&str]) -> Assert {
    let mut command = Command::new("unshare");
    command.args(["-Urm", "sh", "-c", &format!("{script} && exec \"$@\"")]);
    command.args([folder.path(), PROGRAM]).args(args);
    command.current_dir(root()).assert()
}

#[test]
fn the_older_wheels_prove_themselves_and_show_a_breach() {
    for host in ["0.1.5-rc.1", "0.1.2-rc.1"] {
        let shown = run(&["doctor", "--host", host]).success().out();
        assert!(
            shown.contains(", pinned,") && shown.contains("ptc"),
            "{shown}"
        );
        assert!(!shown.contains("Untested"), "{shown}");
        loads_with(&["examples/textual-guard", "--host", host]);
    }
}

#[test]
fn a_cached_fault_of_the_host_leaves_only_its_cases_untested() {
    let cache = Folder::new();
    symlink(cached_host(), cache.at(HOST)).unwrap();
    let in_cache = |args: &[&str]| {
        command(args)
            .env("DSH_CONFORM_CACHE", cache.path())
            .assert()
    };
    assert!(!in_cache(&["doctor"]).success().out().contains("Untested"));

    // No host that can be fetched fails a probe, so the fault is put in its proof.
    let files = cache.files();
    let file = files.iter().find(|it| it.ends_with(".json")).unwrap();
    let mut proof: Value = serde_json::from_str(&cache.read(file)).unwrap();
    proof["faults"] = json!({"call bash": "the call does not start"});
    cache.write(file, proof.to_string());
    assert!(
        in_cache(&["doctor"])
            .out()
            .contains("cases that need `call bash`")
    );
    let check = [
        "check",
        "examples/textual-guard",
        "--format",
        "json",
        "--jobs",
        "1",
    ];
    let only = ["--only", "denied-tool/edit", "--only", "denied-tool/bash"];
    let report = in_cache(&[&check[..], &only].concat()).json();
    let statuses: Vec<_> = cases(&report).map(|it| &it["status"]).collect();
    assert_eq!(statuses, ["pass", "untested"]);
}

#[test]
fn a_host_that_does_not_start_is_not_the_plugins_fault() {
    let folder = Folder::new();
    let host = folder.write("host", "#!/bin/sh\n[ $1 = --version ] && echo 0.3.0");
    tool(".", &["chmod", "+x", &host]);
    run(&["check", "examples/textual-guard", "--host", &host])
        .refuses(&["does not work here even with no plugin", "another --host"]);
    run(&["doctor", "--host", &host]).refuses(&["PROBLEM"]);
}

#[test]
fn a_virtual_environment_and_its_script_name_a_host() {
    let environment = Folder::new();
    let script = environment.write("bin/dsh", "#!/no/python");
    fs::create_dir_all(environment.at("lib/python3.12")).unwrap();
    symlink(
        cached_host(),
        environment.at("lib/python3.12/site-packages"),
    )
    .unwrap();
    for host in [environment.path(), &script] {
        let notes = loads_with(&["examples/textual-guard", "--host", host]);
        assert!(notes.contains("is not pinned"), "{notes}");
    }
}

#[test]
#[ignore = "downloads a host that is not pinned"]
fn any_version_that_pip_has_is_fetched_whatever_pip_requires() {
    let cache = Folder::new();
    let mut doctor = command(&["doctor", "--host", "0.1.2-alpha.3"]);
    doctor
        .env("DSH_CONFORM_CACHE", cache.path())
        .env("PIP_REQUIRE_VIRTUALENV", "true");
    let shown = doctor.assert().success().out();
    assert!(shown.contains("DSH 0.1.2-alpha.3, not pinned"), "{shown}");
}

#[test]
fn uv_with_no_python_is_named() {
    let folder = Folder::new();
    tool(
        ".",
        &["chmod", "+x", &folder.write("uv", "#!/bin/sh\nexit 2")],
    );
    let mut check = command(&["check", "examples/textual-guard"]);
    check
        .env("PATH", folder.path())
        .env("DSH_CONFORM_CACHE", folder.at("cache"));
    check
        .assert()
        .refuses(&["uv finds no Python", "uv python install"]);
}

#[test]
fn a_noexec_scratch_folder_is_named() {
    let script = r#"mount -t tmpfs -o noexec none "$0" && export TMPDIR="$0""#;
    after_mounting(script, &Folder::new(), &["check", "examples/textual-guard"])
        .refuses(&["`noexec`", "set TMPDIR"]);
}

#[test]
fn ubuntus_restriction_is_named() {
    let script = "echo 0 > /proc/sys/user/max_user_namespaces && mount -t tmpfs none /proc/sys/kernel \
                  && echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns";
    after_mounting(script, &Folder::new(), &["check", "examples/textual-guard"])
        .refuses(&["AppArmor", "sudo sysctl"]);
}

#[test]
fn temporary_folders_and_terminals_work() {
    let plugin = guard_after(
        "import { execFileSync as run } from 'node:child_process'\n\
         run('python3', ['-c', 'import os; os.openpty(); open(\"/tmp/a\", \"w\"); open(\"/dev/shm/a\", \"w\")'])",
    );
    loads_with(&[plugin.path(), "--host", HOST]);
}

#[test]
fn processes_and_disk_are_limited() {
    for (script, limit) in [
        ("for i in $(seq 600); do sleep 60 & done", "512 processes"),
        (
            "for i in 1 2 3; do fallocate -l 800M ~/$i; done",
            "2 GiB of disk",
        ),
    ] {
        let plugin = guard_after(&format!(
            "import {{ execSync }} from 'node:child_process'\nexecSync('{script}; sleep 60')"
        ));
        run(&["check", plugin.path(), "--jobs", "1"]).refuses(&["stopped it at the limit", limit]);
    }
}

#[test]
fn ctrl_c_during_a_boot_blames_nobody() {
    let scratch = Folder::new();
    let plugin = guard_after(
        "import fs from 'node:fs'\nfs.writeFileSync(process.env.HOME + '/loading', '')\nfor (;;);",
    );
    let mut check = command(&["check", plugin.path(), "--jobs", "1"]);
    check
        .env("TMPDIR", scratch.path())
        .stderr(std::process::Stdio::piped());
    let mut child = check.spawn().unwrap();
    let is_loading = || {
        let mut files = walkdir::WalkDir::new(scratch.path()).into_iter().flatten();
        files.any(|it| it.file_name() == "loading")
    };
    while !is_loading() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    tool(".", &["kill", "-INT", &child.id().to_string()]);
    let ended = child.wait_with_output().unwrap();
    ended.assert().code(2).stderr("error: interrupted\n");
}

/// As Homebrew's and Guix's do. This one is the system's Python, with its loader's name changed.
#[test]
fn an_interpreter_can_have_its_loader_elsewhere() {
    let ask = "import sys; print(sys.executable, sys.base_prefix, sep='\\n')";
    let answer = tool(".", &["python3", "-c", ask]);
    let (python, prefix) = answer.trim().split_once('\n').unwrap();
    let mut program = fs::read(python).unwrap();
    let name_at = memchr::memmem::find(&program, b"/ld-linux").unwrap();
    let start = memchr::memmem::rfind(&program[..name_at], b"/lib").unwrap();
    let end = start + memchr::memchr(0, &program[start..]).unwrap();
    let elsewhere = tempfile::tempdir_in("/tmp").unwrap();
    let loader = format!("{}/ld", elsewhere.path().display());
    symlink(str::from_utf8(&program[start..end]).unwrap(), &loader).unwrap();
    program[start..end].fill(0);
    program[start..start + loader.len()].copy_from_slice(loader.as_bytes());

    let moved = Folder::new();
    tool(".", &["chmod", "+x", &moved.write("bin/python", program)]);
    symlink(format!("{prefix}/lib"), moved.at("lib")).unwrap();
    let plugin = guard_after(
        "import { execFileSync as run } from 'node:child_process'\n\
         run(process.env.PATH.split(':')[0] + '/python3', ['-c', ''])",
    );
    loads_with(&[plugin.path(), "--host", HOST, "--python", moved.path()]);
}
