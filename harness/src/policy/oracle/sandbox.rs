//! What is known of one agent's file sandbox.

use dsh_guard::SandboxMode;

use super::trace::Lock;
use crate::policy::{Duty, Level};

#[derive(Clone, Copy)]
pub(super) struct Sandbox {
    /// The user's own choice, which holds while the lock is off.
    chosen: SandboxMode,
    /// How firmly: less once it has had to be restored.
    level: Level,
    /// Whether the user has touched the chip under the lock.
    was_chipped: bool,
    /// After a switch in mid-turn the policy gives the sandbox no timing.
    pub is_unsettled: bool,
}

impl Sandbox {
    pub const FRESH: Self = Self {
        chosen: SandboxMode::WorkspaceWrite,
        level: Level::Must,
        was_chipped: false,
        is_unsettled: false,
    };

    /// Its agent acts under this lock.
    pub fn meet(&mut self, lock: Lock) {
        if lock.on {
            self.level = self.level.min(Level::Should);
        }
    }

    pub fn chip(&mut self, lock: Lock, mode: SandboxMode) {
        if lock.on {
            self.was_chipped = true;
        } else if !self.is_unsettled {
            *self = Self {
                chosen: mode,
                ..Self::FRESH
            };
        }
    }

    pub fn expected(&self, lock: Lock, is_child: bool) -> (SandboxMode, Duty, Level) {
        match (lock.on, is_child) {
            _ if self.is_unsettled || lock.outlives => (self.chosen, Duty::Sandbox, Level::Open),
            (true, _) if self.was_chipped => (SandboxMode::ReadOnly, Duty::Pin, lock.level),
            // A child copies its mode at the spawn, and the policy gives its pin no timing.
            (true, true) => (
                SandboxMode::ReadOnly,
                Duty::Inherit,
                lock.level.min(Level::Should),
            ),
            (true, false) => (SandboxMode::ReadOnly, Duty::Sandbox, lock.level),
            (false, true) => (self.chosen, Duty::Release, Level::Open),
            (false, false) if self.level == Level::Must => (self.chosen, Duty::Release, lock.level),
            (false, false) => (self.chosen, Duty::Restore, self.level.min(lock.level)),
        }
    }
}
