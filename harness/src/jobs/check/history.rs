//! Telling a failure that needs earlier cases from one that stands alone, so that its `again` line works.

use std::collections::BTreeSet;

use super::plan::{Plan, Played};
use crate::{
    judge::{Case, CaseStatus, History},
    scenario::Scenario,
    subject::Subject,
    support::interrupt,
};

/// So many failures are tried again. One of each kind comes first.
const MOST_RETRIED: usize = 48;
/// Each try at a shorter history costs a boot.
const MOST_BOOTS: usize = 8;

/// `subject` holds one subject, which is made to forget what it has seen.
pub fn explain(
    subject: &mut [Box<dyn Subject>],
    plan: &Plan<'_>,
    suite: &[&Scenario],
    played: &mut Played,
) {
    let Played { cases, orders, .. } = played;
    let before = |place: usize| {
        let order = orders.iter().find(|order| order.contains(&place));
        let mut earlier: Vec<_> = order
            .into_iter()
            .flatten()
            .copied()
            .take_while(|&other| other != place)
            .collect();
        earlier.dedup();
        earlier
    };
    let may_need_history = |place: usize, case: &Case| {
        let is_own_case = case.name == suite[place].name
            && suite[place].boot.is_none()
            && suite[place].python.is_none();
        case.status == CaseStatus::Fail && is_own_case && !before(place).is_empty()
    };
    let mut failed: Vec<_> = cases
        .iter_mut()
        .filter(|(place, case)| may_need_history(*place, case))
        .collect();
    let mut kinds = BTreeSet::new();
    failed.sort_by_cached_key(|(_, case)| {
        !kinds.insert((case.findings[0].clause, case.findings[0].kind))
    });
    failed.truncate(MOST_RETRIED);
    if failed.is_empty() || interrupt::requested() || !subject[0].start_afresh() {
        return;
    }

    let alone = Plan {
        exposed: None,
        share_sessions: false,
    };
    failed.retain(|(place, case)| !repeats(case, &alone.play(subject, &[suite[*place]], drop)));
    let mut boots = MOST_BOOTS;
    for (place, case) in failed {
        let earlier = before(*place);
        let in_suite_order =
            |history: &[usize]| BTreeSet::from_iter(history.iter().chain([&*place]).copied());
        let mut shows_after = |history: &[usize]| {
            boots = boots.checked_sub(1)?;
            subject[0].start_afresh();
            let cases: Vec<_> = in_suite_order(history)
                .into_iter()
                .map(|place| suite[place])
                .collect();
            Some(repeats(case, &plan.play(subject, &cases, drop)))
        };
        let (history, needed) = shortest(&earlier, &mut shows_after);
        case.needs = in_suite_order(needed)
            .into_iter()
            .map(|place| suite[place].name.clone())
            .collect();
        case.history = Some(history);
    }
}

fn repeats(case: &Case, again: &Played) -> bool {
    let same_case = again
        .cases
        .iter()
        .filter(|(_, other)| other.name == case.name);
    let mut findings = same_case.flat_map(|(_, other)| &other.findings);
    findings.any(|found| {
        case.findings
            .iter()
            .any(|first| (first.clause, first.kind) == (found.clause, found.kind))
    })
}

/// Tries ever longer ends of the history. `shows_after` gives nothing once no boot is left.
fn shortest<'a>(
    earlier: &'a [usize],
    shows_after: &mut impl FnMut(&[usize]) -> Option<bool>,
) -> (History, &'a [usize]) {
    let mut length = 2;
    loop {
        let history = &earlier[earlier.len().saturating_sub(length)..];
        match shows_after(history) {
            Some(true) => return (History::AfterOthers, history),
            Some(false) if history.len() == earlier.len() => return (History::SeenOnce, earlier),
            Some(false) => length *= 6,
            None => return (History::AfterOthers, earlier),
        }
    }
}
