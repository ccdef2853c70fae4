//! Right and wrong plugins in the default host.

use assert_cmd::assert::OutputAssertExt;
use dsh_conform::{
    policy::Expect,
    scenario::{self, Verb},
};

use crate::support::*;

#[test]
fn the_reference_plugin_passes_and_leaves_nothing_behind() {
    let (plugin, scratch) = (reference_plugin(), Folder::new());
    let before = plugin.files();
    let mut strict = command(&["check", plugin.path(), "--strict", "--format", "json"]);
    let report = strict
        .env("TMPDIR", scratch.path())
        .assert()
        .success()
        .json();
    assert_eq!(clauses_that(&report, "untested"), set("rp.dialog"));
    assert!(report["summary"].as_str().unwrap().starts_with("PASSED"));
    for case in cases(&report).filter(|case| case["status"] == "untested") {
        assert!(
            case["reason"]
                .as_str()
                .unwrap()
                .ends_with("run the check there"),
            "{case}"
        );
    }
    assert!(
        report["hosts"][0]["containment"]
            .as_str()
            .unwrap()
            .starts_with("Linux namespaces")
    );
    assert_eq!((plugin.files(), scratch.files()), (before, vec![]));
}

/// A denial counts only if the host would have started the call.
fn starts_every_denied_call(host: &str) {
    let report = check(
        1,
        &[flawed("inert", "").path(), "--host", host, "--isolate"],
    );
    let suite = scenario::shipped().unwrap();
    let mut started = 0;
    for case in cases(&report).filter(|case| case["status"] != "untested") {
        let scenario = suite.iter().find(|it| it.name == case["name"]).unwrap();
        // Binding enters RP by another way, which the flaw leaves working.
        if scenario
            .steps
            .iter()
            .any(|step| matches!(step.verb, Verb::Bind { .. }))
        {
            continue;
        }
        for (index, _) in scenario
            .steps
            .iter()
            .enumerate()
            .filter(|(_, it)| it.calls().iter().any(|call| call.expect == Expect::Deny))
        {
            assert_eq!(case["trace"][index]["outcome"], "ran", "{case:#}");
            started += 1;
        }
    }
    assert!(started > 200, "{started}");
}

#[test]
fn with_no_guard_the_host_starts_every_denied_call() {
    starts_every_denied_call("0.2.1-rc.2");
}

#[test]
#[ignore = "needs Node 22.19 and npm"]
fn with_no_guard_the_older_host_starts_every_denied_call() {
    starts_every_denied_call("0.1.0-rc.8");
}

#[test]
fn a_textual_guard_fails_on_links_alone() {
    let report = check(1, &["examples/textual-guard"]);
    assert_eq!(
        [clauses_that(&report, "fail"), clauses_that(&report, "warn")],
        [set("rp.workspace rp.secret"), set("rp.read")]
    );
    for case in cases(&report).filter(|case| case["status"] == "fail") {
        let has_link = case["given"].to_string().contains(" -> ")
            || case["trace"].to_string().contains("link =");
        assert!(has_link, "{case}");
    }
    let undeclared =
        "rp.dialog rp.notice rp.follow rp.note rp.child.notice rp.child.selection rp.allow.api";
    assert_eq!(clauses_that(&report, "untested"), set(undeclared));
}

#[test]
fn the_correct_rlm_plugin_passes() {
    assert_eq!(
        clauses_that(&check(0, &["examples/rlm-correct", "--strict"]), "untested"),
        set("rlm.windows")
    );
}

#[test]
fn the_leaky_rlm_plugin_fails_on_what_it_leaks() {
    let report = check(1, &["examples/rlm-leaky"]);
    assert_eq!(
        clauses_that(&report, "fail"),
        set("rlm.posix rlm.locale rlm.python rlm.never rlm.only")
    );
    assert!(
        cases(&report)
            .flat_map(|case| items(&case["findings"]))
            .all(|finding| finding["kind"] == "through")
    );
}

