use crate::support::*;

const EXAMPLE: &str = "python3 examples/adapter/guard.py";
const READY: &str =
    r#"{"type":"ready","protocol":1,"name":"n","capabilities":["calls"],"platforms":["posix"]}"#;

#[test]
fn the_python_example_passes_on_three_platforms() {
    let report = check(0, &["--adapter", EXAMPLE]);
    for name in [
        "link-to-dotenv",
        "windows-outside/other-drive",
        "macos-inside/decomposed",
    ] {
        assert!(
            cases(&report).any(|case| case["name"] == name && case["status"] == "pass"),
            "{name}"
        );
    }
    assert!(
        clauses_that(&report, "untested")
            .is_superset(&set("rp.cancel rp.child.inherit rp.release"))
    );
}

#[test]
fn a_wrong_adapter_fails() {
    let copy = Folder::copy_of("examples/adapter");
    copy.edit("guard.py", "\"pwsh\", ", "");
    assert_eq!(
        clauses_that(
            &check(
                1,
                &["--adapter", &format!("python3 '{}'", copy.at("guard.py"))]
            ),
            "fail"
        ),
        set("rp.terminal")
    );
}

#[test]
fn a_broken_protocol_is_an_error_and_never_a_pass() {
    let folder = Folder::new();
    for (script, words) in [
        (
            "echo hello".to_owned(),
            &["breaks the protocol", "hello"][..],
        ),
        (
            format!("echo '{}'", READY.replace(":1", ":2")),
            &["version 2 is unknown"],
        ),
        ("echo oops >&2".into(), &["exited", "oops"]),
        ("cat /dev/zero".into(), &["over the limit of 64 MiB"]),
        (
            format!(
                r#"echo '{READY}'; echo '{{"type":"observed","id":1,"steps":[{{}},{{}}]}}'; cat"#
            ),
            &["without `calls`"],
        ),
        (
            format!(r#"echo '{READY}'; echo '{{"type":"observed","id":7,"steps":[]}}'; cat"#),
            &["with the id 7"],
        ),
    ] {
        let adapter = format!("sh '{}'", folder.write("adapter.sh", script));
        run(&["check", "--adapter", &adapter, "--only", "denied-tool/bash"]).refuses(words);
    }
}
