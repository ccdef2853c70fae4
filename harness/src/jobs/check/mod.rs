//! Running a suite on one host.

mod exposure;
mod runner;
mod selection;
mod share;

use std::sync::Arc;

use anyhow::Result;

pub use runner::{Runner, prepare};
pub use selection::Selection;
pub use share::SHARED_SESSION;

use crate::{
    judge::{Case, Exposure, HostOutcome},
    policy::Policy,
    scenario::Scenario,
    subject::Subject,
    support::{interrupt, parallel, progress},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub measure_exposure: bool,
    pub share_sessions: bool,
}

/// A case with its place in the suite.
type Placed<T> = (usize, T);

enum Job<'a> {
    /// Cases that share one restart of the host.
    Restarts(&'a [Placed<&'a Scenario>]),
    /// One case, or rows that may share a session.
    Rows(&'a [Placed<&'a Scenario>]),
    Exposure(&'a Arc<Policy>),
}

#[derive(Default)]
struct Done {
    cases: Vec<Placed<Case>>,
    exposure: Option<Exposure>,
}

/// Checks those of `policies` that the subject shows.
pub fn run(
    subjects: &mut [Box<dyn Subject>],
    policies: &[Arc<Policy>],
    suite: &[Scenario],
    options: Options,
) -> Result<HostOutcome> {
    let profile = subjects[0].profile().clone();
    let (shown, unshown): (Vec<_>, Vec<_>) = policies
        .iter()
        .cloned()
        .partition(|policy| profile.shows(policy));
    let cases = suite
        .iter()
        .filter(|case| shown.contains(&case.policy))
        .enumerate();
    let (restarts, mut others): (Vec<_>, Vec<_>) = cases.partition(|(_, case)| case.restarts());

    // The longest jobs come first, so that no worker is left with one at the end.
    others.sort_by_key(|(_, case)| case.python.is_none());
    let mut jobs = vec![Job::Restarts(&restarts)];
    let exposed = shown
        .iter()
        .find(|policy| options.measure_exposure && exposure::applies_to(policy));
    jobs.extend(exposed.map(Job::Exposure));
    let tables = others
        .chunk_by(|(_, left), (_, right)| options.share_sessions && share::can_share(left, right));
    jobs.extend(
        tables
            .flat_map(|rows| rows.chunks(share::MOST_ROWS))
            .map(Job::Rows),
    );

    let bar = progress::bar(&profile.host, restarts.len() + others.len());
    let mut runners: Vec<_> = subjects
        .iter_mut()
        .map(|subject| Runner::new(subject.as_mut()))
        .collect();
    let done = parallel::map(&mut runners, &jobs, |runner, job| {
        let done = job.run(runner);
        bar.inc(done.cases.len() as u64);
        done
    });
    let mut doubts = parallel::each(subjects, |subject| subject.finish()).concat();
    interrupt::check()?;

    let (mut cases, mut exposure) = (Vec::new(), None);
    for part in done {
        cases.extend(part.cases);
        exposure = exposure.or(part.exposure);
    }
    cases.sort_by_key(|(place, _)| *place);
    doubts.extend(
        exposure
            .iter()
            .flat_map(|exposure| exposure.breakdowns.clone()),
    );
    let mut notes = profile.notes.clone();
    notes.extend(unshown.iter().map(|policy| profile.lack_of(policy)));
    Ok(HostOutcome {
        subject: profile.name,
        host: profile.host,
        containment: profile.containment,
        notes,
        policies: shown,
        cases: cases.into_iter().map(|(_, case)| case).collect(),
        exposure,
        doubts,
    })
}

impl Job<'_> {
    fn run(&self, runner: &mut Runner<'_>) -> Done {
        let (places, scenarios): (Vec<_>, Vec<_>) = match self {
            _ if interrupt::requested() => return Done::default(),
            Self::Exposure(policy) => {
                return Done {
                    exposure: Some(exposure::measure(runner.subject, policy)),
                    ..Done::default()
                };
            }
            Self::Restarts(cases) | Self::Rows(cases) => cases.iter().copied().unzip(),
        };
        let cases = if matches!(self, Self::Rows(_)) {
            share::run(runner, &scenarios)
        } else {
            runner.together(&scenarios)
        };
        // A shared session that is a case of its own comes after its rows.
        let places = places.iter().chain(places.last()).copied();
        Done {
            cases: places.zip(cases).collect(),
            exposure: None,
        }
    }
}
