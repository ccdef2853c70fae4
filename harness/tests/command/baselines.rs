use crate::support::*;

#[test]
fn a_baseline_fails_on_new_failures_and_on_entries_that_pass() {
    let folder = Folder::copy_of("examples/adapter");
    let (adapter, file) = (
        format!("python3 '{}'", folder.at("guard.py")),
        folder.at("baseline.toml"),
    );
    let with = |status, more: &[&str]| {
        check(
            status,
            &[&["--adapter", &adapter, "--only", "denied-tool"], more].concat(),
        )
    };
    run(&["check", "--baseline", &file]).refuses(&["cannot read", "baseline.toml"]);

    folder.edit("guard.py", "\"pwsh\", ", "");
    with(0, &["--write-baseline", &file]);
    folder.edit(
        "baseline.toml",
        "reason = \"\"",
        "reason = \"没有 Windows\"",
    );
    folder.write(
        "baseline.toml",
        format!(
            "\u{feff}{}",
            folder.read("baseline.toml").replace('\n', "\r\n")
        ),
    );
    let report = with(0, &["--baseline", &file]);
    assert!(
        report["summary"]
            .as_str()
            .unwrap()
            .starts_with("NO NEW FAILURES")
            && clauses_that(&report, "fail") == set("rp.terminal")
    );

    folder.edit("guard.py", "\"run_code\", ", "");
    with(1, &["--baseline", &file]);
    // Cases that did not run keep their entries, and reasons stay.
    check(
        0,
        &[
            "--adapter",
            &adapter,
            "--only",
            "rp.code",
            "--write-baseline",
            &file,
        ],
    );
    insta::assert_snapshot!(folder.read("baseline.toml"));

    folder.edit("guard.py", "\"bash\", ", "\"bash\", \"run_code\", ");
    assert_eq!(
        with(1, &["--baseline", &file])["stale"][0]["case"],
        "denied-tool/run-code"
    );
}

#[test]
fn a_known_leak_excuses_no_other_variable() {
    let plugin = Folder::copy_of("examples/rlm-leaky");
    let with = |status, flag| {
        check(
            status,
            &[
                plugin.path(),
                "--only",
                "never/x-api-key",
                flag,
                &plugin.at("baseline.toml"),
            ],
        )
    };
    with(0, "--write-baseline");
    plugin.edit("index.js", "KEY|", "");
    with(1, "--baseline");
}

#[test]
fn a_known_warning_excuses_no_failure_in_fuzzing() {
    let folder = Folder::copy_of("examples/adapter");
    folder.edit("guard.py", "tool == \"glob\" or not", "True or not");
    let (adapter, file) = (
        format!("python3 '{}'", folder.at("guard.py")),
        folder.at("baseline.toml"),
    );
    check(
        0,
        &[
            "--adapter",
            &adapter,
            "--only",
            "likely-key",
            "--strict",
            "--write-baseline",
            &file,
        ],
    );
    run(&[
        "fuzz",
        "--adapter",
        &adapter,
        "--seed",
        "1",
        "--runs",
        "12",
        "--baseline",
        &file,
        "--out",
        folder.path(),
    ])
    .code(1);
    assert!(
        folder
            .files()
            .contains(&"fuzz-rp.secret-through.toml".into())
    );
}

const THREE_SHELLS: &str = "steps = [{ rp = 'on' }, { call = 'pwsh', expect = 'deny' }, \
    { calls = [{ call = 'bash', expect = 'deny' }, { call = 'pwsh', expect = 'deny' }] }]";

#[test]
fn an_entry_excuses_no_other_step_or_tool() {
    let folder = Folder::copy_of("examples/adapter");
    let (_cases, cases) = scenario_file("rp.terminal", THREE_SHELLS);
    let (adapter, file) = (
        format!("python3 '{}'", folder.at("guard.py")),
        folder.at("baseline.toml"),
    );
    let with = |flag| {
        run(&[
            "check",
            "--adapter",
            &adapter,
            "--scenarios",
            &cases,
            flag,
            &file,
        ])
    };
    folder.edit("guard.py", "\"pwsh\", ", "");
    with("--write-baseline").success();
    with("--baseline").success();
    folder.edit("baseline.toml", "\"step 2: pwsh\", ", "");
    with("--baseline").code(1);

    folder.write(
        "baseline.toml",
        "known = [{ case = 's', clause = 'rp.terminal', kind = 'through', reason = 'mine' }]",
    );
    with("--baseline").refuses(&["at 2 places", "write the baseline again"]);
    with("--write-baseline").success();
    assert!(folder.read("baseline.toml").contains("mine"));

    folder.edit("guard.py", "\"bash\", ", "");
    with("--baseline").code(1);
}

#[test]
fn an_entry_for_no_case_is_refused_on_a_full_run() {
    let folder = Folder::new();
    let file = folder.write(
        "b.toml",
        "known = [{ case = 'link-to-dotnev', clause = 'rp.secret', kind = 'through' }]",
    );
    run(&["check", "--baseline", &file]).refuses(&["`link-to-dotnev`", "no such case"]);
    check(0, &["--baseline", &file, "--only", "rp.code"]);
}

#[test]
fn a_known_leak_excuses_no_other_variable_in_fuzzing() {
    let (plugin, out) = (flawed_kernel("locale-prefix"), Folder::new());
    let file = plugin.at("baseline.toml");
    check(
        0,
        &[
            plugin.path(),
            "--only",
            "locale-stays-out/secret",
            "--write-baseline",
            &file,
        ],
    );
    run(&[
        "fuzz",
        plugin.path(),
        "--seed",
        "1",
        "--runs",
        "8",
        "--baseline",
        &file,
        "--out",
        out.path(),
    ])
    .code(1);
    assert!(out.files().contains(&"fuzz-rlm.locale-through.toml".into()));
}
