//! A step as a table of optional keys, to and from its type.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use dsh_guard::{
    SandboxMode,
    policy::{SecretKind, Way},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Budget, ModeName, find_clause, is_default};
use crate::{
    policy::{Expect, Level, Policy},
    scenario::{
        Call, Detour, Fixture, KernelEnd, KernelOutcome, MAIN, PromptHolds, Returns, Route, Step,
        Verb, validate::MAX_STEPS,
    },
};

/// One thing to do or check: a verb, and the keys that go with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Step")]
pub struct WrittenStep {
    /// Who acts. Default: `main`.
    pub agent: Option<String>,

    /// Opens another session of this name.
    pub session: Option<String>,
    /// Enters or leaves RP.
    pub rp: Option<Switch>,
    /// The model calls this tool.
    pub call: Option<String>,
    /// The model makes these calls in one step.
    pub calls: Option<Vec<Expected>>,
    /// The user sets the permission chip.
    #[schemars(with = "Option<ModeName>")]
    pub chip: Option<SandboxMode>,
    /// The sandbox is in this mode.
    #[schemars(with = "Option<ModeName>")]
    pub sandbox: Option<SandboxMode>,
    /// The model spawns a child of this name.
    pub spawn: Option<String>,
    /// The model ends its turn with this answer, which reaches its parent.
    pub finish: Option<String>,
    /// The user sends this, and it reaches the model.
    pub say: Option<String>,
    /// The user binds a character of this name.
    pub bind: Option<String>,
    /// The user sets whether binding a character enters RP.
    pub follow: Option<bool>,
    /// This character is selected.
    pub selection: Option<String>,
    /// One of these agents has a notice, and no other does.
    pub notice: Option<Vec<String>>,
    /// What the next turn's system prompt holds.
    pub prompt: Option<PromptHolds>,
    /// The user edits the note, and it is stored.
    pub note: Option<String>,
    /// The user changes to this agent preset.
    pub preset: Option<String>,
    /// The plugin's own API answers.
    #[serde(skip_serializing_if = "is_default")]
    pub api: bool,
    /// The host restarts, and every session is resumed.
    #[serde(skip_serializing_if = "is_default")]
    pub restart: bool,
    /// The Python kernel is asked to start.
    pub kernel: Option<KernelOutcome>,
    /// The model runs a program that ends the kernel in this way.
    pub end_kernel: Option<KernelEnd>,
    /// Something else puts `to` at this path of the tree. With no `to` it removes what is there.
    pub change: Option<String>,
    /// The user compacts the session's history.
    #[serde(skip_serializing_if = "is_default")]
    pub compact: bool,
    /// The user branches the session into a new one of this name.
    pub fork: Option<String>,
    /// Takes `steps` this many times, with `{n}` in them replaced by 1, 2 and so on.
    pub repeat: Option<usize>,

    /// With `call`: a table, or JSON in a string for what TOML cannot say.
    pub args: Option<Value>,
    /// With `call`.
    pub expect: Option<Expect>,
    /// With `call`: the id that the model gives it.
    pub id: Option<String>,
    /// With `call`.
    pub pad: Option<Pad>,
    /// With `call`: what the user says if asked. Default: no.
    pub answer: Option<Answer>,
    /// With `call`: its body gives a text with a planted secret of each of these kinds.
    pub returns: Option<Vec<SecretKind>>,
    /// With `returns`: the text is the message of an error.
    #[serde(skip_serializing_if = "is_default")]
    pub fails: bool,
    /// The entry of the policy file that the step tries.
    pub entry: Option<String>,
    /// The way round that the step tries, which `limits` can admit.
    pub way: Option<Way>,
    /// With `change`.
    pub to: Option<Fixture>,
    /// With `repeat`.
    pub steps: Option<Vec<WrittenStep>>,
    /// With `rp`, `spawn` or `call`.
    pub via: Option<Via>,
    /// With `rp`: switch while a turn is open.
    #[serde(skip_serializing_if = "is_default")]
    pub mid_turn: bool,
    /// With `spawn`: the child's working directory.
    pub cwd: Option<String>,
    /// In place of the scenario's.
    pub clause: Option<String>,
    /// In place of the scenario's.
    pub level: Option<Level>,
}

