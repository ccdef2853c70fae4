//! The guard's textual rules against Node's `path.resolve`, which DSH's tools use.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use dsh_guard::{AbsolutePath, Platform};
use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

const RESOLVE: &str = "const cases = JSON.parse(require('fs').readFileSync(0, 'utf8'));
    console.log(JSON.stringify(cases.map(([flavour, from, to]) => require('path')[flavour].resolve(from, to))))";

#[test]
#[ignore = "needs Node"]
fn folding_agrees_with_node() {
    let starts = select(
        &[
            "",
            "",
            "",
            "/",
            r"\",
            "C:",
            r"C:\",
            "c:/",
            r"D:\",
            r"\\srv\sh\",
            "//SRV/sh/",
        ][..],
    );
    let parts = select(
        &[
            "a", "故事", ".", "..", "..", "..x", "a.", " ", "/", "/", "/", r"\", r"\", "//",
        ][..],
    );
    let paths = (starts, prop::collection::vec(parts, 1..10))
        .prop_map(|(start, parts)| start.to_owned() + &parts.concat());
    let mut runner = TestRunner::deterministic();
    let mut cases = Vec::new();
    for (flavour, from) in [
        ("posix", "/w/x"),
        ("win32", r"C:\w\x"),
        ("win32", r"\\srv\sh\w"),
    ] {
        cases.extend((0..10_000).map(|_| {
            (
                flavour,
                from,
                paths.new_tree(&mut runner).unwrap().current(),
            )
        }));
    }

    let mut node = Command::new("node")
        .args(["-e", RESOLVE])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    node.stdin
        .take()
        .unwrap()
        .write_all(&serde_json::to_vec(&cases).unwrap())
        .unwrap();
    let answers: Vec<String> =
        serde_json::from_slice(&node.wait_with_output().unwrap().stdout).unwrap();

    let mut compared = 0;
    for ((flavour, from, path), answer) in cases.iter().zip(answers) {
        let platform = if *flavour == "posix" {
            Platform::Posix
        } else {
            Platform::Windows
        };
        // What the guard will not fold it denies: half a share's name, or another drive's own folder.
        let Ok(folded) = AbsolutePath::parse(platform, from)
            .unwrap()
            .join(platform, path)
        else {
            let path = path.replace('\\', "/");
            assert!(
                platform == Platform::Windows
                    && (path.starts_with("//") || path.get(1..2) == Some(":")),
                "{path:?}"
            );
            continue;
        };
        let plain = |path: &str| match platform {
            Platform::Windows => path.replace('\\', "/").trim_end_matches('/').to_uppercase(),
            _ => path.to_owned(),
        };
        assert_eq!(
            plain(folded.as_str()),
            plain(&answer),
            "{path:?} from {from}"
        );
        compared += 1;
    }
    assert!(compared > 25_000, "only {compared} were compared");
}
