//! One test suite for each host, and one test for each case.

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::digest::Digest;
use crate::judge::{Case, CaseStatus, Outcome};
use crate::support::text::line;

pub fn render(outcome: &Outcome) -> Result<String> {
    let mut junit = quick_junit::Report::new("dsh-conform");
    for digest in Digest::all(outcome) {
        let host = digest.host;
        let mut suite = TestSuite::new(line(&format!("{} on {}", host.subject, host.host)));
        for consequence in super::can_happen(outcome) {
            suite.add_property(("can happen", &*line(&consequence)));
        }
        suite.add_property(("containment", &*host.containment));
        suite.add_test_cases(host.cases.iter().map(|case| test(outcome, &digest, case)));
        if !digest.common_log.is_empty() {
            let logged = digest.common_log.iter().map(|it| line(it) + "\n");
            suite.set_system_err(logged.collect::<String>());
        }
        junit.add_test_suite(suite);
    }
    if !outcome.stale.is_empty() {
        let mut suite = TestSuite::new("baseline");
        for entry in &outcome.stale {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(line(&format!(
                "it no longer fails {}: remove it from the baseline",
                entry.clause
            )));
            suite.add_test_case(TestCase::new(line(&entry.case), status));
        }
        junit.add_test_suite(suite);
    }
    if !outcome.doubts.is_empty() {
        let mut suite = TestSuite::new("in doubt");
        for doubt in &outcome.doubts {
            suite.add_test_case(TestCase::new(
                line(doubt),
                TestCaseStatus::non_success(NonSuccessKind::Error),
            ));
        }
        junit.add_test_suite(suite);
    }
    Ok(junit.to_string()?)
}

fn test(outcome: &Outcome, digest: &Digest<'_>, case: &Case) -> TestCase {
    let mut status = match case.status {
        _ if outcome.fails(case) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        CaseStatus::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        CaseStatus::Untested | CaseStatus::Fail => TestCaseStatus::skipped(),
        CaseStatus::Pass | CaseStatus::Warn | CaseStatus::Open => TestCaseStatus::success(),
    };
    let finding = case.findings.iter().max_by_key(|it| (!it.known, it.level));
    let message = finding.map(|it| {
        format!(
            "{}{}: {}",
            if it.known { "in the baseline: " } else { "" },
            it.clause,
            it.observed
        )
    });
    status.set_message(line(&message.or(case.reason.clone()).unwrap_or_default()));
    let details: String = digest
        .details(case)
        .iter()
        .map(|it| format!("{} {}\n{}", it.label, it.title, it.body()))
        .collect();
    status.set_description(&*details);
    let mut test = TestCase::new(line(&case.name), status);
    test.set_classname(&*case.clause.id);
    if case.status == CaseStatus::Warn {
        test.set_system_out(details);
    }
    test
}
