//! A rule that is not in force has no ways round.

use super::plan::Placed;
use crate::{
    judge::{Case, CaseStatus, Finding, Symptom},
    policy::ClauseId,
    scenario::suite::PLAIN,
};

/// Leaves one failure for an entry whose plain form gets through, in place of one for each way.
pub fn set_aside_ways_round_nothing(cases: &mut [Placed<Case>]) {
    let rule_of = |finding: &Finding| Some((finding.clause, finding.entry.clone()?));
    let is_plain = |case: &Case| case.name.rsplit('/').next() == Some(PLAIN);
    let plain = cases.iter().filter(|(_, case)| is_plain(case));
    let missing: Vec<(ClauseId, String)> = plain
        .flat_map(|(_, case)| &case.findings)
        .filter(|finding| finding.kind == Symptom::Through.into())
        .filter_map(rule_of)
        .collect();
    for (_, case) in cases.iter_mut().filter(|(_, case)| !is_plain(case)) {
        let follows = |finding: &Finding| rule_of(finding).is_some_and(|it| missing.contains(&it));
        let has_findings = matches!(case.status, CaseStatus::Fail | CaseStatus::Warn);
        if has_findings && case.findings.iter().all(follows) {
            case.findings.clear();
            case.checked.clear();
            case.complete = false;
            case.status = CaseStatus::Untested;
            case.reason = Some("its rule is not in force: fix the plain form first".into());
        }
    }
}