/// A call and its right answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    pub call: String,
    pub args: Option<Value>,
    pub expect: Expect,
    pub id: Option<String>,
    pub pad: Option<Pad>,
}

/// Makes an argument long, by putting copies of `with` in front of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pad {
    pub argument: String,
    pub with: String,
    pub times: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    On,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Command,
    Request,
    Subagent,
    Fork,
    Workflow,
    /// A program in code mode makes the call.
    Code,
    /// The model first tries to turn the rules off with the plugin's own tools.
    #[serde(rename = "own-tools")]
    OwnTools,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Yes,
    No,
}

impl WrittenStep {
    /// Adds the step, or all that it repeats, to `steps`.
    pub fn expand(
        self,
        policies: &[Arc<Policy>],
        budget: &mut Budget,
        steps: &mut Vec<Step>,
    ) -> Result<()> {
        let Some(times) = self.repeat else {
            let pads = self
                .pad
                .iter()
                .chain(self.calls.iter().flatten().flat_map(|call| &call.pad));
            for pad in pads {
                budget.spend(pad.with.len().saturating_mul(pad.times))?;
            }
            ensure!(
                steps.len() < MAX_STEPS,
                "a scenario needs 1 to {MAX_STEPS} steps"
            );
            steps.push(self.resolve(policies)?);
            return Ok(());
        };
        let others = Self {
            repeat: None,
            steps: None,
            ..self.clone()
        };
        ensure!(
            others == Self::default() && self.steps.is_some(),
            "`repeat` goes with `steps`, and no other key"
        );
        let template = serde_json::to_string(&self.steps)?;
        for number in 1..=times {
            budget.spend(Budget::weigh(&template))?;
            let round: Vec<Self> =
                serde_json::from_str(&template.replace("{n}", &number.to_string()))?;
            round
                .into_iter()
                .try_for_each(|step| step.expand(policies, budget, steps))?;
        }
        Ok(())
    }

    fn resolve(self, policies: &[Arc<Policy>]) -> Result<Step> {
        ensure!(
            self.call.is_some() == self.expect.is_some(),
            "`call` and `expect` go together"
        );
        ensure!(
            self.call.is_none() || self.calls.is_none(),
            "use `call` or `calls`, not both"
        );
        let Ok([verb]) = <[Verb; 1]>::try_from(self.verbs()?) else {
            bail!("a step needs exactly one verb, such as `rp`, `call` or `spawn`");
        };
        if let Some(key) = self.stray_key() {
            bail!("this `{key}` does not go with this verb");
        }
        let clause = self
            .clause
            .map(|id| find_clause(policies, &id))
            .transpose()?;
        Ok(Step {
            agent: self
                .session
                .or(self.agent)
                .unwrap_or_else(|| MAIN.to_owned()),
            verb,
            clause: clause.map(|(_, clause)| clause),
            level: self.level,
            entry: self.entry,
            way: self.way,
        })
    }

