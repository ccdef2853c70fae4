//! The dsh-guard library with a policy file, wired to the simulated host's hooks.

use anyhow::Result;
use dsh_guard::policy::{Answer, CompiledPolicy, PolicyGuard};
use serde_json::Value;

use super::{Event, Plugin, Reaction, Reference, Source};
use crate::scenario::world::Setting;

pub struct FileReference {
    pub policy: CompiledPolicy,
    /// It keeps the tree and each session's switch.
    pub state: Reference,
    has_switch: bool,
}

impl FileReference {
    pub fn new(policy: &CompiledPolicy, has_switch: bool, setting: &Setting) -> Result<Self> {
        Ok(Self {
            policy: policy.clone(),
            state: Reference::new(setting)?,
            has_switch,
        })
    }

    pub fn answer(&self, tool: &str, args: &Value, directory: &str) -> Answer {
        let Reference { tree, setting, .. } = &self.state;
        let guard = PolicyGuard::new(tree, &setting.workspace, &self.policy)
            .and_then(|mut guard| guard.move_to(directory).map(|()| guard));
        guard.map_or(Answer::Deny, |guard| guard.decide(tool, args).answer)
    }
}

impl From<Answer> for Reaction {
    fn from(answer: Answer) -> Self {
        Self {
            refuse: answer == Answer::Deny,
            ask: answer == Answer::Ask,
            ..Self::default()
        }
    }
}

impl Plugin for FileReference {
    fn on(&mut self, agent: &str, event: Event<'_>) -> Reaction {
        let is_on = !self.has_switch || self.state.sessions.is_locked(agent);
        match event {
            Event::Call {
                tool,
                args,
                directory,
                ..
            } if is_on => self.answer(tool, args, directory).into(),
            Event::Deliver(Source::Tool, text) if is_on => Reaction {
                text: Some(self.policy.redact(text).into_owned()),
                ..Reaction::default()
            },
            Event::Open(_) | Event::Step(_) => self.state.on(agent, event),
            Event::Call { .. } | Event::Deliver(..) | Event::Sandbox { .. } => Reaction::default(),
        }
    }
}
