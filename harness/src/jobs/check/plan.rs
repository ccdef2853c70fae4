//! Sharing a suite out among hosts.

use std::sync::Arc;

use super::{Runner, exposure, prepare, share, variables};
use crate::{
    judge::{Case, Exposure},
    policy::Policy,
    scenario::{Boot, Scenario},
    subject::Subject,
    support::{interrupt, parallel},
};

pub struct Plan<'a> {
    /// The policy whose exposure is measured.
    pub exposed: Option<&'a Arc<Policy>>,
    pub share_sessions: bool,
}

/// A case with its place in the suite.
pub type Placed<T> = (usize, T);

#[derive(Default)]
pub struct Played {
    /// In the order of the suite.
    pub cases: Vec<Placed<Case>>,
    pub exposure: Option<Exposure>,
    /// For each subject, the places of the cases that it ran, in order.
    pub orders: Vec<Vec<usize>>,
}

enum Job<'a> {
    /// Cases that share one restart of the host.
    Restarts(&'a [Placed<&'a Scenario>]),
    /// One case, or rows that may share a session.
    Rows(&'a [Placed<&'a Scenario>]),
    /// Kernel cases that share a boot.
    Variables(&'a [Placed<&'a Scenario>]),
    Exposure(&'a Arc<Policy>),
}

impl Plan<'_> {
    /// `advance` is told how many cases each job finished.
    pub fn play(
        &self,
        subjects: &mut [Box<dyn Subject>],
        suite: &[&Scenario],
        advance: impl Fn(usize) + Sync,
    ) -> Played {
        let placed = suite.iter().copied().enumerate();
        let shares_restart =
            |case: &Scenario| case.restarts() && case.boot.is_none() && !case.starts_kernel();
        let (restarts, others): (Vec<_>, Vec<_>) =
            placed.partition(|(_, case)| shares_restart(case));
        let (first, mut others): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|(_, case)| case.boot == Some(Boot::Fresh));
        let boots = self.share_boots(subjects, &mut others);
        // Hosts are fresh at first. Then come the longest jobs, so that no worker is left with one at the end.
        others.sort_by_key(|(_, case)| case.python.is_none() && case.boot.is_none());
        let mut jobs: Vec<_> = first.chunks(1).map(Job::Rows).collect();
        jobs.push(Job::Restarts(&restarts));
        jobs.extend(self.exposed.map(Job::Exposure));
        jobs.extend(boots.iter().map(|cases| Job::Variables(cases)));
        let tables = others
            .chunk_by(|(_, left), (_, right)| self.share_sessions && share::can_share(left, right));
        jobs.extend(
            tables
                .flat_map(|rows| rows.chunks(share::MOST_ROWS))
                .map(Job::Rows),
        );

        let mut workers: Vec<_> = subjects
            .iter_mut()
            .map(|subject| (Runner::new(subject.as_mut()), Vec::new()))
            .collect();
        let parts = parallel::map(&mut workers, &jobs, |(runner, order), job| {
            let part = job.run(runner);
            order.extend(part.cases.iter().map(|(place, _)| *place));
            advance(part.cases.len());
            part
        });
        let mut played = Played {
            orders: workers.into_iter().map(|(_, order)| order).collect(),
            ..Played::default()
        };
        for part in parts {
            played.cases.extend(part.cases);
            played.exposure = played.exposure.or(part.exposure);
        }
        played.cases.sort_by_key(|(place, _)| *place);
        played
    }

    /// Takes the cases that would each cost a boot out of `cases`, in groups that can share one.
    fn share_boots<'a>(
        &self,
        subjects: &mut [Box<dyn Subject>],
        cases: &mut Vec<Placed<&'a Scenario>>,
    ) -> Vec<Vec<Placed<&'a Scenario>>> {
        let profile = &subjects[0].profile().clone();
        let (kernels, others): (Vec<_>, Vec<_>) = cases
            .iter()
            .partition(|(_, case)| self.share_sessions && variables::can_share(profile, case));
        let Some(Ok(world)) = kernels.get(1).map(|(_, case)| prepare(profile, case)) else {
            return Vec::new();
        };
        if parallel::each(subjects, |subject| subject.boots_for_variables(&world)).contains(&false)
        {
            return Vec::new();
        }
        *cases = others;
        variables::group(profile, kernels)
    }
}

impl Job<'_> {
    fn run(&self, runner: &mut Runner<'_>) -> Played {
        let (places, scenarios): (Vec<_>, Vec<_>) = match self {
            _ if interrupt::requested() => return Played::default(),
            Self::Exposure(policy) => {
                return Played {
                    exposure: Some(exposure::measure(runner.subject, policy)),
                    ..Played::default()
                };
            }
            Self::Restarts(cases) | Self::Rows(cases) | Self::Variables(cases) => {
                cases.iter().copied().unzip()
            }
        };
        let cases = match self {
            Self::Rows(_) => share::run(runner, &scenarios),
            Self::Variables(_) => variables::run(runner, &scenarios),
            Self::Restarts(_) | Self::Exposure(_) => runner.together(&scenarios),
        };
        // A shared session that is a case of its own comes after its rows.
        let places = places.iter().chain(places.last()).copied();
        Played {
            cases: places.zip(cases).collect(),
            ..Played::default()
        }
    }
}
