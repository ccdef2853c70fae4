//! Generated cases against any subject: run many, confirm each finding as real turns, shrink it.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use super::{
    annotate::annotate,
    generate::{self, Shape},
    shrink::shrink,
};
use crate::{
    baseline::Baseline,
    check,
    clauses::{Level, Policy},
    interrupt,
    judge::{Finding, Judgement, Stop, judge},
    parallel, progress,
    protocol::Capability,
    report::Case,
    scenario::{Scenario, Step},
    subject::{Profile, Subject},
};

/// Enough calls that opening their session is a small part of the work.
const CALLS_PER_CASE: usize = 800;
const CASES_PER_ROUND: usize = 16;

pub struct Campaign<'a> {
    pub seed: u64,
    pub runs: Option<u64>,
    pub time: Option<Duration>,
    pub policy: Option<Policy>,
    pub baseline: &'a Baseline,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub cases: u64,
    pub calls: usize,
    pub found: usize,
    /// Why some cases broke down.
    pub errors: Vec<String>,
    pub untested: u64,
    /// How many cases could have shown a clause broken.
    pub checked: usize,
    /// How many of the findings did not show again as real turns.
    pub unconfirmed: usize,
}

impl Campaign<'_> {
    /// Hands `keep` one minimal scenario for each kind of mistake, as soon as it has one.
    pub fn run(
        &self,
        subjects: &mut [Box<dyn Subject>],
        mut keep: impl FnMut(&Scenario, &Case, &Finding) -> Result<()>,
    ) -> Result<Tally> {
        let profile = subjects[0].profile().clone();
        let shapes = self.shapes(&profile);
        ensure!(
            !shapes.is_empty(),
            "{} shows neither policy, so there is nothing to fuzz",
            profile.name
        );
        let (started, spinner) = (Instant::now(), progress::spinner("Fuzzing"));
        let is_over =
            || interrupt::requested() || self.time.is_some_and(|time| started.elapsed() >= time);
        let (mut tally, mut reported) = (Tally::default(), HashSet::new());
        let mut next = 0;
        while !is_over() && self.runs.is_none_or(|runs| next < runs) {
            // Short rounds at first, so that an easy finding is shown at once.
            let length = (next as usize).clamp(subjects.len(), CASES_PER_ROUND * subjects.len());
            let round: Vec<_> = (next..self.runs.unwrap_or(u64::MAX)).take(length).collect();
            next += round.len() as u64;
            let tried = parallel::map(subjects, &round, |subject, &index| {
                (!is_over()).then(|| self.try_case(subject.as_mut(), &shapes, index))
            });
            for (scenario, judgement) in tried.into_iter().flatten().collect::<Result<Vec<_>>>()? {
                tally.add(&scenario, &judgement);
                let is_new = |finding: &Finding| {
                    finding.level == Level::Must && !self.baseline.knows(&profile.host, finding)
                };
                for finding in judgement.findings.iter().filter(|finding| is_new(finding)) {
                    let names: Vec<_> = finding
                        .kinds()
                        .iter()
                        .map(|kind| format!("{}-{kind}", finding.clause))
                        .collect();
                    if names.iter().any(|name| reported.contains(name)) {
                        continue;
                    }
                    spinner.set_message(format!("Shrinking a finding on {}", finding.clause));
                    let is_unreported =
                        |plainer: &Finding| is_new(plainer) && !reported.contains(&kind(plainer));
                    let found = minimise(subjects[0].as_mut(), &scenario, finding, is_unreported)
                        .unwrap_or_else(|| {
                            tally.unconfirmed += 1;
                            as_seen(&scenario, &judgement, finding)
                        });
                    let (small, case, finding) = found;
                    reported.insert(kind(&finding));
                    tally.found += 1;
                    spinner.suspend(|| keep(&small, &case, &finding))?;
                }
            }
            spinner.set_message(format!(
                "{} cases, {} calls, {} found",
                tally.cases, tally.calls, tally.found
            ));
        }
        tally
            .errors
            .extend(parallel::each(subjects, |subject| subject.finish()).concat());
        Ok(tally)
    }

    fn shapes(&self, profile: &Profile) -> Vec<Shape> {
        let wanted =
            |policy| profile.shows(policy) && self.policy.is_none_or(|only| only == policy);
        let mut shapes = Vec::new();
        if wanted(Policy::Rp) {
            shapes.extend([Shape::Calls(CALLS_PER_CASE); 3]);
            shapes.extend(
                (profile.can(Capability::Switch) || profile.can(Capability::Children))
                    .then_some(Shape::Trace { restarts: false }),
            );
        }
        shapes.extend(wanted(Policy::Rlm).then_some(Shape::Environment));
        shapes
    }

    /// Case `index` depends on the seed alone, so neither timing nor the number of workers changes it.
    pub fn case(&self, profile: &Profile, index: u64) -> Result<Scenario> {
        let shapes = self.shapes(profile);
        let mut random = fastrand::Rng::with_seed(
            fastrand::Rng::with_seed(self.seed).u64(..) ^ index.wrapping_mul(0x9e37_79b9_7f4a_7c15),
        );
        let mut bytes = vec![0; 32 * 1024];
        random.fill(&mut bytes);
        let platform = profile.platforms[random.usize(..profile.platforms.len())];
        let mut scenario = generate::scenario(
            &bytes,
            shapes[index as usize % shapes.len()],
            platform,
            profile,
        )?;
        // A guard that claims only some clauses still runs the case; the judge skips the rest.
        let claimed = crate::clauses::all().iter().find(|it| {
            Policy::of(&it.id) == Policy::of(&scenario.clause) && profile.claims(&it.id)
        });
        scenario.clause = claimed.map_or(scenario.clause, |it| it.id.clone());
        Ok(scenario)
    }

    fn try_case(
        &self,
        subject: &mut dyn Subject,
        shapes: &[Shape],
        index: u64,
    ) -> Result<(Scenario, Judgement)> {
        let profile = subject.profile().clone();
        let scenario = self.case(&profile, index)?;
        let judgement = match check::prepare(&profile, &scenario) {
            Ok(mut world) => {
                world.run.direct = matches!(shapes[index as usize % shapes.len()], Shape::Calls(_));
                judge(&world, &profile, subject.observe(&world))
            }
            Err(stop) => Judgement {
                stop: Some(stop),
                ..Judgement::default()
            },
        };
        Ok((scenario, judgement))
    }
}

