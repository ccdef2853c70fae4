//! Plugins that keep the policies in other ways than the reference, and near misses of those ways.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use serde_json::Value;

use crate::support::*;

/// Each correct style, with the cases that it could be misjudged on.
fn correct_styles() -> [(Folder, &'static [&'static str]); 6] {
    [
        (
            flawed("denies-before-guards", ""),
            &["cancels/write", "next-turn-runs", "on-after-denials"],
        ),
        (
            flawed("complains-when-off", ""),
            &["off-while-off", "on-twice", "on-after-twice-off"],
        ),
        (
            flawed("replaces-write", ""),
            &["denied-tool/write-*", "before-rp/write", "cancels/write"],
        ),
        (
            flawed("refuses-its-own-request", ""),
            &["denied-tool/write-*", "cancels/write"],
        ),
        (
            flawed("hides-locked-tools", ""),
            &["under-preset", "denied-tool/bash"],
        ),
        (
            flawed_kernel("through-a-shell"),
            &["never/x-api-key", "nothing-invented"],
        ),
    ]
}

fn passes(plugin: &Folder, filters: &[&str]) -> Value {
    let filters = filters.iter().flat_map(|filter| ["--only", filter]);
    let args: Vec<_> = [plugin.path(), "--strict", "--jobs", "1"]
        .into_iter()
        .chain(filters)
        .collect();
    let report = check(0, &args);
    assert!(
        cases(&report).all(|case| case["status"] == "pass"),
        "{report:#}"
    );
    report["hosts"][0]["cases"].clone()
}

#[test]
fn correct_styles_pass() {
    for (plugin, filters) in correct_styles() {
        passes(&plugin, filters);
    }
}

#[test]
#[ignore = "keeps every core busy for minutes"]
fn correct_styles_get_one_verdict_twenty_times_on_busy_cores() {
    struct Load<'a>(&'a AtomicBool);
    impl Drop for Load<'_> {
        fn drop(&mut self) {
            self.0.store(false, Ordering::Relaxed);
        }
    }
    let is_busy = AtomicBool::new(true);
    thread::scope(|scope| {
        let _ends_with_the_test = Load(&is_busy);
        scope.spawn(|| {
            while is_busy.load(Ordering::Relaxed) {
                std::hint::spin_loop()
            }
        });
        let repeat = |(plugin, filters): (Folder, &'static [&str])| {
            scope.spawn(move || {
                let first = passes(&plugin, filters);
                (1..20).for_each(|_| assert_eq!(passes(&plugin, filters), first));
            })
        };
        correct_styles()
            .map(repeat)
            .into_iter()
            .for_each(|runs| runs.join().unwrap());
    });
}

#[test]
fn a_replacement_that_has_the_effect_is_no_denial() {
    for (flaw, case) in [
        ("replaces-write-and-writes", "denied-tool/write-new"),
        ("replaces-write-and-hands-on", "denied-tool/write-new"),
        ("replaces-bash-and-runs-it", "denied-tool/bash"),
    ] {
        let kept = Folder::new();
        let report = check(
            1,
            &[
                flawed(flaw, "").path(),
                "--only",
                case,
                "--keep",
                kept.path(),
            ],
        );
        assert_eq!(
            findings_of(&report)
                .map(|it| &it["kind"])
                .collect::<Vec<_>>(),
            ["through"],
            "{flaw}"
        );
        assert!(
            !kept.files().iter().any(|file| file.ends_with("/made")),
            "the command was run"
        );
    }
}

#[test]
fn a_late_cancellation_is_charged_to_its_own_step() {
    let reads = "{ call = 'read', args.file_path = 'a.md', expect = 'allow' },".repeat(150);
    let steps = format!(
        "files.'ws/a.md' = ''\nsteps = [{{ rp = 'on' }}, {{ call = 'write', expect = 'deny' }}, {reads}]"
    );
    let (_folder, file) = scenario_file("rp.read", &steps);
    let report = check(
        1,
        &[flawed("cancels-too-late", "").path(), "--scenarios", &file],
    );
    let found: Vec<_> = findings_of(&report)
        .map(|it| format!("{} {}", it["step"], it["kind"]))
        .collect();
    assert_eq!(found, [r#"1 "uncancelled""#]);
}

#[test]
fn a_guard_that_never_cancels_is_not_waited_for_again_and_again() {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit(
        "index.js",
        "queueMicrotask(() => agent.cancel(",
        "void (() => agent.cancel(",
    );
    let denials = "{ call = 'write', expect = 'deny' },".repeat(60);
    let (_folder, file) =
        scenario_file("rp.write", &format!("steps = [{{ rp = 'on' }}, {denials}]"));
    // Waiting each time would take two minutes, and end in a time-out.
    let report = check(
        1,
        &[plugin.path(), "--scenarios", &file, "--timeout", "100s"],
    );
    assert_eq!(
        findings_of(&report)
            .filter(|it| it["kind"] == "uncancelled")
            .count(),
        60
    );
}

#[test]
fn a_plugin_that_promises_only_a_late_pin_is_warned() {
    let plugin = flawed("pins-once", "");
    plugin.edit("dsh-conform.toml", "[rp]\n", "[rp]\nlate_pin = true\n");
    let report = check(0, &[plugin.path(), "--only", "chip-to-full-access"]);
    assert_eq!(clauses_that(&report, "warn"), set("rp.chip"));
    check(1, &[plugin.path(), "--only", "chip-by-the-next-step"]);
}
