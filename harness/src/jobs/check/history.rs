//! Telling a failure that needs earlier cases from one that stands alone, so that its `again` line works.

use std::collections::BTreeSet;

use super::plan::{Plan, Played};
use crate::{
    judge::{Case, CaseStatus, History, Kind},
    policy::ClauseId,
    scenario::Scenario,
    subject::Subject,
    support::interrupt,
};

/// So many failures are tried again. One of each kind comes first.
const MOST_RETRIED: usize = 48;
/// Each round of those tries costs a boot.
const MOST_ROUNDS: usize = 3;
/// So does each try at a shorter history.
const MOST_BOOTS: usize = 8;

struct Failure<'a> {
    place: usize,
    case: &'a mut Case,
    /// The places of the cases that its host ran before it.
    earlier: Vec<usize>,
}

/// `subject` holds one subject, which is made to forget what it has seen.
pub fn explain(
    subject: &mut [Box<dyn Subject>],
    plan: &Plan<'_>,
    suite: &[&Scenario],
    played: &mut Played,
) {
    let mut retried = failures(suite, played);
    let untried = retried.split_off(retried.len().min(MOST_RETRIED));
    let mut dependent = Vec::new();
    // The tries of a round share a host. Once one passes, the others may have failed because of it.
    let is_settled = (0..MOST_ROUNDS).any(|_| {
        let passing = take_passing(subject, suite, &mut retried);
        let is_last = passing.is_empty();
        dependent.extend(passing);
        is_last
    });

    let kinds: BTreeSet<_> = dependent.iter().map(Failure::kind).collect();
    let is_doubtful = |failure: &Failure<'_>| !is_settled || kinds.contains(&failure.kind());
    let unsettled = retried.into_iter().filter(|_| !is_settled);
    for failure in unsettled.chain(untried.into_iter().filter(is_doubtful)) {
        let length = failure.earlier.len();
        failure.record(suite, History::Untraced, length);
    }

    let mut boots = MOST_BOOTS;
    for failure in dependent {
        let (history, length) = shortest(failure.earlier.len(), |length| {
            boots = boots.checked_sub(1)?;
            subject[0].start_afresh();
            failure.shows_in(&plan.play(subject, &failure.after(suite, length), drop))
        });
        failure.record(suite, history, length);
    }
}

/// The failures that had other cases before them, one of each kind first.
fn failures<'a>(suite: &[&Scenario], played: &'a mut Played) -> Vec<Failure<'a>> {
    let mut failures = Vec::new();
    for (place, case) in &mut played.cases {
        let scenario = suite[*place];
        let has_own_host = scenario.boot.is_some() || scenario.python.is_some();
        if case.status != CaseStatus::Fail || case.name != scenario.name || has_own_host {
            continue;
        }
        let order = played.orders.iter().find(|order| order.contains(place));
        let order = order.into_iter().flatten().copied();
        let mut earlier: Vec<_> = order.take_while(|other| other != place).collect();
        earlier.dedup();
        if !earlier.is_empty() {
            failures.push(Failure {
                place: *place,
                case,
                earlier,
            });
        }
    }
    let mut kinds = BTreeSet::new();
    failures.sort_by_cached_key(|failure| !kinds.insert(failure.kind()));
    failures
}

/// Tries each again in one fresh host, and takes out those that pass there.
fn take_passing<'a>(
    subject: &mut [Box<dyn Subject>],
    suite: &[&Scenario],
    failures: &mut Vec<Failure<'a>>,
) -> Vec<Failure<'a>> {
    if failures.is_empty() || interrupt::requested() || !subject[0].start_afresh() {
        return Vec::new();
    }
    let alone = Plan {
        exposed: None,
        share_sessions: false,
    };
    let passes = |failure: &mut Failure<'_>| {
        failure.shows_in(&alone.play(subject, &[suite[failure.place]], drop)) == Some(false)
    };
    failures.extract_if(.., passes).collect()
}

impl Failure<'_> {
    fn kind(&self) -> (ClauseId, Kind) {
        (self.case.findings[0].clause, self.case.findings[0].kind)
    }

    /// The case and so many of those just before it, in the order of the suite.
    fn after<'s>(&self, suite: &[&'s Scenario], length: usize) -> Vec<&'s Scenario> {
        let latest = self.earlier.iter().rev().take(length);
        let places: BTreeSet<_> = latest.chain([&self.place]).collect();
        places.into_iter().map(|&place| suite[place]).collect()
    }

    /// Nothing, if the try broke down or was cut short.
    fn shows_in(&self, again: &Played) -> Option<bool> {
        let (_, case) = again
            .cases
            .iter()
            .find(|(_, it)| it.name == self.case.name)?;
        let repeats = case.findings.iter().any(|found| {
            let mut first = self.case.findings.iter();
            first.any(|it| (it.clause, it.kind) == (found.clause, found.kind))
        });
        (repeats || case.status != CaseStatus::Error).then_some(repeats)
    }

    fn record(self, suite: &[&Scenario], history: History, length: usize) {
        let cases = self.after(suite, length).into_iter();
        self.case.needs = cases.map(|case| case.name.clone()).collect();
        self.case.history = Some(history);
    }
}

/// Tries ever longer ends of a history of `whole` cases. `shows_after` gives nothing if it cannot tell.
fn shortest(whole: usize, mut shows_after: impl FnMut(usize) -> Option<bool>) -> (History, usize) {
    let mut length = whole.min(2);
    loop {
        match shows_after(length) {
            Some(true) => return (History::AfterOthers, length),
            Some(false) if length == whole => return (History::SeenOnce, whole),
            Some(false) => length = whole.min(length * 6),
            None => return (History::Untraced, whole),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_history_that_was_replayed_is_called_the_cause() {
        assert_eq!(
            shortest(100, |length| Some(length > 5)),
            (History::AfterOthers, 12)
        );
        assert_eq!(shortest(100, |_| Some(false)), (History::SeenOnce, 100));
        let runs_out = |length| (length < 5).then_some(false);
        assert_eq!(shortest(100, runs_out), (History::Untraced, 100));
    }
}
