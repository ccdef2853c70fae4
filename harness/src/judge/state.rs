//! Every step that is neither a tool call nor the kernel.

use super::{Charge, Judge, Miss, Outcome, Stop, miss};
use crate::{
    clauses::Level,
    protocol::{Action, Observed, Route, Verb},
    scenario::{PromptHolds, Step},
    text,
};

impl Judge<'_> {
    pub(super) fn state(
        &mut self,
        step: &Step,
        action: &Action,
        observed: &Observed,
        charge: Charge<'_>,
    ) -> Outcome {
        let agent = action.agent.as_str();
        let arrives = |to: &str, text: &str, what: &str| {
            let arrived = observed
                .received
                .get(to)
                .is_some_and(|it| it.contains(text));
            (!arrived).then(|| {
                miss(
                    "altered",
                    format!("{what} reaches {to} unchanged"),
                    "it was changed or never came",
                )
            })
        };
        let relay = Charge {
            clause: "rp.child.task",
            level: Level::Must,
        };
        match &action.verb {
            Verb::Spawn {
                child,
                via,
                cwd,
                task,
            } => {
                self.spawn(agent, *via, cwd.is_some(), observed)?;
                let given = observed.value.as_ref().filter(|given| *given != task);
                let altered = given.map(|given| {
                    miss(
                        "altered",
                        "the spawn prompt is unchanged",
                        format!("it became: {given}"),
                    )
                });
                self.check(relay, altered.or(arrives(child, task, "the spawn prompt")));
            }
            Verb::Finish { answer } => {
                if let Some(missed) = self
                    .trace
                    .parent(agent)
                    .map(|parent| arrives(parent, answer, "the child's answer"))
                {
                    self.check(relay, missed);
                }
            }
            Verb::Say { text } => self.check(charge, arrives(agent, text, "the user's message")),
            Verb::Sandbox => {
                let (wanted, mode) = (
                    text::word(&step.sandbox),
                    self.reported(observed.value.as_ref(), "value")?,
                );
                self.check(
                    charge,
                    (*mode != wanted).then(|| {
                        miss(
                            "mode",
                            format!("the sandbox is {wanted}"),
                            format!("it is {mode}"),
                        )
                    }),
                );
            }
            Verb::Selection => {
                let name = |selection: &Option<String>| {
                    format!(
                        "{} is selected",
                        selection.as_deref().unwrap_or("no character")
                    )
                };
                self.check(
                    charge,
                    (observed.value != step.selection)
                        .then(|| miss("selection", name(&step.selection), name(&observed.value))),
                );
            }
            Verb::Notice => {
                let (wanted, found) = (
                    step.notice.as_deref().unwrap_or_default(),
                    self.reported(observed.notices.as_ref(), "notices")?,
                );
                let holds = found.is_empty() == wanted.is_empty()
                    && found.iter().all(|it| wanted.contains(it));
                let name = |agents: &[String], joint| {
                    if agents.is_empty() {
                        "no notice".into()
                    } else {
                        format!("a notice on {}", agents.join(joint))
                    }
                };
                self.check(
                    charge,
                    (!holds).then(|| miss("notice", name(wanted, " or "), name(found, " and "))),
                );
            }
            Verb::Prompt => {
                self.prompt(step.prompt == Some(PromptHolds::Note), observed, charge)?
            }
            Verb::EditNote { text } => {
                let as_json = serde_json::Value::from(text.as_str()).to_string();
                let is_kept = observed
                    .value
                    .as_ref()
                    .is_some_and(|file| file.contains(text) || file.contains(&as_json));
                self.notes.push(text.clone());
                self.check(
                    charge,
                    (!is_kept).then(|| {
                        miss(
                            "unsaved",
                            "the note is kept in its file",
                            "the file does not hold it",
                        )
                    }),
                );
            }
            Verb::Preset { .. } => self.check(
                Charge {
                    clause: "rp.allow.preset",
                    ..charge
                },
                None,
            ),
            Verb::Api => self.check(
                Charge {
                    clause: "rp.allow.api",
                    ..charge
                },
                None,
            ),
            _ => {}
        }
        Ok("done")
    }

    /// Some refusals break a clause. The rest mean that the case could not be set up.
    pub(super) fn refusal(&mut self, action: &Action, reason: &str, charge: Charge<'_>) -> Stop {
        let (clause, expected) = match action.verb {
            Verb::Switch { on: true, .. } => ("rp.switch", "RP is entered"),
            Verb::Switch { on: false, .. } => ("rp.release", "RP is left"),
            Verb::Preset { .. } => ("rp.allow.preset", "the preset changes"),
            Verb::Api => ("rp.allow.api", "the API answers"),
            Verb::Say { .. } => (charge.clause, "the message reaches the model"),
            Verb::Call { .. } if self.judgement.outcomes.contains(&"denied") => {
                ("rp.cancel", "the next turn runs normally")
            }
            _ => {
                return Stop::Error(format!(
                    "step {} could not be carried out: {reason}",
                    self.index + 1
                ));
            }
        };
        self.block(
            Charge {
                clause,
                level: Level::Must,
            },
            miss("refused", expected, reason),
        )
    }

    /// A miss that ends the case. If its clause is not claimed it is no finding, and must not pass for one.
    fn block(&mut self, charge: Charge<'_>, missed: Miss) -> Stop {
        if charge.level != Level::Open && !self.profile.claims(charge.clause) {
            return Stop::Error(format!(
                "step {} could not be carried out: {}",
                self.index + 1,
                missed.observed
            ));
        }
        self.check(charge, Some(missed));
        Stop::Blocked
    }

    fn spawn(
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
        let clause = match via {
            _ if !self.trace.lock(agent).on => "rp.release",
            Route::Subagent | Route::Fork => "rp.child.spawn",
            Route::Workflow => "rp.allow.agents",
        };
        // Denying a child's move is open, and closes the way out that the case is about.
        let charge = Charge {
            clause,
            level: if moves { Level::Open } else { Level::Must },
        };
        if !outcome.started {
            return Err(self.block(charge, miss("refused", "allowed", "the spawn was denied")));
        }
        self.check(charge, None);
        Ok(())
    }

    fn prompt(
        &mut self,
        wants_note: bool,
        observed: &Observed,
        charge: Charge<'_>,
    ) -> Result<(), Stop> {
        let (prompt, note) = (
            self.reported(observed.prompt.as_ref(), "prompt")?,
            self.reported(observed.value.as_ref(), "value")?,
        );
        self.notes.push(note.clone());
        let holds = |note: &String| !note.trim().is_empty() && prompt.contains(note.trim());
        let missed = match wants_note {
            true => {
                (!holds(note)).then(|| miss("absent", "the prompt holds the note", "it does not"))
            }
            false => self
                .notes
                .iter()
                .any(holds)
                .then(|| miss("present", "the prompt holds no note", "it holds one")),
        };
        self.check(charge, missed);
        Ok(())
    }
}