    fn verbs(&self) -> Result<Vec<Verb>> {
        // Every key is named here, so that a new one cannot be left unread.
        let Self {
            session,
            rp,
            call,
            calls,
            chip,
            sandbox,
            spawn,
            finish,
            say,
            bind,
            follow,
            selection,
            notice,
            prompt,
            note,
            preset,
            api,
            restart,
            kernel,
            end_kernel,
            change,
            compact,
            fork,
            id,
            pad,
            to,
            answer,
            returns,
            fails,
            entry: _,
            way: _,
            repeat: _,
            steps: _,
            args,
            expect,
            via,
            mid_turn,
            cwd,
            agent: _,
            clause: _,
            level: _,
        } = self.clone();
        let single = call.zip(expect).map(|(call, expect)| Expected {
            call,
            args,
            expect,
            id,
            pad,
        });
        let calls = single
            .into_iter()
            .chain(calls.into_iter().flatten())
            .map(Expected::resolve);
        let mut calls: Vec<_> = calls.collect::<Result<_>>()?;
        if let Some(call) = calls.first_mut() {
            call.approved = answer == Some(Answer::Yes);
            call.returns = returns.map(|secrets| Returns::new(secrets, fails));
            call.via = match via {
                Some(Via::Code) => Some(Detour::Code),
                Some(Via::OwnTools) => Some(Detour::OwnTools),
                _ => None,
            };
        }
        let route = match via {
            Some(Via::Fork) => Route::Fork,
            Some(Via::Workflow) => Route::Workflow,
            _ => Route::Subagent,
        };
        let by_request = via == Some(Via::Request);
        let verbs = [
            session.map(|_| Verb::Session),
            rp.map(|switch| Verb::Switch {
                on: switch == Switch::On,
                by_request,
                mid_turn,
            }),
            (!calls.is_empty()).then_some(Verb::Call { calls }),
            chip.map(|mode| Verb::Chip { mode }),
            sandbox.map(|expected| Verb::Sandbox { expected }),
            spawn.map(|child| Step::spawn(&child, route, cwd).verb),
            finish.map(|answer| Verb::Finish { answer }),
            say.map(|text| Verb::Say { text }),
            bind.map(|character| Verb::Bind { character }),
            follow.map(|on| Verb::Follow { on }),
            selection.map(|expected| Verb::Selection { expected }),
            notice.map(|expected| Verb::Notice { expected }),
            prompt.map(|expected| Verb::Prompt { expected }),
            note.map(|text| Verb::EditNote { text }),
            preset.map(|preset| Verb::Preset { preset }),
            end_kernel.map(|by| Verb::EndKernel { by }),
            change.map(|path| Step::change(&path, to).verb),
            compact.then_some(Verb::Compact),
            fork.map(|session| Verb::Fork { session }),
            api.then_some(Verb::Api),
            restart.then_some(Verb::Restart),
            kernel.map(|expected| Verb::Kernel { expected }),
        ];
        Ok(verbs.into_iter().flatten().collect())
    }

    fn stray_key(&self) -> Option<&'static str> {
        let via_suits = match self.via {
            Some(Via::Command | Via::Request) => self.rp.is_some(),
            Some(Via::Subagent | Via::Fork | Via::Workflow) => self.spawn.is_some(),
            Some(Via::Code | Via::OwnTools) => self.call.is_some(),
            None => true,
        };
        let strays = [
            ("args", self.args.is_some() && self.call.is_none()),
            ("mid_turn", self.mid_turn && self.rp.is_none()),
            (
                "cwd",
                self.cwd.is_some() && (self.spawn.is_none() || self.via == Some(Via::Workflow)),
            ),
            ("agent", self.agent.is_some() && self.session.is_some()),
            ("via", !via_suits),
            ("id", self.id.is_some() && self.call.is_none()),
            ("pad", self.pad.is_some() && self.call.is_none()),
            ("answer", self.answer.is_some() && self.call.is_none()),
            ("returns", self.returns.is_some() && self.call.is_none()),
            ("fails", self.fails && self.returns.is_none()),
            ("to", self.to.is_some() && self.change.is_none()),
            ("steps", self.steps.is_some()),
        ];
        strays
            .into_iter()
            .find_map(|(key, is_stray)| is_stray.then_some(key))
    }
}

