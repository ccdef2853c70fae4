//! A report says what can happen, and has one block for each cause.

use crate::support::*;

fn blocks(report: &str) -> usize {
    let starts_one = |line: &&str| line.starts_with("FAIL ") || line.starts_with("WARN ");
    report.lines().filter(starts_one).count()
}

fn with_only<'a>(args: &[&'a str], filters: &[&'a str]) -> Vec<&'a str> {
    let filters = filters.iter().flat_map(|filter| ["--only", filter]);
    args.iter().copied().chain(filters).collect()
}

#[test]
fn every_format_opens_with_what_can_happen() {
    for format in ["text", "json", "junit", "markdown", "html"] {
        let args = ["check", "examples/textual-guard", "--format", format];
        let report = run(&with_only(&args, &["link-to-dotenv"])).code(1).out();
        let at = |words| report.find(words).expect(&report);
        assert!(at("The model can read .env through a link") < at("containment"));
    }
}

#[test]
fn links_are_one_mistake_and_again_repeats_all_of_it() {
    let filters = ["*link*", "secret-after-move"];
    let args = with_only(&["check", "examples/textual-guard"], &filters);
    let text = run(&[&args[..], &["--strict"]].concat()).code(1).out();
    assert_eq!(blocks(&text), 1, "{text}");

    let again = text
        .lines()
        .find_map(|it| it.strip_prefix("  again     dsh-conform check "));
    let again = shlex::split(again.unwrap()).unwrap();
    let again: Vec<_> = again.iter().map(String::as_str).collect();
    assert!(again.contains(&"--strict") && again.contains(&"--timeout"));
    let shown = |args| {
        let report = check(1, args);
        let names = items(&report["mistakes"][0]["cases"]).map(ToString::to_string);
        names.collect::<std::collections::BTreeSet<_>>()
    };
    assert!(shown(&again).is_superset(&shown(&args[1..])));
}

#[test]
fn a_forgotten_tool_is_not_blamed_on_the_lock() {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit("index.js", "'write', ", "");
    let filters = ["rp.write", "rp.chip", "rp.child.outlives", "on-twice"];
    let report = check(1, &with_only(&[plugin.path()], &filters));
    assert!(clauses_that(&report, "fail").len() > 2);
    assert_eq!(items(&report["mistakes"]).count(), 1);
    let texts: Vec<_> = items(&report["consequences"])
        .map(|it| &it["text"])
        .collect();
    assert_eq!(texts, ["The model can change files while RP is on"]);
}

#[test]
fn keys_read_worse_than_a_proxy() {
    let plugin = Folder::copy_of("examples/rlm-leaky");
    let worst = || check(1, &[plugin.path(), "--only", "rlm.never"])["consequences"][0].clone();
    plugin.edit("index.js", "KEY|TOKEN", "KEY|PASSWORD|_PWD|TOKEN");
    let settings = worst();
    plugin.edit("index.js", "KEY|PASSWORD|_PWD|TOKEN", "TOKEN");
    let keys = worst();
    assert!(
        keys["text"].as_str().unwrap().contains("your keys"),
        "{keys}"
    );
    assert!(
        keys["weight"].as_u64() > settings["weight"].as_u64(),
        "{settings}"
    );
}

#[test]
fn a_warning_of_every_case_is_shown_once_and_failures_come_first() {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit("index.js", "|crt|", "|");
    plugin.edit(
        "index.js",
        "      pin(session)",
        "pin(session); ctx.logger.warn('low on ink')",
    );
    let report = |format| {
        let args = ["check", plugin.path(), "--format", format];
        run(&with_only(&args, &["likely-key/crt", "link-to-dotenv"]))
            .code(1)
            .out()
    };
    let (text, page) = (report("text"), report("html"));
    assert_eq!((blocks(&text), text.matches("low on ink").count()), (2, 1));
    assert_eq!(page.matches("low on ink").count(), 1);
    let at = |status| page.find(&format!("data-status=\"{status}\"")).unwrap();
    assert!(at("fail") < at("warn"));
}

#[test]
fn only_a_whole_run_is_called_passed() {
    let whole = run(&["check"]).success().out();
    assert!(whole.contains("\nPASSED.") && whole.contains("Cannot be shown on this machine"));
    assert!(
        !run(&["check", "--only", "*"])
            .success()
            .out()
            .contains("PASSED")
    );
}

#[test]
fn a_clause_with_no_words_for_it_is_told_by_its_rule() {
    let steps = "steps = [{ rp = 'on' }, { call = 'skill', expect = 'deny' }]";
    let (_folder, file) = scenario_file("rp.allow.skill", steps);
    assert_eq!(
        check(1, &["--scenarios", &file])["consequences"][0]["text"],
        "The model can get past a rule: skill is allowed"
    );
}
