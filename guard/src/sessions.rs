//! Which sessions are locked, and what follows from that.

use std::{collections::HashMap, iter};

use serde::{Deserialize, Serialize};

/// What the model is told while RP is on, until the user edits the note.
pub const DEFAULT_NOTE: &str = "RP secure mode is locking this session: writing files, shells, running code, \
    fetching addresses, and reading secrets or anything outside the workspace will be refused.";

/// A mode of DSH's file sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    /// Nothing can be written.
    ReadOnly,
    /// The workspace can be written.
    WorkspaceWrite,
    /// No limit.
    DangerFullAccess,
}

/// Where a session came from.
#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// The user started it.
    User,
    /// The user branched it from this session. It starts the same, and is its own from then on.
    Branch(&'a str),
    /// The agent of this session spawned it.
    Child(&'a str),
}

/// What the user is told after a denial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Notice {
    /// The tool that was denied.
    pub tool: String,
    /// The clause that denied it.
    pub clause: &'static str,
}

/// What must be stored for one session to survive a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    parent: Option<String>,
    rp: bool,
    mode_before: Option<SandboxMode>,
    character: Option<String>,
}

/// The user's choices for all sessions: the contents of `rp-policy.json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Whether binding a character enters RP.
    pub follow: bool,
    /// The text added to a locked session's prompt.
    pub note: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            follow: true,
            note: DEFAULT_NOTE.to_owned(),
        }
    }
}

/// The RP state of every session. A session that was never opened is unlocked.
#[derive(Clone, Debug, Default)]
pub struct Sessions {
    /// The user's choices.
    pub settings: Settings,
    sessions: HashMap<String, Session>,
    notices: HashMap<String, Notice>,
}

impl Sessions {
    /// Registers a session, unless it is known. One that comes from another takes a copy of that
    /// one's lock and selection, so it keeps them when the other changes.
    pub fn open(&mut self, id: &str, origin: Origin<'_>) {
        let session = match origin {
            Origin::User => Session::default(),
            Origin::Branch(source) => Session {
                parent: None,
                rp: self.is_locked(source),
                ..self.get(source).cloned().unwrap_or_default()
            },
            Origin::Child(parent) => Session {
                parent: Some(parent.to_owned()),
                rp: self.is_locked(parent),
                mode_before: None,
                character: self.character(parent).map(str::to_owned),
            },
        };
        self.sessions.entry(id.to_owned()).or_insert(session);
    }

    /// The session's state, to store.
    pub fn get(&self, id: &str) -> Option<&Session> {
        self.sessions.get(id)
    }

    /// Puts back a stored state.
    pub fn restore(&mut self, id: &str, session: Session) {
        self.sessions.insert(id.to_owned(), session);
    }

    /// Enters or leaves RP. It holds from the next call. Call [`Self::settle_sandbox`] after it.
    pub fn switch(&mut self, id: &str, on: bool) {
        self.session(id).rp = on;
    }

    /// Binds a character, which enters RP while following is on.
    pub fn bind(&mut self, id: &str, character: &str) {
        let follow = self.settings.follow;
        let session = self.session(id);
        session.character = Some(character.to_owned());
        session.rp |= follow;
    }

    /// The character that the session has selected.
    pub fn character(&self, id: &str) -> Option<&str> {
        self.get(id)?.character.as_deref()
    }

    /// Whether the session or any ancestor is in RP.
    pub fn is_locked(&self, id: &str) -> bool {
        self.outermost_in_rp(id).is_some()
    }

    /// The mode that the sandbox must be set to now, if `current` will not do: read-only while
    /// locked, and the earlier mode once the lock is gone.
    pub fn settle_sandbox(&mut self, id: &str, current: SandboxMode) -> Option<SandboxMode> {
        let wanted = if self.is_locked(id) {
            self.session(id).mode_before.get_or_insert(current);
            SandboxMode::ReadOnly
        } else {
            self.session(id).mode_before.take()?
        };
        (wanted != current).then_some(wanted)
    }

    /// Records a denial where the user is looking: on the outermost session in RP. The caller
    /// cancels the turn of `id`, and no other.
    pub fn record_denial(&mut self, id: &str, notice: Notice) {
        let shown_on = self.outermost_in_rp(id).unwrap_or(id).to_owned();
        self.notices.insert(shown_on, notice);
    }

    /// The latest notice on this session.
    pub fn notice(&self, id: &str) -> Option<&Notice> {
        self.notices.get(id)
    }

    /// The text to add to this session's prompt, which may be empty.
    pub fn note(&self, id: &str) -> &str {
        if self.is_locked(id) {
            &self.settings.note
        } else {
            ""
        }
    }

    fn session(&mut self, id: &str) -> &mut Session {
        self.sessions.entry(id.to_owned()).or_default()
    }

    fn outermost_in_rp(&self, id: &str) -> Option<&str> {
        let find = |id: &str| self.sessions.get_key_value(id);
        iter::successors(find(id), |(_, session)| find(session.parent.as_deref()?))
            // Damaged storage could hold a cycle.
            .take(self.sessions.len())
            .filter(|(_, session)| session.rp)
            .last()
            .map(|(id, _)| id.as_str())
    }
}
