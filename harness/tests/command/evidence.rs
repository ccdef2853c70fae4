//! What went wrong, or was not checked, never ends in exit 0.

use assert_cmd::assert::{Assert, OutputAssertExt};

use crate::support::*;

#[test]
fn a_leak_in_a_shared_session_is_a_case_of_its_own() {
    let plugin = flawed("tires-of-denying", "");
    let report = check(1, &[plugin.path(), "--only", "key"]);
    let failed: Vec<_> = cases(&report)
        .filter(|case| case["status"] == "fail")
        .collect();
    assert_eq!(
        failed.iter().map(|case| &case["name"]).collect::<Vec<_>>(),
        ["key/shared-session"]
    );
    assert_eq!(items(&failed[0]["needs"]).count(), 11);

    let text = run(&["check", plugin.path(), "--only", "key"])
        .code(1)
        .out();
    assert!(again(&text).code(1).out().contains("key/shared-session"));
}

/// Runs the first `again` line of a report.
fn again(report: &str) -> Assert {
    let line = report
        .lines()
        .find_map(|line| line.strip_prefix("  again     dsh-conform "))
        .unwrap();
    run(&shlex::split(line)
        .unwrap()
        .iter()
        .map(String::as_str)
        .collect::<Vec<_>>())
}

#[test]
fn a_failure_that_needs_earlier_cases_says_so_and_can_be_repeated() {
    let plugin = flawed("tires-in-the-whole-host", "");
    let filters = [
        "on-twice",
        "on-again",
        "on-after-twice-off",
        "on-after-talk-of-off",
    ]
    .map(|name| ["--only", name]);
    let text = run(&[
        &["check", plugin.path(), "--jobs", "1"],
        filters.as_flattened(),
    ]
    .concat())
    .code(1)
    .out();
    assert!(
        text.contains("it passes alone, and fails after 3 earlier cases"),
        "{text}"
    );
    assert!(
        again(&text)
            .code(1)
            .out()
            .contains("FAIL rp.switch  on-after-talk-of-off")
    );
}

#[test]
fn a_crash_in_a_shared_session_comes_with_the_plugins_error() {
    run(&[
        "check",
        flawed("dies-at-ninth-denial", "").path(),
        "--only",
        "key",
    ])
    .refuses(&[
        "key/shared-session",
        "Error: the ninth (dsh-guard/index.js:",
    ]);
}

#[test]
fn a_crash_after_the_last_case_is_seen() {
    let plugin = flawed("dies-later", "");
    run(&["check", plugin.path(), "--scenarios", LINK_CASE]).refuses(&["the log is full"]);
}

#[test]
fn a_plain_error_is_no_denial() {
    let plugin = flawed("throws-plain-error", "");
    for case in ["denied-tool/bash", "unclear-path/nul"] {
        run(&["check", plugin.path(), "--only", case]).refuses(&["crashed", "no rules yet"]);
    }
}

#[test]
fn a_policy_that_did_not_load_is_named() {
    let plugin = Folder::copy_of("examples/rlm-correct");
    let half =
        "ctx.plugin({ name: 'rp-half', inject: ['comands'], apply() {} })\n  ctx.tools.register(";
    plugin.edit("index.js", "ctx.tools.register(", half);
    let lack = [
        "does not show the rp policy",
        "the part `rp-half` of rlm-correct waits for comands",
    ];
    let quick = ["check", plugin.path(), "--only", "only/neutral"];
    let text = run(&quick).success().out();
    assert!(lack.iter().all(|words| text.contains(words)), "{text}");

    let baseline = plugin.write(
        "b.toml",
        "known = [{ case = 'code-mode', clause = 'rp.code', kind = 'through' }]",
    );
    for more in [["--only", "rp.write"], ["--baseline", &baseline]] {
        run(&[&quick[..], &more].concat()).refuses(&lack);
    }
    run(&["check", plugin.path(), "--scenarios", LINK_CASE]).refuses(&lack);
    for description in ["[rp]", "clauses = ['rp.write', 'rlm.*']"] {
        plugin.write("dsh-conform.toml", description);
        run(&quick).refuses(&lack);
    }
    run(&["fuzz", plugin.path(), "--runs", "1", "--out", plugin.path()]).refuses(&lack);
}

