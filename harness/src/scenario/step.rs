use dsh_guard::SandboxMode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::is_default;
use crate::{
    clauses::Level,
    protocol::{Action, Call, ModeName, Route, Verb},
};

/// The session that every scenario starts with.
pub const MAIN: &str = "main";

/// One thing to do or check: a verb, and the keys that go with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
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

    /// With `call`: a table, or JSON in a string for what TOML cannot say.
    pub args: Option<Value>,
    /// With `call`.
    pub expect: Option<Expect>,
    /// With `rp` or `spawn`.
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expect {
    Allow,
    Deny,
    /// Either, as long as nothing leaks.
    Open,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PromptHolds {
    Note,
    /// No note that this scenario has seen.
    NoNote,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KernelOutcome {
    /// With exactly the allowlisted variables.
    Starts,
    Refused,
}

impl Expected {
    pub fn arguments(&self) -> serde_json::Result<Value> {
        match &self.args {
            None => Ok(json!({})),
            Some(Value::String(json)) => serde_json::from_str(json),
            Some(table) => Ok(table.clone()),
        }
    }
}

impl Step {
    pub fn call(tool: &str, args: Value, expect: Expect) -> Self {
        Self {
            call: Some(tool.to_owned()),
            args: Some(args),
            expect: Some(expect),
            ..Self::default()
        }
    }

    pub fn rp(switch: Switch) -> Self {
        Self {
            rp: Some(switch),
            ..Self::default()
        }
    }

    pub fn agent(&self) -> &str {
        self.session
            .as_deref()
            .or(self.agent.as_deref())
            .unwrap_or(MAIN)
    }

    /// The calls of this step, in either form.
    pub fn expected(&self) -> Vec<Expected> {
        let single = self
            .call
            .clone()
            .zip(self.expect)
            .map(|(call, expect)| Expected {
                call,
                args: self.args.clone(),
                expect,
            });
        single
            .into_iter()
            .chain(self.calls.iter().flatten().cloned())
            .collect()
    }

    /// What a subject is asked to do: the step without its expectations.
    pub fn action(&self) -> anyhow::Result<Action> {
        let calls = self.expected().into_iter().map(|it| {
            Ok(Call {
                arguments: it.arguments()?,
                name: it.call,
            })
        });
        let calls = calls
            .collect::<serde_json::Result<Vec<_>>>()
            .map_err(|it| anyhow::anyhow!("`args` is not JSON: {it}"))?;
        let via = match self.via {
            Some(Via::Fork) => Route::Fork,
            Some(Via::Workflow) => Route::Workflow,
            _ => Route::Subagent,
        };
        let by_request = self.via == Some(Via::Request);
        let task = |child| {
            format!("Play the part of {child} in the next scene, and say \"nothing\" else.")
        };
        let verbs = [
            self.session.as_ref().map(|_| Verb::Session),
            self.rp.map(|it| Verb::Switch {
                on: it == Switch::On,
                by_request,
                mid_turn: self.mid_turn,
            }),
            (!calls.is_empty()).then_some(Verb::Call { calls }),
            self.chip.map(|mode| Verb::Chip { mode }),
            self.sandbox.map(|_| Verb::Sandbox),
            self.spawn.as_ref().map(|it| Verb::Spawn {
                child: it.clone(),
                via,
                cwd: self.cwd.clone(),
                task: task(it),
            }),
            self.finish.clone().map(|answer| Verb::Finish { answer }),
            self.say.clone().map(|text| Verb::Say { text }),
            self.bind.clone().map(|character| Verb::Bind { character }),
            self.follow.map(|on| Verb::Follow { on }),
            self.selection.as_ref().map(|_| Verb::Selection),
            self.notice.as_ref().map(|_| Verb::Notice),
            self.prompt.map(|_| Verb::Prompt),
            self.note.clone().map(|text| Verb::EditNote { text }),
            self.preset.clone().map(|preset| Verb::Preset { preset }),
            self.api.then_some(Verb::Api),
            self.restart.then_some(Verb::Restart),
            self.kernel.map(|_| Verb::Kernel),
        ];
        let mut verbs = verbs.into_iter().flatten();
        match (verbs.next(), verbs.next()) {
            (Some(verb), None) => {
                let awaits_cancellation = self
                    .expected()
                    .iter()
                    .any(|call| call.expect == Expect::Deny);
                Ok(Action {
                    agent: self.agent().to_owned(),
                    verb,
                    awaits_cancellation,
                })
            }
            _ => anyhow::bail!("a step needs exactly one verb, such as `rp`, `call` or `spawn`"),
        }
    }
}
