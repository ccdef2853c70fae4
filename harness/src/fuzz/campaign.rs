//! Generated cases against any subject: run many, confirm each finding as real turns, shrink it.

use std::{
    collections::HashMap,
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
    judge::{Finding, Stop, judge},
    parallel, progress,
    protocol::Capability,
    report::{Case, CaseStatus},
    scenario::{Scenario, Step},
    subject::{Profile, Subject},
};

/// Enough calls that opening their session is a small part of the work.
const CALLS_PER_CASE: usize = 800;
const CASES_PER_ROUND: usize = 16;
/// How often a kind of finding is followed up that keeps shrinking to another, or is not confirmed.
const MOST_ATTEMPTS: usize = 3;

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
    /// Findings that did not show again as real turns.
    pub unconfirmed: u64,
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
        ensure!(!shapes.is_empty(), "{} shows neither policy, so there is nothing to fuzz", profile.name);
        let (started, spinner) = (Instant::now(), progress::spinner("Fuzzing"));
        let is_over = || interrupt::requested() || self.time.is_some_and(|time| started.elapsed() >= time);
        let (mut tally, mut attempts) = (Tally::default(), HashMap::new());
        let mut next = 0;
        while !is_over() && self.runs.is_none_or(|runs| next < runs) {
            // Short rounds at first, so that an easy finding is shown at once.
            let length = (next as usize).clamp(subjects.len(), CASES_PER_ROUND * subjects.len());
            let round: Vec<_> = (next..self.runs.unwrap_or(u64::MAX)).take(length).collect();
            next += round.len() as u64;
            let tried = parallel::map(subjects, &round, |subject, &index| {
                (!is_over()).then(|| self.try_case(subject.as_mut(), &shapes, index))
            });
            for (scenario, findings, stop) in tried.into_iter().flatten().collect::<Result<Vec<_>>>()? {
                tally.add(&scenario, stop);
                for finding in
                    findings.iter().filter(|it| it.level == Level::Must && !self.baseline.knows_kind(&profile.host, it))
                {
                    let tries = attempts.entry(kind(finding)).or_insert(0);
                    if *tries >= MOST_ATTEMPTS {
                        continue;
                    }
                    *tries += 1;
                    spinner.set_message(format!("Shrinking a finding on {}", finding.clause));
                    let (small, case, finding) = match minimise(subjects[0].as_mut(), &scenario, finding) {
                        Ok(minimal) => minimal,
                        Err(breakdown) => {
                            tally.unconfirmed += 1;
                            tally.errors.extend(breakdown);
                            continue;
                        }
                    };
                    let is_new = attempts.insert(kind(&finding), usize::MAX) != Some(usize::MAX);
                    if is_new && !self.baseline.knows_kind(&profile.host, &finding) {
                        tally.found += 1;
                        spinner.suspend(|| keep(&small, &case, &finding))?;
                    }
                }
            }
            spinner.set_message(format!("{} cases, {} calls, {} found", tally.cases, tally.calls, tally.found));
        }
        Ok(tally)
    }

    fn shapes(&self, profile: &Profile) -> Vec<Shape> {
        let wanted = |policy| profile.shows(policy) && self.policy.is_none_or(|only| only == policy);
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
        let mut scenario = generate::scenario(&bytes, shapes[index as usize % shapes.len()], platform, profile)?;
        // A guard that claims only some clauses still runs the case; the judge skips the rest.
        let claimed = crate::clauses::all()
            .iter()
            .find(|it| Policy::of(&it.id) == Policy::of(&scenario.clause) && profile.claims(&it.id));
        scenario.clause = claimed.map_or(scenario.clause, |it| it.id.clone());
        Ok(scenario)
    }

    fn try_case(
        &self,
        subject: &mut dyn Subject,
        shapes: &[Shape],
        index: u64,
    ) -> Result<(Scenario, Vec<Finding>, Option<Stop>)> {
        let profile = subject.profile().clone();
        let scenario = self.case(&profile, index)?;
        let (findings, stop) = match check::prepare(&profile, &scenario) {
            Ok(mut world) => {
                world.run.direct = matches!(shapes[index as usize % shapes.len()], Shape::Calls(_));
                let judgement = judge(&world, &profile, subject.observe(&world));
                (judgement.findings, judgement.stop)
            }
            Err(stop) => (Vec::new(), Some(stop)),
        };
        Ok((scenario, findings, stop))
    }
}

impl Tally {
    fn add(&mut self, scenario: &Scenario, stop: Option<Stop>) {
        match stop {
            Some(Stop::Error(_)) if interrupt::requested() => {}
            Some(Stop::Error(reason)) => self.errors.push(crate::text::shorten(&reason, 600)),
            Some(Stop::Untested(_)) => self.untested += 1,
            Some(Stop::Blocked) | None => {
                self.cases += 1;
                self.calls += scenario.steps.iter().filter(|step| step.call.is_some() || step.kernel.is_some()).count();
            }
        }
    }
}

fn kind(finding: &Finding) -> String {
    format!("{}-{}", finding.clause, finding.kind)
}

/// The smallest scenario that shows this finding in real turns, if any does. It may lose the link
/// or the move that the finding seemed to need, and so turn out to be of a plainer kind. If none does,
/// the error says what broke down meanwhile, if anything did.
pub fn minimise(
    subject: &mut dyn Subject,
    scenario: &Scenario,
    finding: &Finding,
) -> Result<(Scenario, Case, Finding), Option<String>> {
    let profile = subject.profile().clone();
    let platform = scenario.platforms[0];
    let mut best: Option<(Case, Finding)> = None;
    let mut breakdown = None;
    let mut fails = |candidate: &mut Scenario| {
        if interrupt::requested() {
            return false;
        }
        annotate(candidate, platform, &profile);
        let case = check::run_one(subject, candidate);
        if case.status == CaseStatus::Error {
            breakdown.clone_from(&case.reason);
        }
        let is_same = |it: &&Finding| {
            let is_plainer = finding.kind.starts_with(&it.kind) || finding.kind.replace("-moved", "-link") == it.kind;
            it.level == finding.level && it.clause == finding.clause && is_plainer
        };
        let Some(same) = case.findings.iter().find(is_same).cloned() else { return false };
        best = Some((case, same));
        true
    };
    let prefix = &scenario.steps[..=finding.step];
    let sets_up = |(index, step): &(usize, &Step)| {
        *index == finding.step || step.call.as_deref().is_none_or(|it| it == "working_directory")
    };
    let alone = prefix.iter().enumerate().filter(sets_up).map(|(_, step)| step.clone()).collect();
    let starts =
        [alone, prefix.to_vec()].map(|steps| Scenario { clause: finding.clause.clone(), steps, ..scenario.clone() });
    let Some(start) = starts.into_iter().find_map(|mut start| fails(&mut start).then_some(start)) else {
        return Err(breakdown);
    };
    let mut small = shrink(start, platform, fails);

    let (mut case, finding) = best.ok_or(None)?;
    small.name = format!("fuzz-{}", kind(&finding));
    (case.name, case.why) = (small.name.clone(), small.why.clone());
    for step in &mut small.steps {
        step.clause.take_if(|clause| *clause == small.clause);
        step.level.take_if(|level| *level == small.level);
    }
    Ok((small, case, finding))
}
