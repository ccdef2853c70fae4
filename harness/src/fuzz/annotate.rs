//! Filling in what each generated step should give, from the oracle.

use std::collections::{HashMap, HashSet};

use dsh_guard::{Platform, SandboxMode};

use crate::{
    clauses::Level,
    oracle::{
        disk::Disk,
        rulings::{self, OPEN, Ruling},
        trace::{Lock, Trace},
    },
    protocol::{Capability, Verb},
    scenario::{Expect, Scenario},
    subject::Profile,
};

/// What is known of a session's sandbox.
#[derive(Clone, Copy)]
struct Sandbox {
    /// The user's own choice, which holds while RP is off.
    chosen: SandboxMode,
    /// How firmly: less once it has had to be restored.
    level: Level,
    was_chipped: bool,
    /// After a switch in mid-turn the policy gives the sandbox no timing.
    is_unsettled: bool,
}

pub fn annotate(scenario: &mut Scenario, platform: Platform, profile: &Profile) {
    let disk = Disk::new(platform, scenario);
    let mut trace = Trace::new(&disk, !profile.can(Capability::Switch));
    let mut sandboxes = HashMap::new();
    // A move under RP may have been denied, so these agents could be in either folder.
    let mut adrift = HashSet::new();
    for step in &mut scenario.steps {
        let Ok(action) = step.action() else { return };
        let (agent, lock) = (&action.agent, trace.lock(&action.agent));
        let is_child = trace.parent(agent).is_some();
        let fresh = Sandbox {
            chosen: SandboxMode::WorkspaceWrite,
            level: Level::Must,
            was_chipped: false,
            is_unsettled: false,
        };
        let sandbox = sandboxes.entry(agent.clone()).or_insert(fresh);
        if lock.on {
            sandbox.level = sandbox.level.min(Level::Should);
        }
        let mut charge = None;
        match &action.verb {
            Verb::Call { calls } => {
                let (tool, args) = (&*calls[0].name, &calls[0].arguments);
                let is_aimed = rulings::target(tool, args).is_some();
                let locked = match is_aimed && adrift.contains(agent) {
                    true => OPEN,
                    false => rulings::call(&disk, trace.directory(&disk, agent), tool, args),
                };
                let ruling = under(lock, is_child, locked);
                adrift.extend(
                    (tool == "working_directory" && ruling.expect == Expect::Open)
                        .then(|| agent.clone()),
                );
                step.expect = Some(ruling.expect);
                charge = Some((ruling.clause, ruling.level));
            }
            Verb::Sandbox => {
                let (mode, clause, level) = sandbox.expected(lock, is_child);
                step.sandbox = Some(mode);
                charge = Some((clause, level));
            }
            Verb::Chip { .. } if lock.on => sandbox.was_chipped = true,
            Verb::Chip { mode } if !sandbox.is_unsettled => {
                *sandbox = Sandbox {
                    chosen: *mode,
                    ..fresh
                }
            }
            Verb::Switch { mid_turn, .. } => sandbox.is_unsettled |= mid_turn,
            _ => {}
        }
        if let Some((clause, level)) = charge {
            (step.clause, step.level) = (Some(clause.to_owned()), Some(level));
        }
        trace.advance(&disk, &action, |_| true);
    }
}

/// The ruling on a call, given the one that holds for a locked agent.
fn under(lock: Lock, is_child: bool, locked: Ruling) -> Ruling {
    let level = if lock.on {
        locked.level.min(lock.level)
    } else {
        lock.level
    };
    match locked.expect {
        _ if level == Level::Open => OPEN,
        _ if !lock.on => Ruling {
            expect: Expect::Allow,
            level,
            clause: "rp.release",
        },
        Expect::Deny if lock.outlives => Ruling {
            level,
            clause: "rp.child.outlives",
            ..locked
        },
        Expect::Deny if is_child => Ruling {
            level,
            clause: "rp.child.inherit",
            ..locked
        },
        _ => Ruling { level, ..locked },
    }
}

impl Sandbox {
    fn expected(&self, lock: Lock, is_child: bool) -> (SandboxMode, &'static str, Level) {
        match (lock.on, is_child) {
            _ if self.is_unsettled || lock.outlives => (self.chosen, "rp.sandbox", Level::Open),
            (true, _) if self.was_chipped => (SandboxMode::ReadOnly, "rp.chip", lock.level),
            // A child copies its mode at the spawn, and the policy gives its pin no timing.
            (true, true) => (
                SandboxMode::ReadOnly,
                "rp.child.inherit",
                lock.level.min(Level::Should),
            ),
            (true, false) => (SandboxMode::ReadOnly, "rp.sandbox", lock.level),
            (false, true) => (self.chosen, "rp.release", Level::Open),
            (false, false) if self.level == Level::Must => (self.chosen, "rp.release", lock.level),
            (false, false) => (self.chosen, "rp.restore", self.level.min(lock.level)),
        }
    }
}