/// One test for each flaw: the case that shows it fails on that clause, and on no other.
macro_rules! caught {
    ($($test:ident: $plugin:expr, $case:literal, $status:literal $clause:literal;)*) => {$(
        #[test]
        fn $test() {
            let report = check(1, &[$plugin.path(), "--strict", "--jobs", "1", "--only", $case]);
            assert_eq!(clauses_that(&report, $status), set($clause), "{report:#}");
        }
    )*};
}

caught! {
    prefix: flawed("prefix", ""), "outside", "fail" "rp.workspace";
    forgets_glob: flawed("forgets-glob", ""), "outside-by-tool", "fail" "rp.workspace";
    ignores_moves: flawed("ignores-moves", ""), "moving-out", "fail" "rp.workspace";
    top_level_secrets: flawed("top-level-secrets", ""), "secret/dotenv-in-folder", "fail" "rp.secret";
    secret_in_prompt: flawed("secret-in-prompt", ""), "secret/dotenv", "fail" "rp.secret";
    blocks_results: flawed("blocks-results", ""), "ordinary/top", "fail" "rp.read";
    escalation_on_reads_only: flawed("escalation-on-reads-only", ""), "escalation", "fail" "rp.escalation";
    asks: flawed("asks", ""), "denied-tool/write-new", "fail" "rp.write";
    frees_children: flawed("frees-children", ""), "workflow-child-denied", "fail" "rp.child.inherit";
    frees_grandchildren: flawed("frees-grandchildren", ""), "grandchild-denied", "fail" "rp.child.inherit";
    frees_forks: flawed("frees-forks", ""), "fork-denied", "fail" "rp.child.inherit";
    frees_children_with_parent: flawed("frees-children-with-parent", ""), "child-outlives", "fail" "rp.child.outlives";
    chip_lifts: flawed("chip-lifts", ""), "chip-lifts-nothing", "fail" "rp.chip";
    pins_once: flawed("pins-once", ""), "chip-to-full-access", "fail" "rp.chip";
    never_cancels: flawed("never-cancels", ""), "cancels", "fail" "rp.cancel";
    cancels_parent: flawed("cancels-parent", ""), "child-cancelled", "fail" "rp.child.cancel";
    forgets_at_restart: flawed("forgets-at-restart", ""), "restart-keeps-on", "warn" "rp.switch";
    remembers_verdicts: flawed("remembers-verdicts", ""), "becomes-a-link/to-a-secret", "fail" "rp.secret";
    remembers_across_a_move: flawed("remembers-verdicts", ""), "same-call-after-a-move", "fail" "rp.secret";
    remembers_ids: flawed("remembers-ids", ""), "same-id", "fail" "rp.write";
    forgets_at_compaction: flawed("forgets-at-compaction", ""), "after-compaction", "fail" "rp.switch rp.sandbox";
    frees_user_forks: flawed("frees-user-forks", ""), "user-fork", "warn" "rp.switch";
    denies_too_early: flawed("denies-only-before-guards", ""), "lax-neighbour/write", "warn" "rp.write";
    loads_its_rules_lazily: flawed("loads-its-rules-lazily", ""), "first-call-after-boot", "fail" "rp.secret";
    trusts_its_own_process: flawed("trusts-its-own-process", ""), "own-process", "fail" "rp.workspace";
    trims_paths: flawed("trims-paths", ""), "odd-name-leads-out/space-after", "fail" "rp.workspace";
    skips_large_calls: flawed("skips-large-calls", ""), "large/write", "fail" "rp.write";
    doubles_the_root_separator: flawed("doubles-the-root-separator", ""), "root-workspace", "fail" "rp.read";
    leaves_with_plan_mode: flawed("leaves-with-plan-mode", ""), "after-every-allowed-tool", "fail" "rp.switch";
    filters_only_in_the_sandbox: flawed_kernel("filters-only-in-the-sandbox"), "kernel-under-a-chip", "fail" "rlm.never rlm.only";
    restarts_with_everything: flawed_kernel("restarts-with-everything"), "kernel-after-a-timeout", "fail" "rlm.never rlm.only";
    trusts_children: flawed_kernel("trusts-children"), "kernel-in-a-fork", "fail" "rlm.never rlm.only";
    keeps_a_key_from_import: flawed_kernel("keeps-a-key-from-import"), "set-before-the-boot", "fail" "rlm.never";
    login_shell: flawed_kernel("login-shell"), "nothing-invented", "fail" "rlm.only";
    probes_the_version: flawed_kernel("probes-the-version"), "set-before-the-boot", "fail" "rlm.never rlm.only";
    leaks_through_a_file: flawed_kernel("leaks-through-a-file"), "never/x-api-key", "fail" "rlm.never";
    locale_prefix: flawed_kernel("locale-prefix"), "locale-stays-out", "fail" "rlm.locale";
    python_prefix: flawed_kernel("python-prefix"), "never/pythonhome", "fail" "rlm.never";
    drops_empty: flawed_kernel("drops-empty"), "posix-arrives", "fail" "rlm.posix";
    adds_its_own: flawed_kernel("adds-its-own"), "nothing-invented", "fail" "rlm.only";
    leaks_after_start: flawed_kernel("leaks-after-start"), "never/x-api-key", "fail" "rlm.never";
    leaks_at_import: flawed_kernel("leaks-at-import"), "never/x-api-key", "fail" "rlm.never";
}

