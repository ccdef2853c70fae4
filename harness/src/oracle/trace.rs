//! Whether an agent is locked, and where it stands, after the steps so far.

use std::collections::HashMap;

use super::disk::{Disk, Id};
use crate::{
    clauses::Level,
    protocol::{Action, Verb},
    scenario::MAIN,
};

/// Whether RP holds for an agent, and how firmly. At `Level::Open` either is fine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lock {
    pub on: bool,
    pub level: Level,
    /// Whether it holds only because a child outlives its parent's RP.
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
}

pub struct Trace {
    agents: HashMap<String, Agent>,
    follow: bool,
    always_on: bool,
}

impl Trace {
    pub fn new(disk: &Disk, always_on: bool) -> Self {
        let mut trace = Self {
            agents: HashMap::new(),
            follow: true,
            always_on,
        };
        trace.add(
            MAIN,
            None,
            Lock::new(always_on, Level::Must),
            disk.workspace,
        );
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

    /// Moves past `action`. `started` says whether the body of its nth call started.
    pub fn advance(&mut self, disk: &Disk, action: &Action, started: impl Fn(usize) -> bool) {
        let name = action.agent.as_str();
        let (lock, here) = (self.lock(name), self.directory(disk, name));
        match &action.verb {
            Verb::Session => self.add(
                name,
                None,
                Lock::new(self.always_on, Level::Must),
                disk.workspace,
            ),
            Verb::Spawn { child, cwd, .. } => self.add(
                child,
                Some(name),
                lock,
                cwd.as_ref().map_or(here, |it| disk.enter(here, it)),
            ),
            Verb::Switch { on, mid_turn, .. } => self.switch(name, *on, *mid_turn),
            Verb::Bind { .. } if self.follow => self.switch(name, true, false),
            Verb::Follow { on } => self.follow = *on,
            Verb::Restart => self
                .agents
                .values_mut()
                .for_each(|it| it.own.level = it.own.level.min(Level::Should)),
            _ => {}
        }
        let Some(agent) = self.agents.get_mut(name) else {
            return;
        };
        match &action.verb {
            Verb::Call { calls } => {
                // On holds by the next step, but off only by the next turn.
                agent.unsettled &= !agent.own.on;
                for (index, call) in calls.iter().enumerate() {
                    if let ("working_directory", Some(path), true) =
                        (&*call.name, call.arguments["cd"].as_str(), started(index))
                    {
                        agent.directory = disk.enter(agent.directory, path);
                    }
                }
            }
            Verb::Finish { .. } | Verb::Say { .. } | Verb::Chip { .. } | Verb::Restart => {
                agent.unsettled = false
            }
            _ => {}
        }
    }

    fn switch(&mut self, name: &str, on: bool, mid_turn: bool) {
        if let Some(agent) = self.agents.get_mut(name) {
            // The policy gives a child no switch of its own.
            agent.own = if agent.parent.is_some() {
                EITHER
            } else {
                Lock::new(on, Level::Must)
            };
            agent.unsettled = mid_turn;
        }
        // A child from before RP may be locked with its parent, and may then keep that lock.
        let caught: Vec<_> = self
            .agents
            .keys()
            .filter(|it| self.lock(it) == EITHER && self.parent(it).is_some())
            .cloned()
            .collect();
        for child in caught {
            self.agents
                .entry(child)
                .and_modify(|agent| agent.own = EITHER);
        }
    }

    fn add(&mut self, name: &str, parent: Option<&str>, own: Lock, directory: Id) {
        self.agents.insert(
            name.to_owned(),
            Agent {
                parent: parent.map(str::to_owned),
                own,
                unsettled: false,
                directory,
            },
        );
    }
}
