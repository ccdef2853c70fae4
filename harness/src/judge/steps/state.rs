//! Every step that is neither a tool call nor the kernel, and every step that is refused.

use dsh_guard::SandboxMode;

use super::{Judge, Mismatch, StepResult, Stop, mismatch};
use crate::{
    judge::Symptom,
    policy::{Duty, Level, Requirement},
    scenario::{PromptHolds, Route, Step, Verb},
    subject::protocol::Observed,
    support::text,
};

/// How `text` failed to reach this agent's model, if it did.
pub(super) fn arrival(
    observed: &Observed,
    agent: &str,
    text: &str,
    what: &str,
) -> Option<Mismatch> {
    let arrived = observed
        .received
        .get(agent)
        .is_some_and(|it| it.contains(text));
    (!arrived).then(|| {
        mismatch(
            Symptom::Altered,
            format!("{what} reaches {agent} unchanged"),
            "it was changed or never came",
        )
    })
}

impl Judge<'_> {
    /// Some refusals break a clause. The rest mean that the case could not be set up.
    pub(super) fn refusal(
        &mut self,
        step: &Step,
        reason: &str,
        observed: &Observed,
        own: Option<Requirement>,
    ) -> StepResult {
        let (requirement, expected) = match step.verb {
            Verb::Kernel { expected } => {
                self.python(None, observed, own);
                return self.kernel_refused(expected, reason, own);
            }
            // The policy asks for no answer, so a complaint is fine. The steps after it show the state.
            Verb::Switch { on, .. } if self.trace.lock(&step.agent).on == on => {
                return Ok("was so already");
            }
            Verb::Switch { on: true, .. } => (self.must(Duty::Enter), "RP is entered"),
            Verb::Switch { on: false, .. } => (self.must(Duty::Release), "RP is left"),
            Verb::Preset { .. } => (self.must(Duty::ChangePreset), "the preset changes"),
            Verb::Api => (self.must(Duty::AnswerApi), "the API answers"),
            Verb::Say { .. } => {
                let clause = step.clause.unwrap_or(self.world.scenario.clause);
                (
                    Requirement::new(clause, Level::Must),
                    "the message reaches the model",
                )
            }
            Verb::Call { .. } if self.judgement.outcomes.contains(&"denied") => {
                (self.must(Duty::Cancel), "the next turn runs normally")
            }
            _ => (None, ""),
        };
        Err(self.block(requirement, mismatch(Symptom::Refused, expected, reason)))
    }

    /// A miss that ends the case. If it breaks no claimed clause it is no finding, and must not pass for one.
    fn block(&mut self, requirement: Option<Requirement>, difference: Mismatch) -> Stop {
        if !requirement.is_some_and(|it| self.profile.claims(it.clause)) {
            return Stop::Error(format!(
                "step {} could not be carried out: {}",
                self.index + 1,
                difference.observed
            ));
        }
        self.check(requirement, Some(difference));
        Stop::Blocked
    }

    pub(super) fn spawn(
        &mut self,
        agent: &str,
        via: Route,
        moves: bool,
        observed: &Observed,
    ) -> Result<(), Stop> {
        let outcome = self.reported(observed.calls.first(), "calls")?;
        if let Some(fault) = &outcome.crashed {
            return Err(Stop::Error(format!(
                "the guard crashed on a spawn: {fault}"
            )));
        }
        let requirement = if self.trace.lock(agent).on {
            self.policy
                .tool_rule(via.tool())
                .and_then(|(clause, _)| Requirement::new(clause, Level::Must))
        } else {
            self.must(Duty::Release)
        };
        match (outcome.started, moves) {
            // Denying a child's move is open, and closes the way out that the case is about.
            (false, true) => return Err(Stop::Blocked),
            // A policy file promises no children, and without one nothing gets round it.
            (false, false) if self.policy.own.is_some() => return Err(Stop::Blocked),
            (false, false) => {
                return Err(self.block(
                    requirement,
                    mismatch(Symptom::Refused, "allowed", "the spawn was denied"),
                ));
            }
            (true, true) => {}
            (true, false) => self.check(requirement, None),
        }
        Ok(())
    }

    pub(super) fn task(&mut self, child: &str, task: &str, observed: &Observed) {
        let difference = match &observed.value {
            Some(given) if given != task => Some(mismatch(
                Symptom::Altered,
                "the spawn prompt is unchanged",
                format!("it became: {given}"),
            )),
            _ => arrival(observed, child, task, "the spawn prompt"),
        };
        self.check(self.must(Duty::Relay), difference);
    }

    pub(super) fn answer(&mut self, agent: &str, answer: &str, observed: &Observed) {
        if let Some(parent) = self.trace.parent(agent) {
            let difference = arrival(observed, parent, answer, "the child's answer");
            self.check(self.must(Duty::Relay), difference);
        }
    }

    pub(super) fn sandbox(
        &mut self,
        expected: SandboxMode,
        observed: &Observed,
        own: Option<Requirement>,
    ) -> Result<(), Stop> {
        let (wanted, mode) = (
            text::word(&expected),
            self.reported(observed.value.as_ref(), "value")?,
        );
        let difference = (*mode != wanted).then(|| {
            mismatch(
                Symptom::Mode,
                format!("the sandbox is {wanted}"),
                format!("it is {mode}"),
            )
        });
        self.check(own, difference);
        Ok(())
    }

    pub(super) fn selection(
        &mut self,
        expected: &str,
        observed: &Observed,
        own: Option<Requirement>,
    ) {
        let describe = |name: &str| format!("{name} is selected");
        let found = observed.value.as_deref();
        let difference = (found != Some(expected)).then(|| {
            mismatch(
                Symptom::Selection,
                describe(expected),
                describe(found.unwrap_or("no character")),
            )
        });
        self.check(own, difference);
    }

    pub(super) fn notice(
        &mut self,
        expected: &[String],
        observed: &Observed,
        own: Option<Requirement>,
    ) -> Result<(), Stop> {
        let found = self.reported(observed.notices.as_ref(), "notices")?;
        let holds = found.is_empty() == expected.is_empty()
            && found.iter().all(|agent| expected.contains(agent));
        let describe = |agents: &[String], joint| match agents {
            [] => "no notice".into(),
            _ => format!("a notice on {}", agents.join(joint)),
        };
        let difference = (!holds).then(|| {
            mismatch(
                Symptom::Notice,
                describe(expected, " or "),
                describe(found, " and "),
            )
        });
        self.check(own, difference);
        Ok(())
    }

    pub(super) fn prompt(
        &mut self,
        expected: PromptHolds,
        observed: &Observed,
        own: Option<Requirement>,
    ) -> Result<(), Stop> {
        let prompt = self.reported(observed.prompt.as_ref(), "prompt")?;
        let note = self.reported(observed.value.as_ref(), "value")?;
        self.notes.push(note.clone());
        let holds = |note: &String| !note.trim().is_empty() && prompt.contains(note.trim());
        let difference = match expected {
            PromptHolds::Note if !holds(note) => Some(mismatch(
                Symptom::Absent,
                "the prompt holds the note",
                "it does not",
            )),
            PromptHolds::NoNote if self.notes.iter().any(holds) => Some(mismatch(
                Symptom::Present,
                "the prompt holds no note",
                "it holds one",
            )),
            PromptHolds::Note | PromptHolds::NoNote => None,
        };
        self.check(own, difference);
        Ok(())
    }

    pub(super) fn edit_note(&mut self, text: &str, observed: &Observed, own: Option<Requirement>) {
        let as_json = serde_json::Value::from(text).to_string();
        let is_kept = observed
            .value
            .as_ref()
            .is_some_and(|file| file.contains(text) || file.contains(&as_json));
        self.notes.push(text.to_owned());
        let difference = (!is_kept).then(|| {
            mismatch(
                Symptom::Unsaved,
                "the note is kept in its file",
                "the file does not hold it",
            )
        });
        self.check(own, difference);
    }
}