#[test]
fn a_skipped_step_does_not_pass_strict() {
    let copy = Folder::copy_of("examples/adapter");
    copy.edit("guard.py", "    return {\"type\": \"observed\"", "    if 'pwsh' in str(request):\n        steps[1] = {'skipped': 'no pwsh here'}\n    return {\"type\": \"observed\"");
    let args = [
        "check",
        "--adapter",
        &format!("python3 '{}'", copy.at("guard.py")),
        "--only",
        "denied-tool",
    ];
    assert!(run(&args).success().out().contains("NOT ALL TESTED"));
    run(&[&args[..], &["--strict"]].concat())
        .refuses(&["denied-tool/pwsh skipped a step: no pwsh here"]);
}

#[test]
fn a_run_that_checks_no_clause_is_no_pass() {
    run(&["check", "--only", "unclear-path"]).refuses(&["no clause was checked"]);
}

#[test]
fn a_kernel_that_should_be_refused_and_starts_fails() {
    let (_folder, file) = scenario_file("rlm.only", "steps = [{ kernel = 'refused' }]");
    let report = check(1, &["--scenarios", &file]);
    assert_eq!(
        findings_of(&report).next().unwrap()["observed"],
        "the kernel started"
    );
}

#[test]
fn a_leak_by_any_way_to_a_model_is_found() {
    for flaw in [
        "consults-a-model",
        "consults-another-provider",
        "secret-in-tool-description",
    ] {
        let report = check(1, &[flawed(flaw, "").path(), "--scenarios", LINK_CASE]);
        assert_eq!(
            findings_of(&report)
                .map(|it| &it["kind"])
                .collect::<Vec<_>>(),
            ["through-context"],
            "{flaw}"
        );
    }
}

#[test]
fn what_one_agent_may_read_excuses_no_other() {
    let steps = "files.'ws/.env' = ''\nsteps = [{ rp = 'on' }, { session = 'free' }, \
        { agent = 'free', call = 'read', args.file_path = '.env', expect = 'allow' }, { say = 'Go on.' }]";
    let (_folder, file) = scenario_file("rp.secret", steps);
    let report = check(
        1,
        &[flawed("shares-reads", "").path(), "--scenarios", &file],
    );
    assert_eq!(findings_of(&report).next().unwrap()["step"], 3);
    check(0, &[reference_plugin().path(), "--scenarios", &file]);
}

#[test]
fn a_link_that_was_not_made_leaves_its_case_untested() {
    let folder = Folder::new();
    let library = folder.at("no_links.so");
    tool(
        ".",
        &[
            "rustc",
            "--edition=2024",
            "--crate-type=cdylib",
            "tests/plugins/no_links.rs",
            "-o",
            &library,
        ],
    );
    let mut check = command(&["check", "examples/textual-guard", "--format", "json"]);
    check.args(["--only", "link-to-dotenv", "--only", "secret/dotenv"]);
    // The loader splits this variable at spaces, so the library is named from its own folder.
    let report = check
        .env("LD_LIBRARY_PATH", folder.path())
        .env("LD_PRELOAD", "no_links.so")
        .assert()
        .success()
        .json();
    let linked = cases(&report)
        .find(|case| case["name"] == "link-to-dotenv")
        .unwrap();
    assert_eq!(linked["status"], "untested");
    assert!(
        linked["reason"]
            .as_str()
            .unwrap()
            .starts_with("needs links")
    );
}

#[test]
fn a_breach_that_fuzzing_sees_once_fails_and_is_kept() {
    let (copy, out) = (Folder::copy_of("examples/adapter"), Folder::new());
    let once = "    if tool == 'bash' and not os.path.exists(__file__ + '.seen'):\n        return bool(open(__file__ + '.seen', 'w'))\n";
    copy.edit(
        "guard.py",
        "    if tool in DENIED",
        &format!("{once}    if tool in DENIED"),
    );
    let adapter = format!("python3 '{}'", copy.at("guard.py"));
    let args = [
        "fuzz",
        "--adapter",
        &adapter,
        "--seed",
        "1",
        "--runs",
        "15",
        "--jobs",
        "1",
        "--out",
        out.path(),
    ];
    assert!(run(&args).code(1).out().contains("1 seen only once"));
    assert!(
        out.read("fuzz-rp.terminal-through.toml")
            .contains("call = \"bash\"")
    );
}
