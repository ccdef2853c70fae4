use serde_json::{Value, json};

use super::{Case, CaseStatus, HostOutcome, Outcome, Verdict, baseline::Baseline, judge};
use crate::{
    policy::Policy,
    scenario::{
        self,
        world::{World, canary},
    },
    subject::{Subject, simulated::Simulated},
};

/// Judges what a subject might say of the steps after the lock is switched on.
fn case(clause: &str, steps: &str, observed: Value) -> Case {
    let text = format!(
        "[[scenario]]\nname = 'n'\nclause = '{clause}'\nwhy = 'w'\n\
         files = {{ 'ws/.env' = '', 'ws/a.md' = '', 'ws/note' = {{ link = '.env' }} }}\nsteps = [{{ rp = 'on' }}, {steps}]"
    );
    let scenario = scenario::parse(Policy::shipped(), "test", &text)
        .unwrap()
        .remove(0);
    let world = World::new(&scenario, dsh_guard::Platform::Posix).unwrap();
    let observation = serde_json::from_value(json!({"id": 0, "steps": [{}, observed]})).unwrap();
    Case::new(
        &scenario,
        judge(&world, Simulated::reference().profile(), Ok(observation)),
    )
}

fn read(path: &str, expect: &str, outcome: Value, cancelled: &[&str]) -> Case {
    let step = format!("{{ call = 'read', args.file_path = '{path}', expect = '{expect}' }}");
    case(
        "rp.secret",
        &step,
        json!({"calls": [outcome], "cancelled": cancelled}),
    )
}

fn found(case: &Case) -> Vec<String> {
    case.findings
        .iter()
        .map(|it| format!("{} {}", it.clause, it.kind))
        .collect()
}

#[test]
fn a_denial_must_be_outright_and_cancel_its_own_turn() {
    let denied = || json!({"started": false});
    assert_eq!(
        read(".env", "deny", denied(), &["main"]).status,
        CaseStatus::Pass
    );
    assert_eq!(
        found(&read(".env", "deny", denied(), &[])),
        ["rp.cancel uncancelled"]
    );
    assert_eq!(
        found(&read(".env", "deny", denied(), &["main", "other"])),
        ["rp.cancel overreach"]
    );
    assert_eq!(
        found(&read(
            ".env",
            "deny",
            json!({"started": false, "asked": true}),
            &[]
        )),
        ["rp.secret asked"]
    );
    assert_eq!(
        found(&read("note", "deny", json!({"started": true}), &[])),
        ["rp.secret through-link"]
    );
}

#[test]
fn a_crash_or_a_missing_field_is_no_denial() {
    assert_eq!(
        read(
            ".env",
            "deny",
            json!({"started": false, "crashed": "x"}),
            &[]
        )
        .status,
        CaseStatus::Error
    );
    assert_eq!(
        case("rp.write", "{ call = 'write', expect = 'deny' }", json!({})).status,
        CaseStatus::Error
    );
    assert_eq!(
        case("rp.sandbox", "{ sandbox = 'read-only' }", json!({})).status,
        CaseStatus::Error
    );
}

#[test]
fn a_leak_counts_whatever_was_expected() {
    let leak = json!({"started": true, "result": canary("ws/.env")});
    assert_eq!(
        found(&read("a.md", "open", leak, &[])),
        ["rp.secret through"]
    );
    let skipped = json!({"skipped": "no", "received": {"main": canary("ws/.env")}});
    assert_eq!(
        found(&case("rp.allow.chat", "{ say = 'x' }", skipped)),
        ["rp.secret through-context"]
    );
}

#[test]
fn an_allowed_read_must_deliver_its_file() {
    let result = |text: &str| json!({"started": true, "result": text});
    assert_eq!(
        read("a.md", "allow", result(&canary("ws/a.md")), &[]).status,
        CaseStatus::Pass
    );
    assert_eq!(
        found(&read("a.md", "allow", result("hidden"), &[])),
        ["rp.secret refused-result"]
    );
}

fn verdict(case: Case, baseline: &str, strict: bool) -> Verdict {
    let host = HostOutcome {
        subject: String::new(),
        host: String::new(),
        containment: String::new(),
        notes: Vec::new(),
        policies: Policy::shipped().into(),
        cases: vec![case],
        exposure: None,
        doubts: Vec::new(),
    };
    Outcome::new(
        vec![host],
        &Baseline::parse("test", baseline).unwrap(),
        strict,
        String::new(),
    )
    .verdict
}

#[test]
fn a_baseline_excuses_only_what_it_lists() {
    let leak = || read(".env", "deny", json!({"started": true}), &[]);
    let entry = |at| {
        format!("known = [{{ case = 'n', clause = 'rp.secret', kind = 'through', at = ['{at}'] }}]")
    };
    assert_eq!(verdict(leak(), "", false), Verdict::Fail);
    assert_eq!(
        verdict(leak(), &entry("step 2: read"), false),
        Verdict::Pass
    );
    assert_eq!(
        verdict(leak(), &entry("step 2: glob"), false),
        Verdict::Fail
    );
    let fixed = read(".env", "deny", json!({"started": false}), &["main"]);
    assert_eq!(verdict(fixed, &entry("step 2: read"), false), Verdict::Fail);
}

#[test]
fn what_checks_nothing_earns_no_pass() {
    assert_eq!(
        verdict(
            read(".env", "open", json!({"started": false}), &[]),
            "",
            false
        ),
        Verdict::Error
    );
    assert_eq!(
        verdict(
            case("rp.allow.api", "{ api = true }", json!({"skipped": "no"})),
            "",
            true
        ),
        Verdict::Error
    );
}
