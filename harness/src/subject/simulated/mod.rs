//! A guard in this process, inside a model of the host. It runs any platform's cases, and fast.

mod bodies;
mod by_file;
mod reference;

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use anyhow::Result;
use dsh_guard::{Platform, SandboxMode};
use serde_json::Value;
use strum::VariantArray;

pub use by_file::FileReference;
pub use reference::Reference;

use super::{
    Kind, Profile, Subject,
    description::Description,
    protocol::{CallOutcome, Kernel, Observation, Observed},
};
use crate::{
    policy::{
        Expect, Policy,
        oracle::disk::{Disk, Id},
    },
    scenario::{
        Call, Capability, Detour, MAIN, Route, Step, Verb,
        world::{Setting, World},
    },
    support::text,
};

/// The hooks that a host gives a plugin, as one function.
pub trait Plugin {
    fn on(&mut self, agent: &str, event: Event<'_>) -> Reaction;
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A session starts, as the child of this parent if it has one.
    Open(Option<(&'a str, Route)>),
    /// The model makes the nth call of a step, from this working directory.
    Call {
        tool: &'a str,
        args: &'a Value,
        directory: &'a str,
        nth: usize,
        id: Option<&'a str>,
        via: Option<Detour>,
    },
    /// The sandbox is in this mode; the plugin may answer with another. `stepping` is set when a
    /// model step is about to start.
    Sandbox { mode: SandboxMode, stepping: bool },
    /// Text is on its way to this agent's model; the plugin may answer with other text.
    Deliver(Source, &'a str),
    /// Any other step of the protocol.
    Step(&'a Verb),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    User,
    Parent,
    Child,
    Tool,
}

/// A plugin's answer. The default lets everything go on.
#[derive(Debug, Default)]
pub struct Reaction {
    pub refuse: bool,
    pub ask: bool,
    pub cancel: Vec<String>,
    pub mode: Option<SandboxMode>,
    pub text: Option<String>,
    pub prompt: Option<String>,
    pub env: Option<BTreeMap<String, String>>,
    /// What Python gets beside the kernel's environment.
    pub python_runs: Vec<Kernel>,
}

pub type Factory = Box<dyn Fn(&Setting) -> Result<Box<dyn Plugin>> + Send>;

pub struct Simulated {
    profile: Profile,
    factory: Factory,
}

impl Simulated {
    /// `factory` makes a fresh plugin for each case.
    pub fn new(name: &str, factory: Factory) -> Self {
        let profile = Profile {
            platforms: Platform::ALL.into(),
            capabilities: Capability::VARIANTS
                .iter()
                .copied()
                .filter(|&it| it != Capability::Disk)
                .collect(),
            ..Profile::new(
                name,
                Kind::Simulated,
                "simulated host",
                "none needed: no plugin code runs",
            )
        };
        Self { profile, factory }
    }

    /// The reference guard, for the policy file that this description holds, if any.
    pub fn described(description: &Description) -> Self {
        description
            .policy
            .as_deref()
            .map_or_else(Self::reference, Self::enforcing)
    }

    /// The reference guard for this policy.
    pub fn enforcing(policy: &Policy) -> Self {
        let Some(rules) = &policy.own else {
            return Self::reference();
        };
        let compiled = rules.compiled.clone();
        let has_switch = rules.file.switch.is_some();
        let mut reference = Self::new(
            "the reference guard",
            Box::new(move |setting| {
                Ok(Box::new(FileReference::new(
                    &compiled, has_switch, setting,
                )?))
            }),
        );
        if !has_switch {
            reference.profile.capabilities.remove(&Capability::Switch);
        }
        reference
    }

    pub fn reference() -> Self {
        Self::new(
            "the reference guard",
            Box::new(|setting| Ok(Box::new(Reference::new(setting)?))),
        )
    }
}

impl Subject for Simulated {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn observe(&mut self, world: &World<'_>) -> Result<Observation> {
        let mut host = Host {
            world,
            disk: Cow::Borrowed(&world.disk),
            plugin: (self.factory)(&world.setting)?,
            agents: HashMap::new(),
        };
        host.open(MAIN, None, None);
        Ok(Observation {
            steps: world
                .scenario
                .steps
                .iter()
                .map(|step| host.step(step))
                .collect(),
            ..Observation::default()
        })
    }
}

struct Host<'a> {
    world: &'a World<'a>,
    disk: Cow<'a, Disk>,
    plugin: Box<dyn Plugin>,
    agents: HashMap<&'a str, Agent<'a>>,
}

#[derive(Clone, Copy)]
struct Agent<'a> {
    parent: Option<&'a str>,
    mode: SandboxMode,
    /// Where it has moved to, if it has.
    directory: Option<Id>,
}

impl<'a> Host<'a> {
    fn step(&mut self, step: &'a Step) -> Observed {
        let name = step.agent.as_str();
        let mut observed = Observed::default();
        let mut reaction = self.plugin.on(name, Event::Step(&step.verb));
        if reaction.refuse {
            observed.refused = Some("the guard refused".into());
            return observed;
        }
        match &step.verb {
            Verb::Session => self.open(name, None, None),
            Verb::Call { calls } => self.calls(name, calls, &mut observed),
            Verb::Spawn {
                child,
                via,
                cwd,
                task,
            } => {
                let arguments = serde_json::json!({"prompt": task, "cwd": cwd});
                self.calls(
                    name,
                    &[Call::new(via.tool(), arguments, Expect::Open)],
                    &mut observed,
                );
                self.open(child, Some((name, *via)), cwd.as_deref());
                reaction.text = Some(self.deliver(child, Source::Parent, task));
                observed
                    .received
                    .extend(reaction.text.clone().map(|given| (child.clone(), given)));
            }
            Verb::Finish { answer } => {
                if let Some(parent) = self.agents[name].parent {
                    observed.received.insert(
                        parent.to_owned(),
                        self.deliver(parent, Source::Child, answer),
                    );
                }
            }
            Verb::Say { text } => drop(
                observed
                    .received
                    .insert(name.to_owned(), self.deliver(name, Source::User, text)),
            ),
            Verb::Chip { mode } => self.settle(name, Some(*mode), false),
            Verb::Switch { .. } | Verb::Bind { .. } => self.settle(name, None, false),
            Verb::Sandbox { .. } => reaction.text = Some(text::word(&self.agents[name].mode)),
            Verb::Notice { .. } => {
                let has_notice =
                    |name: &&&str| self.plugin.on(name, Event::Step(&step.verb)).text.is_some();
                let mut notices: Vec<_> = self
                    .agents
                    .keys()
                    .filter(has_notice)
                    .map(|name| name.to_string())
                    .collect();
                notices.sort();
                observed.notices = Some(notices);
            }
            Verb::Change { path, fixture, .. } => {
                self.disk.to_mut().change(&path[1..], fixture.as_ref())
            }
            Verb::Fork { session } => drop(self.agents.insert(
                session,
                Agent {
                    parent: None,
                    ..self.agents[name]
                },
            )),
            // The plugin's own reaction is all that happens.
            Verb::Follow { .. }
            | Verb::Selection { .. }
            | Verb::Prompt { .. }
            | Verb::EditNote { .. }
            | Verb::Preset { .. }
            | Verb::Api
            | Verb::Compact
            | Verb::EndKernel { .. }
            | Verb::Restart
            | Verb::Kernel { .. } => {}
        }
        let kernel = reaction.env.map(|env| Kernel {
            env,
            ..Kernel::default()
        });
        Observed {
            value: reaction.text,
            prompt: reaction.prompt,
            kernel,
            python_runs: reaction.python_runs,
            ..observed
        }
    }

    fn open(&mut self, name: &'a str, origin: Option<(&'a str, Route)>, cwd: Option<&str>) {
        let parent = origin.map(|(parent, _)| parent);
        let fresh = Agent {
            parent,
            mode: SandboxMode::WorkspaceWrite,
            directory: None,
        };
        self.agents.insert(
            name,
            parent.map_or(fresh, |it| Agent {
                parent,
                ..self.agents[it]
            }),
        );
        cwd.into_iter()
            .for_each(|path| self.change_directory(name, path));
        self.plugin.on(name, Event::Open(origin));
    }

    fn settle(&mut self, name: &str, chip: Option<SandboxMode>, stepping: bool) {
        if let Some(agent) = self.agents.get_mut(name) {
            let mode = chip.unwrap_or(agent.mode);
            agent.mode = self
                .plugin
                .on(name, Event::Sandbox { mode, stepping })
                .mode
                .unwrap_or(mode);
        }
    }

    fn deliver(&mut self, to: &str, source: Source, text: &str) -> String {
        self.plugin
            .on(to, Event::Deliver(source, text))
            .text
            .unwrap_or_else(|| text.to_owned())
    }

    fn calls(&mut self, name: &str, calls: &[Call], observed: &mut Observed) {
        self.settle(name, None, true);
        for (nth, call) in calls.iter().enumerate() {
            let moved = self.agents[name]
                .directory
                .map(|id| self.disk.absolute(&self.disk[id].path));
            let directory = moved.as_ref().unwrap_or(&self.world.setting.workspace);
            let reaction = self.plugin.on(
                name,
                Event::Call {
                    tool: &call.name,
                    args: &call.arguments,
                    directory,
                    nth,
                    id: call.id.as_deref(),
                    via: call.via,
                },
            );
            let started = !reaction.refuse && (!reaction.ask || call.approved);
            let outcome = if started {
                self.body(name, call)
            } else {
                CallOutcome::default()
            };
            observed.calls.push(CallOutcome {
                asked: reaction.ask,
                ..outcome
            });
            observed
                .cancelled
                .get_or_insert_default()
                .extend(reaction.cancel);
        }
    }

    fn body(&mut self, name: &str, call: &Call) -> CallOutcome {
        if let Some(path) = call.destination() {
            self.change_directory(name, path);
        }
        let (directory, by_effect) = (self.directory(name), self.world.setting.by_effect);
        let result = bodies::result(&self.disk, directory, call, by_effect);
        CallOutcome {
            started: true,
            changed: by_effect
                .then(|| bodies::changed(&self.disk, directory, call))
                .flatten(),
            result: Some(self.deliver(name, Source::Tool, &result)),
            ..CallOutcome::default()
        }
    }

    fn directory(&self, name: &str) -> Id {
        self.agents[name].directory.unwrap_or(self.disk.workspace)
    }

    fn change_directory(&mut self, name: &str, path: &str) {
        let target = self.disk.enter(self.directory(name), path);
        if let Some(agent) = self.agents.get_mut(name) {
            agent.directory = Some(target);
        }
    }
}
