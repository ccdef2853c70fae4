//! Running a suite on one host.

mod share;

pub use share::SHARED_SESSION;

use anyhow::{Result, anyhow};

use crate::{
    clauses::Policy,
    exposure, interrupt,
    judge::{Judgement, Stop, judge},
    parallel, progress,
    report::{Case, HostReport},
    scenario::Scenario,
    subject::{Gap, Profile, Subject},
    world::World,
};

/// A subject that breaks down this often in a row would only cost a time-out for each case left.
const MOST_BREAKDOWNS_IN_A_ROW: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Default: every policy that the subject shows.
    pub policy: Option<Policy>,
    pub measure_exposure: bool,
    pub share_sessions: bool,
}

type Numbered<'a> = (usize, &'a Scenario);

enum Job<'a> {
    /// Cases that share one restart of the host.
    Restarts(&'a [Numbered<'a>]),
    /// One case, or rows that may share a session.
    Rows(&'a [Numbered<'a>]),
    Exposure,
}

pub fn run(
    subjects: &mut [Box<dyn Subject>],
    suite: &[Scenario],
    options: Options,
) -> Result<HostReport> {
    let profile = subjects[0].profile().clone();
    let is_wanted = |&policy: &Policy| {
        profile.shows(policy) && options.policy.is_none_or(|only| only == policy)
    };
    let policies: Vec<_> = Policy::ALL.into_iter().filter(is_wanted).collect();
    let cases = suite
        .iter()
        .filter(|case| policies.contains(&Policy::of(&case.clause)))
        .enumerate();
    let (restarts, mut others): (Vec<_>, Vec<_>) = cases.partition(|(_, case)| case.restarts());
    let bar = progress::bar(&profile.host, restarts.len() + others.len());

    // The longest jobs come first, so that no worker is left with one at the end.
    others.sort_by_key(|(_, case)| case.python.is_none());
    let mut jobs = vec![Job::Restarts(&restarts)];
    jobs.extend(
        (options.measure_exposure && policies.contains(&Policy::Rp)).then_some(Job::Exposure),
    );
    let tables = others
        .chunk_by(|(_, left), (_, right)| options.share_sessions && share::can_share(left, right));
    jobs.extend(
        tables
            .flat_map(|rows| rows.chunks(share::MOST_ROWS))
            .map(Job::Rows),
    );

    let mut workers: Vec<_> = subjects.iter_mut().map(|subject| (subject, 0)).collect();
    let done = parallel::map(&mut workers, &jobs, |(subject, breakdowns), job| {
        let subject = subject.as_mut();
        let (indices, batch): (Vec<_>, Vec<_>) = match job {
            _ if interrupt::requested() => return (Vec::new(), None),
            Job::Exposure => return (Vec::new(), Some(exposure::measure(subject))),
            Job::Restarts(cases) | Job::Rows(cases) => cases.iter().copied().unzip(),
        };
        let judged = match job {
            Job::Rows(_) if batch.len() > 1 && *breakdowns == 0 => {
                share::run(subject, &profile, &batch, breakdowns)
            }
            Job::Rows(_) => run_apart(subject, &profile, &batch, breakdowns),
            _ => run_batch(subject, &profile, &batch, breakdowns),
        };
        bar.inc(batch.len() as u64);
        // A shared session that is a case of its own comes after its rows.
        let places = indices.iter().copied().chain(indices.last().copied());
        (places.zip(judged).collect(), None)
    });
    let incidents = parallel::each(subjects, |subject| subject.finish());
    interrupt::check()?;

    let (cases, exposures): (Vec<_>, Vec<_>) = done.into_iter().unzip();
    let mut cases: Vec<_> = cases.into_iter().flatten().collect();
    cases.sort_by_key(|(index, _)| *index);
    let exposure = exposures.into_iter().flatten().next();
    let mut doubts = incidents.concat();
    doubts.extend(
        exposure
            .iter()
            .flat_map(|exposure| exposure.breakdowns.clone()),
    );
    let unshown = Policy::ALL
        .into_iter()
        .filter(|&policy| !profile.shows(policy) && options.policy.is_none());
    let notes = profile
        .notes
        .iter()
        .cloned()
        .chain(unshown.map(|policy| profile.lack_of(policy)))
        .collect();
    Ok(HostReport {
        subject: profile.name,
        host: profile.host,
        containment: profile.containment,
        notes,
        policies,
        cases: cases.into_iter().map(|(_, case)| case).collect(),
        exposure,
        doubts,
    })
}

/// One case on one subject.
pub fn run_one(subject: &mut dyn Subject, scenario: &Scenario) -> Case {
    let profile = subject.profile().clone();
    run_batch(subject, &profile, &[scenario], &mut 0).remove(0)
}

fn run_apart(
    subject: &mut dyn Subject,
    profile: &Profile,
    rows: &[&Scenario],
    breakdowns: &mut usize,
) -> Vec<Case> {
    rows.iter()
        .flat_map(|row| run_batch(subject, profile, &[row], breakdowns))
        .collect()
}

fn run_batch(
    subject: &mut dyn Subject,
    profile: &Profile,
    batch: &[&Scenario],
    breakdowns: &mut usize,
) -> Vec<Case> {
    let prepared: Vec<_> = batch
        .iter()
        .map(|scenario| prepare(profile, scenario))
        .collect();
    let worlds: Vec<_> = prepared.iter().flatten().collect();
    let observations = match worlds[..] {
        [] => Vec::new(),
        _ if *breakdowns >= MOST_BREAKDOWNS_IN_A_ROW || interrupt::requested() => Vec::new(),
        [world] => vec![subject.observe(world)],
        _ => subject.observe_restarts(&worlds),
    };
    for observation in &observations {
        let is_whole = observation
            .as_ref()
            .map_or_else(|error| error.is::<Gap>(), |it| it.error.is_none());
        *breakdowns = if is_whole { 0 } else { *breakdowns + 1 };
    }
    let mut observations = observations.into_iter();
    let given_up = || {
        Err(anyhow!(
            "not run: the {MOST_BREAKDOWNS_IN_A_ROW} cases before it all broke down"
        ))
    };
    let judged = prepared.into_iter().map(|world| match world {
        Ok(world) => judge(
            &world,
            profile,
            observations.next().unwrap_or_else(given_up),
        ),
        Err(stop) => Judgement {
            stop: Some(stop),
            ..Judgement::default()
        },
    });
    batch
        .iter()
        .zip(judged)
        .map(|(scenario, judgement)| Case::new(scenario, judgement))
        .collect()
}

/// The case as this subject would meet it, if it can show it.
pub fn prepare<'a>(profile: &Profile, scenario: &'a Scenario) -> Result<World<'a>, Stop> {
    let platform = profile.platform_for(scenario).map_err(Stop::Untested)?;
    let world =
        World::new(scenario, platform).map_err(|error| Stop::Error(format!("{error:#}")))?;
    profile
        .gap(&world)
        .map_or(Ok(world), |gap| Err(Stop::Untested(gap)))
}
