//! From a finding in a long generated case to a scenario that is worth keeping.

use super::shrink::shrink;
use crate::{
    jobs::check::Runner,
    judge::{Case, Finding, Judgement},
    policy::catalogue::Effect,
    scenario::{Scenario, Step, annotate},
    subject::Subject,
    support::interrupt,
};

/// A scenario, how the subject fared on it, and the finding that it is kept for.
pub struct Example {
    pub scenario: Scenario,
    pub case: Case,
    pub finding: Finding,
}

fn name_for(finding: &Finding) -> String {
    format!("fuzz-{}-{}", finding.clause, finding.kind)
}

/// A finding that does not show again, as a racy guard's may not, with all the steps that led to it.
pub fn as_seen(scenario: &Scenario, judgement: &Judgement, finding: &Finding) -> Example {
    let scenario = Scenario {
        name: name_for(finding),
        clause: finding.clause,
        why: "Seen once by fuzzing, and not when it was replayed: it may depend on timing or on earlier cases.".into(),
        steps: scenario.steps[..=finding.step].into(),
        ..scenario.clone()
    };
    let seen = Judgement {
        findings: vec![finding.clone()],
        outcomes: judgement.outcomes.clone(),
        ..Judgement::default()
    };
    Example {
        case: Case::new(&scenario, seen),
        scenario,
        finding: finding.clone(),
    }
}

/// The smallest scenario that shows this finding in real turns, if any does. It may lose the link
/// or the move that the finding seemed to need, and so turn out to be of a plainer kind, as long as
/// that is still `wanted`.
pub fn minimise(
    subject: &mut dyn Subject,
    scenario: &Scenario,
    finding: &Finding,
    wanted: impl Fn(&Finding) -> bool,
) -> Option<Example> {
    let (platform, capabilities) = (
        scenario.platforms[0],
        subject.profile().capabilities.clone(),
    );
    let is_same = |other: &&Finding| {
        let is_plain = other.kind == finding.kind.symptom.into();
        let is_alike = is_plain || finding.kinds().contains(&other.kind);
        is_alike && other.level == finding.level && other.clause == finding.clause && wanted(other)
    };
    let mut best = None;
    let mut fails = |candidate: &mut Scenario| {
        if interrupt::requested() {
            return false;
        }
        annotate(candidate, platform, &capabilities);
        let case = Runner::new(subject).one(candidate);
        let Some(same) = case.findings.iter().find(is_same).cloned() else {
            return false;
        };
        best = Some((case, same));
        true
    };
    let (history, last) = (
        &scenario.steps[..finding.step],
        &scenario.steps[finding.step],
    );
    let sets_up = |step: &&Step| {
        step.calls()
            .iter()
            .all(|call| call.effect() == Effect::Move)
    };
    let alone = history
        .iter()
        .filter(sets_up)
        .chain([last])
        .cloned()
        .collect();
    let whole = scenario.steps[..=finding.step].to_vec();
    let starts = [alone, whole].map(|steps| Scenario {
        clause: finding.clause,
        steps,
        ..scenario.clone()
    });
    let start = starts
        .into_iter()
        .find_map(|mut start| fails(&mut start).then_some(start))?;
    let mut small = shrink(start, platform, fails);

    let (mut case, finding) = best?;
    small.name = name_for(&finding);
    case.name.clone_from(&small.name);
    for step in &mut small.steps {
        step.clause.take_if(|clause| *clause == small.clause);
        step.level.take_if(|level| *level == small.level);
    }
    Some(Example {
        scenario: small,
        case,
        finding,
    })
}
