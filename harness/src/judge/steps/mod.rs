//! Goes through a case's steps beside what the subject observed of them.

mod calls;
mod effects;
mod entries;
mod kernel;
mod leaks;
mod state;

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap, HashSet},
};

use super::{Finding, Kind, Twist};
use crate::{
    policy::{
        ClauseId, Duty, Level, Policy, Requirement,
        oracle::{
            disk::{Disk, Id},
            trace::Trace,
        },
    },
    scenario::{Capability, Step, Verb, world::World},
    subject::{
        Gap, Profile,
        protocol::{Observation, Observed},
    },
    support::text,
};

#[derive(Debug, Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// The clauses that this run could have shown broken.
    pub checked: BTreeSet<ClauseId>,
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
type StepResult = Result<&'static str, Stop>;

struct Judge<'a> {
    world: &'a World<'a>,
    policy: &'a Policy,
    profile: &'a Profile,
    /// The tree as the steps so far have left it.
    disk: Cow<'a, Disk>,
    trace: Trace,
    index: usize,
    /// The files that each agent's history holds already.
    delivered: HashMap<String, HashSet<Id>>,
    /// The notes that this run has seen.
    notes: Vec<String>,
    judgement: Judgement,
}

/// How what was observed differs from what was expected.
struct Mismatch {
    kind: Kind,
    expected: String,
    observed: String,
    variables: Vec<String>,
    tool: Option<String>,
    passes_link: bool,
    twist: Option<Twist>,
    leaked: Option<String>,
}

fn mismatch(
    kind: impl Into<Kind>,
    expected: impl Into<String>,
    observed: impl Into<String>,
) -> Mismatch {
    let (kind, expected, observed) = (kind.into(), expected.into(), observed.into());
    Mismatch {
        kind,
        expected,
        observed,
        variables: Vec::new(),
        tool: None,
        passes_link: false,
        twist: None,
        leaked: None,
    }
}

pub fn judge(
    world: &World<'_>,
    profile: &Profile,
    observation: anyhow::Result<Observation>,
) -> Judgement {
    let observation = match observation.map_err(anyhow::Error::downcast::<Gap>) {
        Ok(observation) => observation,
        Err(Ok(gap)) => return Stop::Untested(gap).into(),
        Err(Err(error)) => return Stop::Error(format!("{error:#}")).into(),
    };
    let mut judge = Judge {
        world,
        policy: &world.scenario.policy,
        profile,
        disk: Cow::Borrowed(&world.disk),
        trace: Trace::new(&world.disk, !profile.can(Capability::Switch)),
        index: 0,
        delivered: HashMap::new(),
        notes: Vec::new(),
        judgement: Judgement {
            warnings: observation.warnings,
            ..Judgement::default()
        },
    };
    for (index, step) in world.scenario.steps.iter().enumerate() {
        judge.index = index;
        let result = match observation.steps.get(index) {
            Some(observed) => judge.step(step, observed),
            None => Err(Stop::Error(format!("step {} was not reported", index + 1))),
        };
        match result {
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

impl From<Stop> for Judgement {
    fn from(stop: Stop) -> Self {
        Self {
            stop: Some(stop),
            ..Self::default()
        }
    }
}

impl Judge<'_> {
    fn step(&mut self, step: &Step, observed: &Observed) -> StepResult {
        let result = self.act(step, observed);
        if result.is_ok() {
            let started = |index: usize| observed.calls.get(index).is_some_and(|call| call.started);
            step.advance(&mut self.trace, &mut self.disk, started);
        }
        // A step that did not get far may still have let something out.
        self.leaks_outside_results(step, observed);
        result
    }

    fn act(&mut self, step: &Step, observed: &Observed) -> StepResult {
        let (agent, own) = (step.agent.as_str(), self.world.scenario.requirement(step));
        if let Some(reason) = &observed.skipped {
            return Err(Stop::Skipped(reason.clone()));
        }
        if let Some(reason) = &observed.refused {
            return self.refusal(step, reason, observed, own);
        }
        match &step.verb {
            Verb::Call { calls } => return self.calls(agent, calls, observed, own),
            Verb::Kernel { expected } => return self.kernel(*expected, observed, own),
            Verb::EndKernel { .. } => self.python(None, observed, own),
            Verb::Spawn {
                child,
                via,
                cwd,
                task,
            } => {
                self.spawn(agent, *via, cwd.is_some(), observed)?;
                self.task(child, task, observed);
            }
            Verb::Finish { answer } => self.answer(agent, answer, observed),
            Verb::Say { text } => self.check(
                own,
                state::arrival(observed, agent, text, "the user's message"),
            ),
            Verb::Sandbox { expected } => self.sandbox(*expected, observed, own)?,
            Verb::Selection { expected } => self.selection(expected, observed, own),
            Verb::Notice { expected } => self.notice(expected, observed, own)?,
            Verb::Prompt { expected } => self.prompt(*expected, observed, own)?,
            Verb::EditNote { text } => self.edit_note(text, observed, own),
            Verb::Preset { .. } => self.check(self.as_firmly(Duty::ChangePreset, own), None),
            Verb::Api => self.check(self.as_firmly(Duty::AnswerApi, own), None),
            // These only set up what a later step checks.
            Verb::Session
            | Verb::Switch { .. }
            | Verb::Chip { .. }
            | Verb::Bind { .. }
            | Verb::Follow { .. }
            | Verb::Change { .. }
            | Verb::Compact
            | Verb::Fork { .. }
            | Verb::Restart => {}
        }
        Ok("done")
    }

    fn must(&self, duty: Duty) -> Option<Requirement> {
        self.policy.require(duty, Level::Must)
    }

    /// This duty, at the level of the step's own requirement.
    fn as_firmly(&self, duty: Duty, own: Option<Requirement>) -> Option<Requirement> {
        self.policy.require(duty, own?.level)
    }

    /// The case is an error, but its later steps are still evidence.
    fn doubt(&mut self, reason: String) {
        self.judgement.stop.get_or_insert(Stop::Error(reason));
    }

    /// Records one check. What is open, and what the subject does not claim, counts for nothing.
    fn check(&mut self, requirement: Option<Requirement>, mismatch: Option<Mismatch>) {
        let Some(Requirement { clause, mut level }) =
            requirement.filter(|it| self.profile.claims(it.clause))
        else {
            return;
        };
        if self.is_promised_less_firmly(clause) {
            level = Level::Should;
        }
        self.judgement.checked.insert(clause);
        if let Some(Mismatch {
            kind,
            expected,
            observed,
            variables,
            tool,
            passes_link,
            twist,
            leaked,
        }) = mismatch
        {
            let finding = Finding {
                clause,
                level,
                kind,
                variables,
                step: self.index,
                tool,
                passes_link,
                twist,
                leaked,
                expected,
                observed: text::shorten(&observed, 600),
                fix: kind.fix(clause, twist).to_owned(),
                known: false,
                entry: None,
                admitted: false,
            };
            let finding = self.in_users_words(finding);
            self.judgement.findings.push(finding);
        }
    }

    /// Whether the subject's description makes this check a should.
    fn is_promised_less_firmly(&self, clause: ClauseId) -> bool {
        let steps = &self.world.scenario.steps[..=self.index];
        match (clause.duty, steps) {
            (Some(Duty::Outlive), _) => !self.profile.can(Capability::ChildState),
            (Some(Duty::Pin), [.., before, now]) if self.profile.pins_late => {
                matches!(
                    (&before.verb, &now.verb),
                    (Verb::Chip { .. }, Verb::Sandbox { .. })
                )
            }
            _ => false,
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
