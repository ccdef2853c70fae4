//! Where reports go, and what they must not harm.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use assert_cmd::assert::OutputAssertExt;

use crate::support::*;

const QUICK: [&str; 3] = ["check", "--only", "rp.code"];

#[test]
fn a_file_that_the_caller_holds_open_is_added_to() {
    for (path, redirection) in [
        ("/dev/stdout", ">>"),
        ("/dev/stderr", "2>>"),
        ("/dev/fd/7", "7>>"),
        ("-", ">>"),
    ] {
        let folder = Folder::new();
        folder.write("log", "earlier\n");
        let script = format!(r#"{{ "$0" check --only rp.code -o {path}; }} {redirection} log"#);
        tool(folder.path(), &["sh", "-c", &script, PROGRAM]);
        let log = folder.read("log");
        assert!(
            log.starts_with("earlier\nthe reference guard"),
            "{path}: {log}"
        );
        assert_eq!(folder.files(), ["log"]);
    }
}

#[test]
fn a_replaced_file_keeps_its_mode() {
    let folder = Folder::new();
    let report = folder.write("report", "old");
    fs::set_permissions(&report, fs::Permissions::from_mode(0o600)).unwrap();
    run(&[&QUICK[..], &["-o", &report]].concat()).success();
    assert!(folder.read("report").contains("the reference guard"));
    assert_eq!(
        fs::metadata(&report).unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_report_replaces_no_input() {
    let folder = Folder::new();
    let text = fs::read_to_string(root().join(LINK_CASE)).unwrap();
    let (baseline, scenario) = (
        folder.write("b.toml", "version = 1"),
        folder.write("cases/s.toml", &text),
    );
    std::os::unix::fs::symlink("b.toml", folder.at("link")).unwrap();
    run(&["check", "--baseline", &baseline, "-o", &folder.at("link")])
        .refuses(&["also used as the baseline"]);
    let (new, respelled) = (folder.at("new.toml"), folder.at("./new.toml"));
    run(&["check", "--write-baseline", &new, "-o", &respelled])
        .refuses(&["also used as the baseline"]);
    run(&["check", "--scenarios", &folder.at("cases"), "-o", &scenario])
        .refuses(&["also used as --scenarios"]);
    assert_eq!(
        [folder.read("b.toml"), folder.read("cases/s.toml")],
        ["version = 1", &text]
    );
}

#[test]
fn a_place_that_cannot_be_written_is_found_before_the_run() {
    let folder = Folder::new();
    let below_a_file = folder.write("file", "") + "/x";
    let adapter = format!("touch '{}'", folder.at("started"));
    for (job, flag) in [
        ("check", "-o"),
        ("check", "--write-baseline"),
        ("fuzz", "--out"),
    ] {
        run(&[job, "--adapter", &adapter, flag, &below_a_file])
            .refuses(&["no file can be made in"]);
    }
    run(&["check", "--adapter", &adapter, "-o", folder.path()]).refuses(&["cannot write"]);
    assert_eq!(folder.files(), ["file"]);
}

#[test]
fn a_closed_standard_error_changes_nothing() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut check = Command::new(PROGRAM);
    check.args(QUICK).args([
        "-o",
        &folder.at("report"),
        "--write-baseline",
        &folder.at("b.toml"),
    ]);
    check.stderr(Stdio::from(writer)).assert().success();
    assert_eq!(folder.files(), ["b.toml", "report"]);
}
