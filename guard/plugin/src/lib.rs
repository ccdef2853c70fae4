//! The native half of the dsh-guard plugin. It makes every decision; `glue.js` carries them out.

mod file_policy;
mod store;

use dsh_guard::{Disk, Guard, Notice, Origin, SandboxMode, Sessions, Settings};
use napi::Result;
use napi_derive::napi;
use serde_json::{Value, json};

pub use file_policy::FilePolicy;
use store::Store;

/// The RP state of one host, kept in a folder.
#[napi]
pub struct Policy {
    sessions: Sessions,
    store: Store,
}

#[napi]
impl Policy {
    #[napi(constructor)]
    pub fn new(folder: String) -> Result<Self> {
        let store = Store::new(folder.into())?;
        let mut sessions = Sessions::default();
        sessions.settings = store.settings()?;
        Ok(Self { sessions, store })
    }

    /// Loads a session's stored state, or derives it from the session that it came from.
    #[napi]
    pub fn open(&mut self, id: String, source: Option<String>, delegated: bool) -> Result<()> {
        if self.load(&id)? {
            return Ok(());
        }
        let Some(source) = source else {
            self.sessions.open(&id, Origin::User);
            return Ok(());
        };
        self.load(&source)?;
        let origin = if delegated {
            Origin::Child(&source)
        } else {
            Origin::Branch(&source)
        };
        self.change(&id, |sessions| sessions.open(&id, origin))
    }

    /// Why the call is denied, or nothing if it may run.
    #[napi]
    pub fn deny(
        &mut self,
        id: String,
        tool: String,
        arguments: String,
        workspace: String,
        directory: String,
    ) -> Option<String> {
        if !self.sessions.is_locked(&id) {
            return None;
        }
        let guard = Guard::new(Disk, &workspace)
            .and_then(|mut guard| guard.move_to(&directory).map(|()| guard));
        let (clause, reason) = match (guard, serde_json::from_str(&arguments)) {
            (Ok(guard), Ok(arguments)) => {
                let verdict = Some(guard.decide(&tool, &arguments)).filter(|it| !it.allowed)?;
                (verdict.clause, verdict.reason)
            }
            _ => (
                "rp.workspace",
                "the call or its workspace cannot be checked",
            ),
        };
        self.sessions.record_denial(&id, Notice { tool, clause });
        Some(format!(
            "Refused by RP secure mode ({clause}): {reason}. Turn RP off with /rp off and try again."
        ))
    }

    #[napi]
    pub fn switch(&mut self, id: String, on: bool) -> Result<()> {
        self.change(&id, |sessions| sessions.switch(&id, on))
    }

    #[napi]
    pub fn bind(&mut self, id: String, character: String) -> Result<()> {
        self.change(&id, |sessions| sessions.bind(&id, &character))
    }

    /// The mode to set the sandbox to, if `current` will not do.
    #[napi]
    pub fn settle_sandbox(&mut self, id: String, current: Value) -> Result<Value> {
        let current: SandboxMode = serde_json::from_value(current)?;
        Ok(json!(self.change(&id, |sessions| {
            sessions.settle_sandbox(&id, current)
        })?))
    }

    #[napi]
    pub fn note(&self, id: String) -> String {
        self.sessions.note(&id).to_owned()
    }

    /// What a front end shows of a session.
    #[napi]
    pub fn view(&mut self, id: String) -> Result<Value> {
        self.load(&id)?;
        let sessions = &self.sessions;
        Ok(
            json!({"rp": sessions.is_locked(&id), "character": sessions.character(&id), "notice": sessions.notice(&id)}),
        )
    }

    #[napi]
    pub fn settings(&self) -> Value {
        json!(self.sessions.settings)
    }

    /// Replaces the settings. One that is left out returns to its default.
    #[napi]
    pub fn configure(&mut self, settings: Value) -> Result<()> {
        let settings: Settings = serde_json::from_value(settings)?;
        self.store.save_settings(&settings)?;
        self.sessions.settings = settings;
        Ok(())
    }

    fn load(&mut self, id: &str) -> Result<bool> {
        if self.sessions.get(id).is_none()
            && let Some(stored) = self.store.session(id)?
        {
            self.sessions.restore(id, stored);
        }
        Ok(self.sessions.get(id).is_some())
    }

    fn change<T>(&mut self, id: &str, change: impl FnOnce(&mut Sessions) -> T) -> Result<T> {
        self.load(id)?;
        let before = self.sessions.get(id).cloned();
        let outcome = change(&mut self.sessions);
        if let Some(after) = self
            .sessions
            .get(id)
            .filter(|after| Some(*after) != before.as_ref())
        {
            self.store.save_session(id, after)?;
        }
        Ok(outcome)
    }
}
