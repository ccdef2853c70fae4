//! Running a suite on one host.

use anyhow::{Result, anyhow};

use crate::{
    clauses::Policy,
    exposure, interrupt,
    judge::{Judgement, Stop, judge},
    parallel, progress,
    report::{Case, HostReport},
    scenario::Scenario,
    subject::{Kind, Profile, Subject},
    world::World,
};

/// A subject that breaks down this often in a row would only cost a time-out for each case left.
const MOST_BREAKDOWNS_IN_A_ROW: usize = 8;

enum Job<'a> {
    Cases(Vec<(usize, &'a Scenario)>),
    Exposure,
}

/// Runs the cases of `policy`, or of every policy that the subjects show.
pub fn run(
    subjects: &mut [Box<dyn Subject>],
    suite: &[Scenario],
    policy: Option<Policy>,
    with_exposure: bool,
) -> Result<HostReport> {
    let profile = subjects[0].profile().clone();
    let policies: Vec<_> = [Policy::Rp, Policy::Rlm]
        .into_iter()
        .filter(|&it| profile.shows(it) && policy.is_none_or(|only| only == it))
        .collect();
    let cases = suite.iter().filter(|case| policies.contains(&Policy::of(&case.clause))).enumerate();
    let (restarts, others): (Vec<_>, Vec<_>) = cases.partition(|(_, case)| case.restarts());
    let bar = progress::bar(&profile.host, restarts.len() + others.len());

    // The longest jobs come first, so that no worker is left with one at the end.
    let mut jobs = vec![Job::Cases(restarts)];
    jobs.extend(
        (with_exposure && profile.kind == Kind::Plugin && policies.contains(&Policy::Rp)).then_some(Job::Exposure),
    );
    jobs.extend(others.into_iter().map(|case| Job::Cases(vec![case])));
    let mut workers: Vec<_> = subjects.iter_mut().map(|subject| (subject, 0)).collect();
    let done = parallel::map(&mut workers, &jobs, |(subject, breakdowns), job| match job {
        _ if interrupt::requested() => (Vec::new(), None),
        Job::Exposure => (Vec::new(), Some(exposure::measure(subject.as_mut()))),
        Job::Cases(batch) => {
            let scenarios: Vec<_> = batch.iter().map(|(_, scenario)| *scenario).collect();
            let results = run_batch(subject.as_mut(), &profile, &scenarios, breakdowns);
            bar.inc(batch.len() as u64);
            (batch.iter().map(|(index, _)| *index).zip(results).collect(), None)
        }
    });
    interrupt::check()?;

    let (cases, exposures): (Vec<_>, Vec<_>) = done.into_iter().unzip();
    let mut cases: Vec<_> = cases.into_iter().flatten().collect();
    cases.sort_by_key(|(index, _)| *index);
    Ok(HostReport {
        subject: profile.name,
        host: profile.host,
        containment: profile.containment,
        notes: profile.notes,
        policies,
        cases: cases.into_iter().map(|(_, case)| case).collect(),
        exposure: exposures.into_iter().flatten().next(),
    })
}

/// One case on one subject.
pub fn run_one(subject: &mut dyn Subject, scenario: &Scenario) -> Case {
    let profile = subject.profile().clone();
    run_batch(subject, &profile, &[scenario], &mut 0).remove(0)
}

fn run_batch(subject: &mut dyn Subject, profile: &Profile, batch: &[&Scenario], breakdowns: &mut usize) -> Vec<Case> {
    let prepared: Vec<_> = batch.iter().map(|scenario| prepare(profile, scenario)).collect();
    let worlds: Vec<_> = prepared.iter().flatten().collect();
    let observations = match worlds[..] {
        [] => Vec::new(),
        _ if *breakdowns >= MOST_BREAKDOWNS_IN_A_ROW => Vec::new(),
        [world] => vec![subject.observe(world)],
        _ => subject.observe_restarts(&worlds),
    };
    for observation in &observations {
        *breakdowns = if observation.as_ref().is_ok_and(|it| it.error.is_none()) { 0 } else { *breakdowns + 1 };
    }
    let mut observations = observations.into_iter();
    let given_up = || Err(anyhow!("not run: the {MOST_BREAKDOWNS_IN_A_ROW} cases before it all broke down"));
    let judged = prepared.into_iter().map(|world| match world {
        Ok(world) => judge(&world, profile, observations.next().unwrap_or_else(given_up)),
        Err(stop) => Judgement { stop: Some(stop), ..Judgement::default() },
    });
    batch.iter().zip(judged).map(|(scenario, judgement)| Case::new(scenario, judgement)).collect()
}

/// The case as this subject would meet it, if it can show it.
pub fn prepare<'a>(profile: &Profile, scenario: &'a Scenario) -> Result<World<'a>, Stop> {
    let platform = profile.platform_for(scenario).map_err(Stop::Untested)?;
    let world = World::new(scenario, platform).map_err(|error| Stop::Error(format!("{error:#}")))?;
    profile.gap(&world).map_or(Ok(world), |gap| Err(Stop::Untested(gap)))
}
