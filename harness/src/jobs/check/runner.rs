//! Taking cases through one subject to the judge.

use anyhow::{Result, anyhow};

use crate::{
    judge::{Case, Stop, judge},
    scenario::{Scenario, world::World},
    subject::{Gap, Profile, Subject, protocol::Observation},
    support::interrupt,
};

/// A subject that breaks down this often in a row would only cost a time-out for each case left.
const MOST_BREAKDOWNS_IN_A_ROW: usize = 8;

pub struct Runner<'a> {
    pub subject: &'a mut dyn Subject,
    /// How many of the latest cases broke down.
    pub breakdowns: usize,
}

impl<'a> Runner<'a> {
    pub fn new(subject: &'a mut dyn Subject) -> Self {
        Self {
            subject,
            breakdowns: 0,
        }
    }

    pub fn one(&mut self, scenario: &Scenario) -> Case {
        self.together(&[scenario]).remove(0)
    }

    /// One case, or several that share a restart.
    pub fn together(&mut self, batch: &[&Scenario]) -> Vec<Case> {
        let prepared: Vec<_> = batch
            .iter()
            .map(|scenario| prepare(self.subject.profile(), scenario))
            .collect();
        let mut observations = self
            .observe(&prepared.iter().flatten().collect::<Vec<_>>())
            .into_iter();
        let given_up = || {
            Err(anyhow!(
                "not run: the {MOST_BREAKDOWNS_IN_A_ROW} cases before it all broke down"
            ))
        };
        let judgements = prepared.into_iter().map(|world| match world {
            Ok(world) => judge(
                &world,
                self.subject.profile(),
                observations.next().unwrap_or_else(given_up),
            ),
            Err(stop) => stop.into(),
        });
        batch
            .iter()
            .zip(judgements)
            .map(|(scenario, judgement)| Case::new(scenario, judgement))
            .collect()
    }

    fn observe(&mut self, worlds: &[&World<'_>]) -> Vec<Result<Observation>> {
        let observations = match worlds {
            [] => Vec::new(),
            _ if self.breakdowns >= MOST_BREAKDOWNS_IN_A_ROW || interrupt::requested() => {
                Vec::new()
            }
            [world] => vec![self.subject.observe(world)],
            _ => self.subject.observe_restarts(worlds),
        };
        for observation in &observations {
            let is_whole = observation
                .as_ref()
                .map_or_else(|error| error.is::<Gap>(), |it| it.error.is_none());
            self.breakdowns = if is_whole { 0 } else { self.breakdowns + 1 };
        }
        observations
    }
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
