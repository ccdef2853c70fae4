//! From a finding in a long generated case to a scenario that is worth keeping.

use super::shrink::shrink;
use crate::{
    jobs::check::prepare,
    judge::{Case, Finding, Judgement, Symptom, judge},
    scenario::{Scenario, Step, Verb, annotate},
    subject::Subject,
    support::interrupt,
};

/// A scenario, how the subject fared on it, and the finding that it is kept for.
pub struct Example {
    pub scenario: Scenario,
    pub case: Case,
    pub finding: Finding,
}

/// Shrinking stops after this much work, which takes about 15 s in a real host. It is not a time, so
/// that a seed gives the same findings on any machine.
const MOST_WORK: usize = 15_000;

/// What one try costs, in direct calls.
fn work(scenario: &Scenario, direct: bool) -> usize {
    const SESSION: usize = 60;
    const BOOT: usize = 2_500;
    let cost = |step: &Step| match step.verb {
        Verb::Call { .. } if direct => 1,
        Verb::Restart => BOOT,
        Verb::Session
        | Verb::Fork { .. }
        | Verb::Spawn { .. }
        | Verb::Kernel { .. }
        | Verb::EndKernel { .. } => SESSION,
        _ => 10,
    };
    scenario.steps.iter().map(cost).sum::<usize>()
        + if scenario.boot.is_some() || scenario.python.is_some() {
            BOOT
        } else {
            SESSION
        }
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
    let play = |subject: &mut dyn Subject, candidate: &mut Scenario, direct: bool| {
        annotate(candidate, platform, &capabilities);
        let mut world = prepare(subject.profile(), candidate).ok()?;
        world.direct = direct;
        let observation = subject.observe(&world);
        let judgement = judge(&world, subject.profile(), observation);
        let same = judgement.findings.iter().find(is_same)?.clone();
        Some((judgement, same))
    };
    let mut whole = Scenario {
        clause: finding.clause,
        steps: scenario.steps[..=finding.step].into(),
        ..scenario.clone()
    };

    // Direct calls are ten times as fast as turns, but cannot show what happens to a turn.
    let direct = finding.tool.is_some()
        && matches!(finding.kind.symptom, Symptom::Through | Symptom::Refused);
    let mut work_left = MOST_WORK;
    let mut small = shrink(whole.clone(), platform, |candidate| {
        work_left = work_left
            .checked_sub(work(candidate, direct))
            .filter(|_| !interrupt::requested())?;
        Some(play(subject, candidate, direct).is_some())
    });

    // What `check` will do with it: real turns, in a host that has seen nothing.
    let is_shrunk = small != whole;
    subject.start_afresh();
    let mut shown = play(subject, &mut small, false);
    if shown.is_none() && is_shrunk && !interrupt::requested() {
        subject.start_afresh();
        shown = play(subject, &mut whole, false);
        small = whole;
    }
    let (judgement, finding) = shown?;
    small.name = name_for(&finding);
    let case = Case::new(&small, judgement);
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