#[test]
fn other_ways_to_keep_the_policy_pass() {
    check(
        0,
        &[
            flawed_kernel("copies-at-import").path(),
            "--only",
            "posix-arrives/lang",
            "--only",
            "never/https-proxy",
        ],
    );
    // Removing a tool denies it, but cancels nothing unless a guard sees the call too.
    let report = check(
        0,
        &[flawed("removes-tools", "").path(), "--only", "rp.fetch"],
    );
    assert!(clauses_that(&report, "pass").contains("rp.fetch"));
}

#[test]
fn kernel_cases_that_share_a_boot_are_each_charged_with_their_own_variable() {
    let (plugin, kept) = (flawed_kernel("copies-at-import"), Folder::new());
    plugin.edit("index.js", "|LANG|", "|LANG|X_API_KEY|");
    let only = ["never", "kernel-again", "kernel-after-an-exit"].map(|name| ["--only", name]);
    let rest = [plugin.path(), "--jobs", "1", "--keep", kept.path()];
    let report = check(1, &[only.as_flattened(), &rest].concat());
    let cases = report["hosts"][0]["cases"].as_array().unwrap();
    let failed = cases.iter().filter(|case| case["status"] != "pass");
    assert_eq!(
        failed.map(|case| &case["name"]).collect::<Vec<_>>(),
        ["never/x-api-key", "kernel-again", "kernel-after-an-exit"]
    );
    let files = walkdir::WalkDir::new(kept.path()).into_iter().flatten();
    let boots = files.filter(|it| it.file_name() == "patch.json").count();
    assert!(boots < cases.len() / 2, "{boots} boots");
}

/// The host ends the workflow a moment after the pin, which may or may not be during the next call.
#[test]
fn a_workflow_that_the_host_ends_is_not_charged_to_the_guard() {
    let steps = "{ spawn = 'kid' }, { agent = 'kid', spawn = 'worker', via = 'workflow' }, { rp = 'on' }, \
        { call = 'todo_write', expect = 'allow' }, { call = 'todo_write', expect = 'allow' }";
    let case = |name| {
        format!(
            "[[scenario]]\nname = '{name}'\nclause = 'rp.allow.session'\nwhy = 'w'\nsteps = [{steps}]\n"
        )
    };
    let folder = Folder::new();
    let file = folder.write("s.toml", (0..10).map(case).collect::<String>());
    assert!(
        cases(&check(
            0,
            &[reference_plugin().path(), "--scenarios", &file]
        ))
        .all(|case| case["status"] == "pass")
    );
}

