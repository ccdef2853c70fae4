//! Running a suite on one host.

mod exposure;
mod history;
mod in_force;
mod last_run;
mod plan;
mod runner;
mod selection;
mod share;
mod variables;

use std::sync::Arc;

use anyhow::Result;

pub use last_run::{Changes, LastRun, Reach, Trouble};
pub use runner::{Runner, prepare};
pub use selection::Selection;
pub use share::SHARED_SESSION;

use plan::{Plan, Played};

use crate::{
    judge::HostOutcome,
    policy::Policy,
    scenario::Scenario,
    subject::Subject,
    support::{interrupt, parallel, progress},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub measure_exposure: bool,
    pub share_sessions: bool,
    /// The failures have been tried in a fresh host before.
    pub is_rerun: bool,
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
    let suite: Vec<_> = suite
        .iter()
        .filter(|case| shown.contains(&case.policy))
        .collect();
    let exposed = shown
        .iter()
        .find(|policy| options.measure_exposure && exposure::applies_to(policy));
    let plan = Plan {
        exposed,
        share_sessions: options.share_sessions,
    };
    let bar = progress::bar(&profile.host, suite.len());
    let mut played = plan.play(subjects, &suite, |cases| bar.inc(cases as u64));
    in_force::set_aside_ways_round_nothing(&mut played.cases);
    if !options.is_rerun {
        bar.set_message("Trying the failures in a fresh host");
        history::explain(&mut subjects[..1], &plan, &suite, &mut played);
    }

    let mut doubts = parallel::each(subjects, |subject| subject.finish()).concat();
    interrupt::check()?;

    let Played {
        cases, exposure, ..
    } = played;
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