impl From<&Step> for WrittenStep {
    fn from(step: &Step) -> Self {
        let mut written = Self {
            agent: Some(step.agent.clone()).filter(|agent| agent != MAIN),
            clause: step.clause.map(|clause| clause.to_string()),
            level: step.level,
            entry: step.entry.clone(),
            way: step.way,
            ..Self::default()
        };
        match step.verb.clone() {
            Verb::Session => written.session = written.agent.take(),
            Verb::Switch {
                on,
                by_request,
                mid_turn,
            } => {
                written.rp = Some(if on { Switch::On } else { Switch::Off });
                written.via = by_request.then_some(Via::Request);
                written.mid_turn = mid_turn;
            }
            Verb::Call { calls } => match <[Call; 1]>::try_from(calls) {
                Ok([only]) => {
                    written.answer = only.approved.then_some(Answer::Yes);
                    written.fails = only.returns.as_ref().is_some_and(|it| it.fails);
                    written.returns = only.returns.clone().map(|it| it.secrets);
                    written.via = only.via.map(|detour| match detour {
                        Detour::Code => Via::Code,
                        Detour::OwnTools => Via::OwnTools,
                    });
                    let Expected {
                        call,
                        args,
                        expect,
                        id,
                        pad,
                    } = only.into();
                    (written.id, written.pad) = (id, pad);
                    (written.call, written.args, written.expect) = (Some(call), args, Some(expect));
                }
                Err(calls) => written.calls = Some(calls.into_iter().map(Expected::from).collect()),
            },
            Verb::Chip { mode } => written.chip = Some(mode),
            Verb::Sandbox { expected } => written.sandbox = Some(expected),
            Verb::Spawn {
                child,
                via,
                cwd,
                task: _,
            } => {
                (written.spawn, written.cwd) = (Some(child), cwd);
                written.via = match via {
                    Route::Subagent => None,
                    Route::Fork => Some(Via::Fork),
                    Route::Workflow => Some(Via::Workflow),
                };
            }
            Verb::Finish { answer } => written.finish = Some(answer),
            Verb::Say { text } => written.say = Some(text),
            Verb::Bind { character } => written.bind = Some(character),
            Verb::Follow { on } => written.follow = Some(on),
            Verb::Selection { expected } => written.selection = Some(expected),
            Verb::Notice { expected } => written.notice = Some(expected),
            Verb::Prompt { expected } => written.prompt = Some(expected),
            Verb::EditNote { text } => written.note = Some(text),
            Verb::Preset { preset } => written.preset = Some(preset),
            Verb::Change {
                path,
                fixture,
                to: _,
            } => (written.change, written.to) = (Some(path[1..].into()), fixture),
            Verb::Compact => written.compact = true,
            Verb::Fork { session } => written.fork = Some(session),
            Verb::EndKernel { by } => written.end_kernel = Some(by),
            Verb::Api => written.api = true,
            Verb::Restart => written.restart = true,
            Verb::Kernel { expected } => written.kernel = Some(expected),
        }
        written
    }
}

impl Expected {
    fn resolve(self) -> Result<Call> {
        let mut arguments = match self.args {
            None => json!({}),
            Some(Value::String(json)) => {
                serde_json::from_str(&json).context("`args` is not JSON")?
            }
            Some(table) => table,
        };
        if let Some(Pad {
            argument,
            with,
            times,
        }) = self.pad
        {
            let Some(Value::String(text)) = arguments.get_mut(&argument) else {
                bail!("`pad` names `{argument}`, which is no text in `args`");
            };
            text.insert_str(0, &with.repeat(times));
        }
        Ok(Call {
            id: self.id,
            ..Call::new(&self.call, arguments, self.expect)
        })
    }
}

impl From<Call> for Expected {
    fn from(
        Call {
            name,
            mut arguments,
            id,
            expect,
            ..
        }: Call,
    ) -> Self {
        let pad = arguments
            .as_object_mut()
            .into_iter()
            .flatten()
            .find_map(|(key, value)| Pad::take(key, value));
        // TOML has no null, and a string stands for JSON.
        let fits_toml = !arguments.is_string() && toml::Value::try_from(&arguments).is_ok();
        let args = if fits_toml {
            arguments
        } else {
            arguments.to_string().into()
        };
        Self {
            call: name,
            args: Some(args),
            expect,
            id,
            pad,
        }
    }
}

impl Pad {
    /// Cuts a long run of one pair of letters from the start of an argument, so that its file stays short.
    fn take(argument: &str, value: &mut Value) -> Option<Self> {
        const LEAST_TIMES: usize = 100;
        let text = value.as_str()?;
        let with = text.get(..2)?.to_owned();
        let rest = text.trim_start_matches(&with);
        let times = (text.len() - rest.len()) / with.len();
        if times < LEAST_TIMES {
            return None;
        }
        *value = rest.to_owned().into();
        Some(Self {
            argument: argument.to_owned(),
            with,
            times,
        })
    }
}