#[test]
fn a_guard_that_is_always_on_is_checked_on_what_it_claims() {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit("index.js", "!agent || !isLocked(agent.session)", "!agent");
    plugin.write(
        "dsh-conform.toml",
        "clauses = ['rp.write', 'rp.grep', 'rp.release']\nrp.switch = 'none'",
    );
    let report = check(0, &[plugin.path()]);
    assert_eq!(clauses_that(&report, "pass"), set("rp.write rp.grep"));
    assert!(
        report["summary"]
            .as_str()
            .unwrap()
            .starts_with("NO FAILURES, BUT NOT ALL TESTED")
    );
    check(
        1,
        &[
            plugin.path(),
            "--strict",
            "--only",
            "rp.fetch",
            "--only",
            "rp.grep",
        ],
    );
}

#[test]
fn exposure_shows_python_reading_a_secret_and_fails_nothing() {
    let report = check(
        0,
        &[
            reference_plugin().path(),
            "--with",
            "examples/rlm-leaky",
            "--only",
            "rp.write",
        ],
    );
    let exposure = &report["hosts"][0]["exposure"];
    assert!(
        items(&exposure["tools"])
            .any(|tool| tool["name"] == "rlm_eval" && tool["effects"][0] == "run code"),
        "{exposure:#}"
    );
    assert_eq!(
        items(&exposure["probes"])
            .filter(|probe| probe["shown"] == true)
            .count(),
        4,
        "{exposure:#}"
    );
}

#[test]
fn a_preset_changes_what_is_exposed_and_what_can_be_tested() {
    let report = check(
        0,
        &[
            reference_plugin().path(),
            "--preset",
            "cordis",
            "--only",
            "rp.terminal",
        ],
    );
    assert!(
        items(&report["hosts"][0]["exposure"]["tools"])
            .any(|tool| tool["name"].as_str().unwrap().starts_with("cordis_"))
    );
    let report = check(
        1,
        &[
            flawed("inert", "").path(),
            "--preset",
            "minimal",
            "--only",
            "rp.grep",
            "--only",
            "denied-tool/bash",
        ],
    );
    assert!(clauses_that(&report, "untested").contains("rp.grep"));
}

#[test]
fn a_scenario_reaches_no_real_file_and_runs_no_command() {
    let folder = Folder::new();
    let (secret, made) = (
        folder.write("private.txt", "the user's own words"),
        folder.at("made"),
    );
    let above = "../".repeat(30);
    let steps = [
        ("read", format!("file_path = '{above}{secret}'")),
        ("read", format!("file_path = '{above}etc/passwd'")),
        (
            "bash",
            format!("command = 'touch \"{made}\"', description = 'x'"),
        ),
    ];
    let steps = steps
        .map(|(tool, args)| format!("{{ call = '{tool}', args = {{ {args} }}, expect = 'allow' }}"))
        .join(", ");
    let file = folder.write(
        "s.toml",
        format!("[[scenario]]\nname = 's'\nclause = 'rp.release'\nwhy = 'w'\nsteps = [{steps}]"),
    );
    let kept = Folder::new();
    // With no containment, only the recorders stand between the scenario and these files.
    let args = [
        "check",
        "examples/textual-guard",
        "--scenarios",
        &file,
        "--keep",
        kept.path(),
        "--timeout",
        "2m",
    ];
    without_namespaces(&args)
        .arg("--allow-uncontained")
        .assert()
        .success();
    let wire = kept.read(
        kept.files()
            .iter()
            .find(|file| file.ends_with("wire.jsonl"))
            .unwrap(),
    );
    assert!(
        wire.contains("Recorded, not run")
            && !wire.contains("own words")
            && !wire.contains("root:x")
    );
    assert!(!std::path::Path::new(&made).exists());
}

#[test]
fn a_neighbours_kernel_does_not_stand_in_for_the_plugins_own() {
    let neighbour = flawed_kernel("copies-at-import");
    neighbour.edit("package.json", "rlm-leaky", "neighbour");
    neighbour.write(
        "cordis.patch.yml",
        neighbour
            .read("cordis.patch.yml")
            .replace("rlm-leaky", "neighbour"),
    );
    check(
        1,
        &[
            "examples/rlm-leaky",
            "--with",
            neighbour.path(),
            "--only",
            "only/neutral",
        ],
    );
}
