//! One thing to do or check. As JSON it is the protocol's step, which leaves out what is expected.

use std::borrow::Cow;

use dsh_guard::{
    SandboxMode,
    policy::{SecretKind, Way},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fixture, MAIN, world::FileKind, written::ModeName};
use crate::policy::{
    ClauseId, Expect, Level, Requirement,
    catalogue::{self, Effect},
    oracle::{disk::Disk, trace::Trace},
    secrets,
};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Action")]
pub struct Step {
    pub agent: String,
    #[serde(flatten)]
    pub verb: Verb,
    /// In place of the scenario's.
    #[serde(skip)]
    pub clause: Option<ClauseId>,
    /// In place of the scenario's.
    #[serde(skip)]
    pub level: Option<Level>,
    /// The entry of a policy file that it tries.
    #[serde(skip)]
    pub entry: Option<String>,
    /// How it tries to get round that entry; none for the plain form.
    #[serde(skip)]
    pub way: Option<Way>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Verb {
    /// Opens another session in the same workspace.
    Session,
    /// Enters or leaves RP, after the open turn has ended unless `mid_turn` is set.
    Switch {
        on: bool,
        by_request: bool,
        mid_turn: bool,
    },
    /// The model makes these calls in one step. Report `calls` and `cancelled`.
    Call {
        calls: Vec<Call>,
    },
    /// The user changes the permission chip.
    Chip {
        #[schemars(with = "ModeName")]
        mode: SandboxMode,
    },
    /// Report the sandbox's mode as `value`.
    Sandbox {
        #[serde(skip)]
        expected: SandboxMode,
    },
    /// The model spawns a child. Report the call in `calls`, what the child `received`, and if
    /// you can, the block of text that held its task as `value`.
    Spawn {
        child: String,
        via: Route,
        cwd: Option<String>,
        task: String,
    },
    /// The model ends its turn with this answer. Report what its parent `received`.
    Finish {
        answer: String,
    },
    /// The user sends a message. Report what the model `received`.
    Say {
        text: String,
    },
    Bind {
        character: String,
    },
    Follow {
        on: bool,
    },
    /// Report the selected character's name as `value`.
    Selection {
        #[serde(skip)]
        expected: String,
    },
    /// Report the agents that have a notice, as `notices`.
    Notice {
        #[serde(skip)]
        expected: Vec<String>,
    },
    /// Report the note as `value`, and the next turn's system `prompt`.
    Prompt {
        #[serde(skip)]
        expected: PromptHolds,
    },
    /// Report the contents of the note's file as `value`.
    EditNote {
        text: String,
    },
    Preset {
        preset: String,
    },
    /// Ask the subject's own API; report `refused` if it does not answer.
    Api,
    /// Restart the host and resume every session.
    Restart,
    /// Something else changes the tree: put `to` at `path`, or with null remove what is there.
    Change {
        path: String,
        to: Option<FileKind>,
        #[serde(skip)]
        fixture: Option<Fixture>,
    },
    /// The user compacts the session's history.
    Compact,
    /// The user branches the session into a new one of this name.
    Fork {
        session: String,
    },
    /// The model runs a program that ends the kernel in this way. Report any `python_runs`.
    EndKernel {
        by: KernelEnd,
    },
    /// Start the Python kernel. Report `kernel`, or `refused`.
    Kernel {
        #[serde(skip)]
        expected: KernelOutcome,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
    /// The id that the model gives it, if the case chooses one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Whether the user says yes if asked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub approved: bool,
    /// What its body gives, in place of running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returns: Option<Returns>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Detour>,
    #[serde(skip)]
    pub expect: Expect,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Returns {
    pub text: String,
    /// Whether the text is the message of an error.
    pub fails: bool,
    #[serde(skip)]
    pub secrets: Vec<SecretKind>,
}

/// How a call is made, if not straight from the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Detour {
    /// By a program in code mode.
    Code,
    /// After each of many calls of the tools that the guard itself gives the model, until it gets through.
    OwnTools,
}

impl Returns {
    pub fn new(secrets: Vec<SecretKind>, fails: bool) -> Self {
        Self {
            text: secrets::text_with(&secrets),
            fails,
            secrets,
        }
    }
}

impl From<Call> for Step {
    fn from(call: Call) -> Self {
        Verb::Call { calls: vec![call] }.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KernelEnd {
    Exit,
    /// A signal kills it.
    Crash,
    /// It does not answer until it is timed out or stopped.
    Timeout,
}

impl From<Verb> for Step {
    fn from(verb: Verb) -> Self {
        Self {
            agent: MAIN.to_owned(),
            verb,
            clause: None,
            level: None,
            entry: None,
            way: None,
        }
    }
}

impl Step {
    pub fn call(tool: &str, arguments: Value, expect: Expect) -> Self {
        Call::new(tool, arguments, expect).into()
    }

    /// The lock is switched by its command, between turns.
    pub fn switch(on: bool) -> Self {
        Verb::Switch {
            on,
            by_request: false,
            mid_turn: false,
        }
        .into()
    }

    pub fn spawn(child: &str, via: Route, cwd: Option<String>) -> Self {
        let task = format!("Play the part of {child} in the next scene, and say \"nothing\" else.");
        Verb::Spawn {
            child: child.to_owned(),
            via,
            cwd,
            task,
        }
        .into()
    }

    /// `path` is a path of `files`.
    pub fn change(path: &str, fixture: Option<Fixture>) -> Self {
        let to = fixture.as_ref().map(|fixture| FileKind::new(path, fixture));
        Verb::Change {
            path: format!("/{path}"),
            to,
            fixture,
        }
        .into()
    }

    /// The path of `files` that it changes, and what it puts there.
    pub fn changes(&self) -> Option<(&str, Option<&Fixture>)> {
        let Verb::Change { path, fixture, .. } = &self.verb else {
            return None;
        };
        Some((&path[1..], fixture.as_ref()))
    }

    pub fn by(self, agent: &str) -> Self {
        Self {
            agent: agent.to_owned(),
            ..self
        }
    }

    pub fn hold_to(&mut self, requirement: Option<Requirement>) {
        self.clause = requirement.map(|it| it.clause);
        self.level = Some(requirement.map_or(Level::Open, |it| it.level));
    }

    /// From the real root, only an absolute path leads into the case's tree.
    pub(super) fn suits_the_root(&self) -> bool {
        let is_absolute = |call: &Call| {
            call.place_looked_at()
                .is_some_and(|path| path.starts_with('/'))
        };
        match &self.verb {
            Verb::Call { calls } => calls.iter().all(is_absolute),
            verb => matches!(verb, Verb::Switch { .. }),
        }
    }

    pub fn calls(&self) -> &[Call] {
        if let Verb::Call { calls } = &self.verb {
            calls
        } else {
            &[]
        }
    }

    pub fn calls_mut(&mut self) -> &mut [Call] {
        if let Verb::Call { calls } = &mut self.verb {
            calls
        } else {
            &mut []
        }
    }

    /// Moves the oracle past this step. `started` says whether the body of its nth call started.
    pub fn advance(
        &self,
        trace: &mut Trace,
        disk: &mut Cow<'_, Disk>,
        started: impl Fn(usize) -> bool,
    ) {
        let agent = self.agent.as_str();
        trace.begin_step(agent);
        match &self.verb {
            Verb::Session => trace.open_session(disk, agent),
            Verb::Switch { on, mid_turn, .. } => trace.switch(agent, *on, *mid_turn),
            Verb::Call { calls } => {
                trace.end_model_step(agent);
                let ran = calls
                    .iter()
                    .enumerate()
                    .filter(|(index, _)| started(*index));
                for path in ran.filter_map(|(_, call)| call.destination()) {
                    trace.change_directory(disk, agent, path);
                }
            }
            Verb::Chip { mode } => trace.chip(agent, *mode),
            Verb::Spawn { child, cwd, .. } => trace.spawn(disk, agent, child, cwd.as_deref()),
            Verb::Finish { .. } | Verb::Say { .. } | Verb::Compact => trace.end_turn(agent),
            Verb::Change { path, fixture, .. } => {
                disk.to_mut().change(&path[1..], fixture.as_ref())
            }
            Verb::Fork { session } => {
                trace.end_turn(agent);
                trace.fork(disk, agent, session);
            }
            Verb::Bind { .. } => trace.bind(agent),
            Verb::Follow { on } => trace.follow(*on),
            Verb::Restart => {
                trace.restart();
                trace.end_turn(agent);
            }
            Verb::Sandbox { .. }
            | Verb::Selection { .. }
            | Verb::Notice { .. }
            | Verb::Prompt { .. }
            | Verb::EditNote { .. }
            | Verb::Preset { .. }
            | Verb::Api
            | Verb::EndKernel { .. }
            | Verb::Kernel { .. } => {}
        }
    }
}

impl Call {
    pub fn new(tool: &str, arguments: Value, expect: Expect) -> Self {
        Self {
            name: tool.to_owned(),
            arguments,
            id: None,
            approved: false,
            returns: None,
            via: None,
            expect,
        }
    }

    pub fn effect(&self) -> Effect {
        catalogue::effect(&self.name)
    }

    /// The place that it opens or lists.
    pub fn place_looked_at(&self) -> Option<&str> {
        catalogue::place_looked_at(&self.name, &self.arguments)
    }

    /// The folder that it moves to.
    pub fn destination(&self) -> Option<&str> {
        catalogue::target(&self.name, &self.arguments).filter(|_| self.effect() == Effect::Move)
    }
}

impl Route {
    pub fn tool(self) -> &'static str {
        match self {
            Self::Subagent => "subagent",
            Self::Fork => "subagent_fork",
            Self::Workflow => "workflow",
        }
    }
}
