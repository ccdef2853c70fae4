//! Policies of the user's own: the reference guard passes their suites, and wrong guards do not.
#![allow(clippy::unwrap_used, reason = "helpers of tests may panic too")]

#[cfg(target_os = "linux")]
mod proofs;
mod wrong;

use std::sync::Arc;

use dsh_conform::{
    jobs::{check::Runner, fuzz::campaign::Campaign},
    judge::{Case, CaseStatus, baseline::Baseline},
    policy::{Level, Policy},
    scenario::{self, generate::Dictionary, suite::Suite},
    subject::{Subject, simulated::Simulated},
};
use proptest::{
    prelude::*,
    sample::subsequence,
    test_runner::{Config, RngSeed},
};

const EXAMPLE: &str = include_str!("../../../examples/policy.toml");

fn policy(text: &str) -> Arc<Policy> {
    Policy::parse("policy.toml", text).unwrap()
}

fn check(subject: &mut dyn Subject, policy: &Arc<Policy>) -> Vec<Case> {
    let mut runner = Runner::new(subject);
    let suite = Suite::of(policy).unwrap();
    suite.cases.iter().map(|case| runner.one(case)).collect()
}

/// The kinds of finding that fuzzing shows, each as `clause kind`.
fn fuzz(subject: Simulated, policy: &Arc<Policy>, runs: u64) -> Vec<String> {
    let campaign = Campaign {
        seed: 1,
        runs: Some(runs),
        time: None,
        policies: std::slice::from_ref(policy),
        baseline: &Baseline::default(),
        dictionary: &Dictionary::default(),
    };
    let mut found = Vec::new();
    let tally = campaign.run(&mut [Box::new(subject)], |example| {
        found.push(format!(
            "{} {}",
            example.finding.clause, example.finding.kind
        ));
        Ok(())
    });
    assert_eq!(tally.unwrap().errors, [""; 0]);
    found
}

#[test]
fn the_reference_passes_every_case_of_the_example() {
    let policy = policy(EXAMPLE);
    let cases = check(&mut Simulated::enforcing(&policy), &policy);
    assert!(cases.len() > 200);
    for case in cases {
        assert_eq!(case.status, CaseStatus::Pass, "{case:?}");
    }
    assert_eq!(fuzz(Simulated::enforcing(&policy), &policy, 40), [""; 0]);
}

#[test]
fn a_generated_case_reads_the_same_from_a_file() {
    let policy = policy(EXAMPLE);
    for case in Suite::of(&policy).unwrap().cases {
        let file = case.to_toml().unwrap();
        let read = scenario::parse(std::slice::from_ref(&policy), "case", &file);
        assert_eq!(read.unwrap(), [case], "{file}");
    }
}

#[test]
fn an_entry_that_another_cancels_is_not_taken_as_checked() {
    let policy = policy("deny.read = ['*.md', '.env']\nallow.read = ['*.md']");
    assert_eq!(
        Suite::of(&policy).unwrap().unreached,
        ["deny.read `*.md`", "allow.read `*.md`"]
    );
}

fn some_of(key: &'static str, entries: &'static [&'static str]) -> impl Strategy<Value = String> {
    subsequence(entries, 0..=2).prop_map(move |chosen| format!("{key} = {chosen:?}\n"))
}

fn any_policy() -> impl Strategy<Value = String> {
    const TOOLS: &[&str] = &[
        "bash", "read", "write", "edit", "grep", "web_*", "mcp__*", "subagent", "*",
    ];
    const PATHS: &[&str] = &[
        ".env",
        ".env.*",
        "*.pem",
        "*.md",
        "secrets/**",
        "secrets/",
        "secrets/*.md",
        "/a/**/b.txt",
        "key?.[ab]",
        "~/.ssh/**",
        "my notes/*",
        "文档/**",
        "/**",
    ];
    const COMMANDS: &[&str] = &[
        "git",
        "git push",
        "git push --force",
        "git status",
        "rm -rf build",
        "npm publish",
        "echo 'a b'",
        "./deploy.sh now",
    ];
    const HOSTS: &[&str] = &[
        "*",
        "*.example",
        "docs.example",
        "a.docs.example",
        "192.0.2.7",
        "::1",
        "例子.test",
    ];
    const SECRETS: &[&str] = &[
        "github-token",
        "private-key",
        "aws-access-key",
        "api-key",
        "slack-token",
        "npm-token",
        "google-api-key",
        "jwt",
    ];
    let lists = [
        ("deny.tools", TOOLS),
        ("ask.tools", TOOLS),
        ("allow.tools", TOOLS),
        ("deny.read", PATHS),
        ("ask.read", PATHS),
        ("allow.read", PATHS),
        ("deny.write", PATHS),
        ("ask.write", PATHS),
        ("allow.write", PATHS),
        ("deny.commands", COMMANDS),
        ("ask.commands", COMMANDS),
        ("allow.commands", COMMANDS),
        ("deny.hosts", HOSTS),
        ("ask.hosts", HOSTS),
        ("allow.hosts", HOSTS),
        ("redact", SECRETS),
    ];
    let lines = lists.map(|(key, entries)| proptest::option::of(some_of(key, entries)));
    let switch = proptest::option::of(Just("switch = { on = '/x', off = '/x off' }\n".to_owned()));
    (Vec::from(lines), switch)
        .prop_map(|(lines, switch)| lines.into_iter().chain([switch]).flatten().collect())
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 60, ..Config::default() })]

    #[test]
    fn the_reference_passes_the_suite_of_any_policy(text in any_policy()) {
        prop_assume!(text.contains("[\""));
        let policy = policy(&text);
        for case in check(&mut Simulated::enforcing(&policy), &policy) {
            let fails = case.findings.iter().any(|it| it.level == Level::Must || it.kind.cause.is_some());
            let is_judged = case.complete || case.status == CaseStatus::Open;
            prop_assert!(!fails && is_judged, "{text}\n{case:?}");
        }
    }
}