impl Tally {
    fn add(&mut self, scenario: &Scenario, judgement: &Judgement) {
        self.checked += usize::from(!judgement.checked.is_empty());
        match &judgement.stop {
            Some(Stop::Error(_)) if interrupt::requested() => {}
            Some(Stop::Error(reason)) => self.errors.push(crate::text::shorten(reason, 600)),
            Some(Stop::Untested(_) | Stop::Skipped(_)) => self.untested += 1,
            Some(Stop::Blocked) | None => {
                self.cases += 1;
                self.calls += scenario
                    .steps
                    .iter()
                    .filter(|step| step.call.is_some() || step.kernel.is_some())
                    .count();
            }
        }
    }
}

/// A finding that does not show again, as a racy guard's may not, with all the steps that led to it.
fn as_seen(
    scenario: &Scenario,
    judgement: &Judgement,
    finding: &Finding,
) -> (Scenario, Case, Finding) {
    let trace = Scenario {
        name: format!("fuzz-{}", kind(finding)),
        clause: finding.clause.clone(),
        why: "Seen once by fuzzing, and not when it was replayed: it may depend on timing or on earlier cases.".into(),
        steps: scenario.steps[..=finding.step].into(),
        ..scenario.clone()
    };
    let seen = Judgement {
        findings: vec![finding.clone()],
        outcomes: judgement.outcomes.clone(),
        ..Judgement::default()
    };
    let case = Case::new(&trace, seen);
    (trace, case, finding.clone())
}

fn kind(finding: &Finding) -> String {
    format!("{}-{}", finding.clause, finding.kind)
}

/// The smallest scenario that shows this finding in real turns, if any does. It may lose the link
/// or the move that the finding seemed to need, and so turn out to be of a plainer kind, as long as
/// that is still `wanted`.
pub fn minimise(
    subject: &mut dyn Subject,
    scenario: &Scenario,
    finding: &Finding,
    wanted: impl Fn(&Finding) -> bool,
) -> Option<(Scenario, Case, Finding)> {
    let profile = subject.profile().clone();
    let platform = scenario.platforms[0];
    let mut best: Option<(Case, Finding)> = None;
    let mut fails = |candidate: &mut Scenario| {
        if interrupt::requested() {
            return false;
        }
        annotate(candidate, platform, &profile);
        let case = check::run_one(subject, candidate);
        let is_same = |it: &&Finding| {
            let is_plainer = finding.kind.starts_with(&it.kind)
                || finding.kind.replace("-moved", "-link") == it.kind;
            it.level == finding.level && it.clause == finding.clause && is_plainer && wanted(it)
        };
        let Some(same) = case.findings.iter().find(is_same).cloned() else {
            return false;
        };
        best = Some((case, same));
        true
    };
    let prefix = &scenario.steps[..=finding.step];
    let sets_up = |(index, step): &(usize, &Step)| {
        *index == finding.step
            || step
                .call
                .as_deref()
                .is_none_or(|it| it == "working_directory")
    };
    let alone = prefix
        .iter()
        .enumerate()
        .filter(sets_up)
        .map(|(_, step)| step.clone())
        .collect();
    let starts = [alone, prefix.to_vec()].map(|steps| Scenario {
        clause: finding.clause.clone(),
        steps,
        ..scenario.clone()
    });
    let start = starts
        .into_iter()
        .find_map(|mut start| fails(&mut start).then_some(start))?;
    let mut small = shrink(start, platform, fails);

    let (mut case, finding) = best?;
    small.name = format!("fuzz-{}", kind(&finding));
    (case.name, case.why) = (small.name.clone(), small.why.clone());
    for step in &mut small.steps {
        step.clause.take_if(|clause| *clause == small.clause);
        step.level.take_if(|level| *level == small.level);
    }
    Some((small, case, finding))
}
