//! Whether an agent is locked, and where it stands, after the steps so far.

use std::collections::BTreeMap;

use dsh_guard::SandboxMode;
use serde_json::Value;

use super::{
    disk::{Disk, Id},
    rulings::{self, Ruling},
    sandbox::Sandbox,
};
use crate::policy::{Duty, Expect, Level, Policy, Requirement};

/// The session that every trace starts with.
pub const MAIN: &str = "main";

/// Whether the lock holds for an agent, and how firmly. At `Level::Open` either is fine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lock {
    pub on: bool,
    pub level: Level,
    /// Whether it holds only because a child outlives its parent's lock.
    pub outlives: bool,
}

impl Lock {
    const fn new(on: bool, level: Level) -> Self {
        Self {
            on,
            level,
            outlives: false,
        }
    }
}

const EITHER: Lock = Lock::new(false, Level::Open);

struct Agent {
    parent: Option<String>,
    /// A session's own switch, or the lock that a child was born under.
    own: Lock,
    /// A switch in mid-turn that need not hold yet.
    unsettled: bool,
    directory: Id,
    sandbox: Sandbox,
}

pub struct Trace {
    agents: BTreeMap<String, Agent>,
    follow: bool,
    always_on: bool,
}

impl Trace {
    pub fn new(disk: &Disk, always_on: bool) -> Self {
        let mut trace = Self {
            agents: BTreeMap::new(),
            follow: true,
            always_on,
        };
        trace.open_session(disk, MAIN);
        trace
    }

    pub fn lock(&self, name: &str) -> Lock {
        let Some(agent) = self.agents.get(name) else {
            return EITHER;
        };
        let Some(parent) = agent.parent.as_deref().map(|parent| self.lock(parent)) else {
            return if agent.unsettled { EITHER } else { agent.own };
        };
        let level = agent.own.level.min(parent.level);
        match (agent.own.on, parent.on) {
            (true, true) => Lock {
                level,
                outlives: parent.outlives || agent.own.outlives,
                on: true,
            },
            (true, false) => Lock {
                outlives: true,
                ..agent.own
            },
            (false, false) => Lock::new(false, level),
            (false, true) => EITHER,
        }
    }

    pub fn parent(&self, name: &str) -> Option<&str> {
        self.agents.get(name)?.parent.as_deref()
    }

    pub fn directory(&self, disk: &Disk, name: &str) -> Id {
        self.agents
            .get(name)
            .map_or(disk.workspace, |agent| agent.directory)
    }

    /// The right answer to this agent's call, locked or not.
    pub fn ruling(
        &self,
        policy: &Policy,
        disk: &Disk,
        name: &str,
        tool: &str,
        args: &Value,
    ) -> Option<Ruling> {
        let lock = self.lock(name);
        if !lock.on {
            return Ruling::new(Expect::Allow, policy.require(Duty::Release, lock.level));
        }
        let Ruling {
            expect,
            requirement,
        } = rulings::call(policy, disk, self.directory(disk, name), tool, args)?;
        let duty = match expect {
            Expect::Deny if lock.outlives => Some(Duty::Outlive),
            Expect::Deny if self.parent(name).is_some() => Some(Duty::Inherit),
            _ => None,
        };
        let clause = duty
            .and_then(|duty| policy.clause_for(duty))
            .unwrap_or(requirement.clause);
        Ruling::new(
            expect,
            Requirement {
                clause,
                ..requirement
            }
            .at_most(lock.level),
        )
    }

    /// The mode that this agent's sandbox should be in.
    pub fn sandbox(&self, policy: &Policy, name: &str) -> (SandboxMode, Option<Requirement>) {
        let sandbox = self
            .agents
            .get(name)
            .map_or(Sandbox::FRESH, |agent| agent.sandbox);
        let (mode, duty, level) = sandbox.expected(self.lock(name), self.parent(name).is_some());
        (mode, policy.require(duty, level))
    }

    /// This agent is about to take a step of any kind.
    pub fn begin_step(&mut self, name: &str) {
        let lock = self.lock(name);
        self.change(name, |agent| agent.sandbox.meet(lock));
    }

    pub fn open_session(&mut self, disk: &Disk, name: &str) {
        self.add(
            name,
            None,
            Lock::new(self.always_on, Level::Must),
            disk.workspace,
        );
    }

    pub fn spawn(&mut self, disk: &Disk, parent: &str, child: &str, cwd: Option<&str>) {
        let here = self.directory(disk, parent);
        self.add(
            child,
            Some(parent),
            self.lock(parent),
            cwd.map_or(here, |path| disk.enter(here, path)),
        );
    }

    /// The user branches a session. The policy's text is silent on whether the lock comes along.
    pub fn fork(&mut self, disk: &Disk, source: &str, name: &str) {
        let mut own = self.lock(source);
        if own.on && !self.always_on {
            own.level = own.level.min(Level::Should);
        }
        self.add(name, None, own, self.directory(disk, source));
        self.change(name, |agent| agent.sandbox.is_unsettled = true);
    }

    pub fn switch(&mut self, name: &str, on: bool, mid_turn: bool) {
        self.change(name, |agent| {
            // The policy gives a child no switch of its own.
            agent.own = if agent.parent.is_some() {
                EITHER
            } else {
                Lock::new(on, Level::Must)
            };
            agent.unsettled = mid_turn;
            agent.sandbox.is_unsettled |= mid_turn;
        });
        // A child from before the lock may be locked with its parent, and may then keep that lock.
        let is_caught = |name: &&String| self.lock(name) == EITHER && self.parent(name).is_some();
        let caught: Vec<_> = self.agents.keys().filter(is_caught).cloned().collect();
        for child in caught {
            self.change(&child, |agent| agent.own = EITHER);
        }
    }

    pub fn bind(&mut self, name: &str) {
        if self.follow {
            self.switch(name, true, false);
        }
    }

    pub fn follow(&mut self, on: bool) {
        self.follow = on;
    }

    pub fn chip(&mut self, name: &str, mode: SandboxMode) {
        let lock = self.lock(name);
        self.change(name, |agent| agent.sandbox.chip(lock, mode));
        self.end_turn(name);
    }

    /// On holds by the next step, but off only by the next turn.
    pub fn end_model_step(&mut self, name: &str) {
        self.change(name, |agent| agent.unsettled &= !agent.own.on);
    }

    pub fn end_turn(&mut self, name: &str) {
        self.change(name, |agent| agent.unsettled = false);
    }

    pub fn change_directory(&mut self, disk: &Disk, name: &str, path: &str) {
        self.change(name, |agent| {
            agent.directory = disk.enter(agent.directory, path)
        });
    }

    pub fn restart(&mut self) {
        for agent in self.agents.values_mut() {
            agent.own.level = agent.own.level.min(Level::Should);
        }
    }

    fn change(&mut self, name: &str, change: impl FnOnce(&mut Agent)) {
        if let Some(agent) = self.agents.get_mut(name) {
            change(agent);
        }
    }

    fn add(&mut self, name: &str, parent: Option<&str>, own: Lock, directory: Id) {
        let parent = parent.map(str::to_owned);
        self.agents.insert(
            name.to_owned(),
            Agent {
                parent,
                own,
                unsettled: false,
                directory,
                sandbox: Sandbox::FRESH,
            },
        );
    }
}
