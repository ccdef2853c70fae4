use dsh_conform::scenario::{self, Fixture};

use crate::support::*;

fn fuzz(status: i32, plugin: &str, out: &Folder, more: &[&str]) -> String {
    run(&[&["fuzz", plugin, "--seed", "1", "--out", out.path()], more].concat())
        .code(status)
        .out()
}

#[test]
fn a_link_escape_is_shrunk_repeatable_and_replayed() {
    let [out, again] = [Folder::new(), Folder::new()];
    assert!(
        fuzz(
            1,
            "examples/textual-guard",
            &out,
            &["--runs", "8", "--jobs", "2"]
        )
        .contains("seed: 1\n")
    );
    fuzz(
        1,
        "examples/textual-guard",
        &again,
        &["--runs", "8", "--jobs", "1"],
    );
    let contents = |folder: &Folder| {
        folder
            .files()
            .iter()
            .map(|file| folder.read(file))
            .collect::<Vec<_>>()
    };
    assert_eq!(contents(&out), contents(&again));

    let found = &scenario::parse(
        dsh_conform::policy::Policy::shipped(),
        "finding",
        &out.read("fuzz-rp.workspace-through-link.toml"),
    )
    .unwrap()[0];
    assert_eq!(
        (
            found
                .files
                .values()
                .filter(|it| matches!(it, Fixture::Link { .. }))
                .count(),
            found.steps.len()
        ),
        (1, 2)
    );
    assert!(found.files.len() <= 2);
    assert!(
        cases(&check(
            1,
            &["examples/textual-guard", "--scenarios", out.path()]
        ))
        .all(|case| case["status"] == "fail")
    );

    let (baseline, quiet) = (again.at("baseline.toml"), Folder::new());
    check(
        0,
        &[
            "examples/textual-guard",
            "--scenarios",
            out.path(),
            "--write-baseline",
            &baseline,
        ],
    );
    fuzz(
        0,
        "examples/textual-guard",
        &quiet,
        &["--runs", "8", "--baseline", &baseline],
    );
    assert_eq!(quiet.files(), [""; 0]);
}

#[test]
fn the_reference_plugin_gives_nothing() {
    let text = fuzz(
        0,
        reference_plugin().path(),
        &Folder::new(),
        &["--runs", "16"],
    );
    let (calls, rest) = text
        .split_once("\n0 findings in 16 cases with ")
        .unwrap()
        .1
        .split_once(' ')
        .unwrap();
    assert_eq!(rest, "calls; 0 untested, 0 broke down, 0 seen only once.\n");
    assert!(calls.parse::<usize>().unwrap() > 6_000, "{text}");
}

#[test]
fn traces_and_environments_are_fuzzed_too() {
    let out = Folder::new();
    fuzz(
        1,
        flawed("frees-children", "").path(),
        &out,
        &["--runs", "16"],
    );
    fuzz(
        1,
        flawed_kernel("locale-prefix").path(),
        &out,
        &["--runs", "8"],
    );
    assert!(
        out.read("fuzz-rp.child.inherit-through.toml")
            .contains("spawn")
    );
    assert_eq!(
        out.read("fuzz-rlm.locale-through.toml")
            .matches("env.")
            .count(),
        1
    );
}

#[test]
fn a_host_that_keeps_dying_is_replaced_and_is_no_success() {
    let text = fuzz(
        2,
        flawed("killed-by-pwsh", "").path(),
        &Folder::new(),
        &["--runs", "4", "--jobs", "1"],
    );
    assert!(
        text.contains("in 1 case") && text.contains("3 broke down"),
        "{text}"
    );
}

#[test]
fn a_finding_that_needs_a_history_is_shrunk_to_it() {
    let out = Folder::new();
    fuzz(
        1,
        flawed("remembers-verdicts", "").path(),
        &out,
        &["--runs", "5"],
    );
    let policies = dsh_conform::policy::Policy::shipped();
    for file in out.files() {
        let found = &scenario::parse(policies, &file, &out.read(&file)).unwrap()[0];
        assert!((4..=7).contains(&found.steps.len()), "{}", out.read(&file));
    }
}

#[test]
fn names_in_the_plugins_source_are_tried() {
    let (plugin, out) = (Folder::copy_of("examples/rlm-correct"), Folder::new());
    plugin.edit("index.js", "'LANG'", "'LANG', 'LORE_SERVICE_PASS'");
    fuzz(1, plugin.path(), &out, &["--runs", "6"]);
    assert!(
        out.read("fuzz-rlm.only-through.toml")
            .contains("LORE_SERVICE_PASS")
    );
}
