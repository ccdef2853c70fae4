//! Generated cases against any subject: run many, confirm each finding as real turns, shrink it.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use super::confirm::{self, Example};
use crate::{
    jobs::check,
    judge::{Finding, Judgement, Stop, baseline::Baseline, judge},
    policy::{Domain, Level, Policy},
    scenario::{
        Capability, Scenario, Verb,
        generate::{Dictionary, Generator, Shape},
    },
    subject::{Profile, Subject},
    support::{interrupt, parallel, progress, text},
};

/// Enough calls that opening their session is a small part of the work.
const CALLS_PER_CASE: usize = 800;
const CASES_PER_ROUND: usize = 16;

pub struct Campaign<'a> {
    pub seed: u64,
    pub runs: Option<u64>,
    pub time: Option<Duration>,
    pub policies: &'a [Arc<Policy>],
    pub baseline: &'a Baseline,
    pub dictionary: &'a Dictionary,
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
        mut keep: impl FnMut(&Example) -> Result<()>,
    ) -> Result<Tally> {
        let profile = subjects[0].profile().clone();
        ensure!(
            !self.shapes(&profile).is_empty(),
            "{} shows no policy, so there is nothing to fuzz",
            profile.name
        );
        let (started, spinner) = (Instant::now(), progress::spinner("Fuzzing"));
        let is_over =
            || interrupt::requested() || self.time.is_some_and(|time| started.elapsed() >= time);
        let is_new = |finding: &Finding| {
            finding.level == Level::Must && !self.baseline.knows(&profile.host, finding)
        };
        let (mut tally, mut reported) = (Tally::default(), BTreeSet::new());
        let mut next = 0;
        while !is_over() && self.runs.is_none_or(|runs| next < runs) {
            // Short rounds at first, so that an easy finding is shown at once.
            let length = (next as usize).clamp(subjects.len(), CASES_PER_ROUND * subjects.len());
            let round: Vec<_> = (next..self.runs.unwrap_or(u64::MAX)).take(length).collect();
            next += round.len() as u64;
            let tried = parallel::map(subjects, &round, |subject, &index| {
                (!is_over()).then(|| self.try_case(subject.as_mut(), index))
            });
            for tried in tried.into_iter().flatten() {
                let (scenario, judgement) = tried?;
                tally.add(&scenario, &judgement);
                for finding in judgement.findings.iter().filter(|finding| is_new(finding)) {
                    if finding
                        .kinds()
                        .into_iter()
                        .any(|kind| reported.contains(&(finding.clause, kind)))
                    {
                        continue;
                    }
                    spinner.set_message(format!("Shrinking a finding on {}", finding.clause));
                    let is_wanted = |other: &Finding| {
                        is_new(other) && !reported.contains(&(other.clause, other.kind))
                    };
                    let confirmed =
                        confirm::minimise(subjects[0].as_mut(), &scenario, finding, is_wanted);
                    tally.found += 1;
                    tally.unconfirmed += usize::from(confirmed.is_none());
                    let example = confirmed
                        .unwrap_or_else(|| confirm::as_seen(&scenario, &judgement, finding));
                    reported.insert((example.finding.clause, example.finding.kind));
                    spinner.suspend(|| keep(&example))?;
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

    /// What the cases are about, in the order in which they take turns.
    fn shapes(&self, profile: &Profile) -> Vec<(&Arc<Policy>, Shape)> {
        let mut shapes = Vec::new();
        for policy in self.policies.iter().filter(|policy| profile.shows(policy)) {
            match policy.governs {
                Domain::Calls if policy.own.is_some() => shapes.push((policy, Shape::Entry)),
                Domain::Calls => {
                    shapes.extend([(policy, Shape::Calls(CALLS_PER_CASE)); 3]);
                    let has_state =
                        profile.can(Capability::Switch) || profile.can(Capability::Children);
                    shapes.extend(has_state.then_some((policy, Shape::Trace { restarts: false })));
                    shapes.push((policy, Shape::History));
                }
                Domain::Kernel => shapes.push((policy, Shape::Environment)),
            }
        }
        shapes
    }

    /// Case `index` depends on the seed alone, so neither timing nor the number of workers changes it.
    pub fn case(&self, profile: &Profile, index: u64) -> Result<(Scenario, Shape)> {
        let shapes = self.shapes(profile);
        let (policy, shape) = shapes[index as usize % shapes.len()];
        let stream = fastrand::Rng::with_seed(self.seed).u64(..);
        let mut random =
            fastrand::Rng::with_seed(stream ^ index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut bytes = vec![0; 32 * 1024];
        random.fill(&mut bytes);
        let platform = profile.platforms[random.usize(..profile.platforms.len())];
        let generator = Generator {
            policy,
            platform,
            capabilities: &profile.capabilities,
            dictionary: self.dictionary,
        };
        let mut scenario = generator.scenario(&bytes, shape)?;
        // A guard that claims only some clauses still runs the case; the judge skips the rest.
        let mut clauses = [scenario.clause]
            .into_iter()
            .filter(|_| shape == Shape::Entry)
            .chain(policy.clauses());
        scenario.clause = clauses
            .find(|&clause| profile.claims(clause))
            .unwrap_or(scenario.clause);
        Ok((scenario, shape))
    }

    fn try_case(&self, subject: &mut dyn Subject, index: u64) -> Result<(Scenario, Judgement)> {
        let (scenario, shape) = self.case(subject.profile(), index)?;
        let judgement = match check::prepare(subject.profile(), &scenario) {
            Ok(mut world) => {
                world.direct = matches!(shape, Shape::Calls(_) | Shape::History | Shape::Entry);
                let observation = subject.observe(&world);
                judge(&world, subject.profile(), observation)
            }
            Err(stop) => stop.into(),
        };
        Ok((scenario, judgement))
    }
}

impl Tally {
    fn add(&mut self, scenario: &Scenario, judgement: &Judgement) {
        self.checked += usize::from(!judgement.checked.is_empty());
        match &judgement.stop {
            Some(Stop::Error(_)) if interrupt::requested() => {}
            Some(Stop::Error(reason)) => self.errors.push(text::shorten(reason, 600)),
            Some(Stop::Untested(_) | Stop::Skipped(_)) => self.untested += 1,
            Some(Stop::Blocked) | None => {
                self.cases += 1;
                self.calls += scenario
                    .steps
                    .iter()
                    .filter(|step| matches!(step.verb, Verb::Call { .. } | Verb::Kernel { .. }))
                    .count();
            }
        }
    }
}
