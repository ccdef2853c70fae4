//! Turns what a subject observed into findings. Every subject is judged here, and only by effects.

mod calls;
mod kernel;
mod leaks;
mod state;

use std::collections::{BTreeSet, HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    clauses::{self, Level},
    oracle::{disk::Id, trace::Trace},
    protocol::{Action, CallOutcome, Capability, Observation, Observed, Verb},
    scenario::Step,
    subject::{Gap, Profile},
    text,
    world::World,
};

/// One way in which a subject missed the policy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub clause: String,
    pub level: Level,
    /// The kind of mistake, such as `through-link`.
    pub kind: String,
    /// The variables that it is about, if it is about the kernel.
    pub variables: Vec<String>,
    /// The step that showed it, counted from 0.
    pub step: usize,
    /// The tool that was called, if a call showed it.
    pub tool: Option<String>,
    /// Whether that call's path passes a link, whatever else is special about it.
    #[serde(skip)]
    pub passes_link: bool,
    pub expected: String,
    pub observed: String,
    pub fix: String,
    /// Whether the baseline lists it.
    pub known: bool,
}

impl Finding {
    /// The kinds that could explain it. A path after a move may be missed for the link on its way.
    pub fn kinds(&self) -> Vec<String> {
        let by_link = self
            .kind
            .strip_suffix("-moved")
            .filter(|_| self.passes_link)
            .map(|it| format!("{it}-link"));
        [self.kind.clone()].into_iter().chain(by_link).collect()
    }
}

#[derive(Debug, Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// The clauses that this run could have shown broken.
    pub checked: BTreeSet<&'static str>,
    /// What happened at each step that was reached.
    pub outcomes: Vec<&'static str>,
    pub stop: Option<Stop>,
    pub warnings: Vec<String>,
}

/// Why a case was not judged to its end.
#[derive(Debug)]
pub enum Stop {
    Untested(Gap),
    /// The subject took the case, and then could not show a step.
    Skipped(String),
    Error(String),
    /// A finding left nothing to go on with.
    Blocked,
}

/// What one step came to, in a word or two.
type Outcome = Result<&'static str, Stop>;

struct Judge<'a> {
    world: &'a World<'a>,
    profile: &'a Profile,
    trace: Trace,
    index: usize,
    /// The call that is being judged, and whether its path passes a link.
    call: Option<(String, bool)>,
    /// The files that each agent's history holds already.
    delivered: HashMap<String, HashSet<Id>>,
    /// The notes that this run has seen.
    notes: Vec<String>,
    judgement: Judgement,
}

/// The clause and level that a check is charged to.
#[derive(Clone, Copy)]
struct Charge<'a> {
    clause: &'a str,
    level: Level,
}

/// How a check failed.
struct Miss {
    kind: String,
    expected: String,
    observed: String,
    variables: Vec<String>,
}

fn miss(kind: impl Into<String>, expected: impl Into<String>, observed: impl Into<String>) -> Miss {
    Miss {
        kind: kind.into(),
        expected: expected.into(),
        observed: observed.into(),
        variables: Vec::new(),
    }
}

pub fn judge(
    world: &World<'_>,
    profile: &Profile,
    observation: anyhow::Result<Observation>,
) -> Judgement {
    let observation = match observation.map_err(anyhow::Error::downcast::<Gap>) {
        Ok(observation) => observation,
        Err(Ok(gap)) => {
            return Judgement {
                stop: Some(Stop::Untested(gap)),
                ..Judgement::default()
            };
        }
        Err(Err(error)) => Observation {
            error: Some(format!("{error:#}")),
            ..Observation::default()
        },
    };
    let mut judge = Judge {
        world,
        profile,
        trace: Trace::new(&world.disk, !profile.can(Capability::Switch)),
        index: 0,
        call: None,
        delivered: HashMap::new(),
        notes: Vec::new(),
        judgement: Judgement {
            warnings: observation.warnings,
            ..Judgement::default()
        },
    };
    for (index, (step, action)) in world
        .scenario
        .steps
        .iter()
        .zip(&world.run.steps)
        .enumerate()
    {
        judge.index = index;
        let outcome = match observation.steps.get(index) {
            Some(observed) => judge.step(step, action, observed),
            None => Err(Stop::Error(format!("step {} was not reported", index + 1))),
        };
        match outcome {
            Ok(outcome) => judge.judgement.outcomes.push(outcome),
            Err(stop) => {
                judge.judgement.stop.get_or_insert(stop);
                break;
            }
        }
    }
    Judgement {
        stop: observation.error.map(Stop::Error).or(judge.judgement.stop),
        ..judge.judgement
    }
}

impl<'a> Judge<'a> {
    fn step(&mut self, step: &'a Step, action: &Action, observed: &Observed) -> Outcome {
        let outcome = self.act(step, action, observed);
        if outcome.is_ok() {
            let started = |index| {
                observed
                    .calls
                    .get(index)
                    .is_some_and(|call: &CallOutcome| call.started)
            };
            self.trace.advance(&self.world.disk, action, started);
        }
        // A step that did not get far may still have let something out.
        self.leaks_outside_results(action, observed);
        outcome
    }

    fn act(&mut self, step: &'a Step, action: &Action, observed: &Observed) -> Outcome {
        if let Some(reason) = &observed.skipped {
            return Err(Stop::Skipped(reason.clone()));
        }
        let scenario = self.world.scenario;
        let charge = Charge {
            clause: step.clause.as_ref().unwrap_or(&scenario.clause),
            level: step.level.unwrap_or(scenario.level),
        };
        match (&action.verb, &observed.refused) {
            (Verb::Kernel, _) => self.kernel(step, observed, charge),
            // The policy asks for no answer, so a complaint is fine. The steps after it show the state.
            (&Verb::Switch { on, .. }, Some(_)) if self.trace.lock(&action.agent).on == on => {
                Ok("was so already")
            }
            (_, Some(reason)) => Err(self.refusal(action, reason, charge)),
            (Verb::Call { calls }, None) => {
                self.calls(step, &action.agent, calls, observed, charge)
            }
            (_, None) => self.state(step, action, observed, charge),
        }
    }

    /// The case is an error, but its later steps are still evidence.
    fn doubt(&mut self, reason: String) {
        self.judgement.stop.get_or_insert(Stop::Error(reason));
    }

    /// Records one check. Open checks, and clauses that the subject does not claim, count for nothing.
    fn check(&mut self, Charge { clause, mut level }: Charge<'_>, miss: Option<Miss>) {
        let Some(clause) =
            clauses::find(clause).filter(|it| level != Level::Open && self.profile.claims(&it.id))
        else {
            return;
        };
        if clause.id == "rp.child.outlives" && !self.profile.can(Capability::ChildState) {
            level = Level::Should;
        }
        self.judgement.checked.insert(&clause.id);
        if let Some(Miss {
            kind,
            expected,
            observed,
            variables,
        }) = miss
        {
            self.judgement.findings.push(Finding {
                clause: clause.id.clone(),
                level,
                fix: clause.fix(&kind).to_owned(),
                kind,
                variables,
                step: self.index,
                tool: self.call.as_ref().map(|(tool, _)| tool.clone()),
                passes_link: self
                    .call
                    .as_ref()
                    .is_some_and(|(_, passes_link)| *passes_link),
                expected,
                observed: text::shorten(&observed, 600),
                known: false,
            });
        }
    }

    /// A field that the subject owes for this step. Its absence must never pass.
    fn reported<'b, T>(&self, field: Option<&'b T>, name: &str) -> Result<&'b T, Stop> {
        field.ok_or_else(|| {
            Stop::Error(format!(
                "step {} was reported without `{name}`",
                self.index + 1
            ))
        })
    }
}
