//! The native half for a policy file. `enforce.js` and `redact.js` carry its decisions out.

use std::{fs, path::Path};

use dsh_guard::{
    Disk,
    policy::{Answer, CompiledPolicy, Decision, PolicyFile, PolicyGuard, Switch},
};
use napi::{Error, Result};
use napi_derive::napi;
use serde_json::{Value, json};

use crate::Policy;

/// Apart from RP's state, so that a session that left RP has not left this policy.
const STATE_FOLDER: &str = "policy-file";

const UNCHECKED: Decision = Decision {
    answer: Answer::Deny,
    clause: "unchecked",
    reason: "the call or its workspace cannot be checked",
};

/// One tool call.
#[napi(object)]
pub struct Call {
    /// The session's id, unless no agent makes the call.
    pub session: Option<String>,
    pub tool: String,
    /// The arguments, as JSON.
    pub json: String,
    pub workspace: String,
    pub directory: String,
}

/// A policy file, and the sessions in which it is switched on.
#[napi]
pub struct FilePolicy {
    compiled: CompiledPolicy,
    redacts: bool,
    switch: Option<(Switch, Policy)>,
}

#[napi]
impl FilePolicy {
    #[napi(constructor)]
    pub fn new(path: String, folder: String) -> Result<Self> {
        let (file, compiled) =
            load(&path).map_err(|error| Error::from_reason(format!("{path}: {error}")))?;
        let state_folder = Path::new(&folder).join(STATE_FOLDER).display().to_string();
        let switch = match file.switch {
            Some(switch) => Some((switch, Policy::new(state_folder)?)),
            None => None,
        };
        Ok(Self {
            compiled,
            redacts: !file.redact.is_empty(),
            switch,
        })
    }

    /// Loads a session's stored state, or derives it from the session that it came from.
    #[napi]
    pub fn open(&mut self, id: String, source: Option<String>, delegated: bool) -> Result<()> {
        match &mut self.switch {
            Some((_, state)) => state.open(id, source, delegated),
            None => Ok(()),
        }
    }

    /// What to ask the user before the call, if anything.
    #[napi]
    pub fn question(&self, call: Call) -> Option<String> {
        let Decision { clause, reason, .. } =
            self.decide(&call).filter(|it| it.answer == Answer::Ask)?;
        Some(format!("The policy asks first ({clause}): {reason}."))
    }

    /// Why the call is denied, or nothing if it may run. `approval` is the user's answer, if any.
    #[napi]
    pub fn refusal(&self, call: Call, approval: Option<String>) -> Option<String> {
        let Decision {
            answer,
            clause,
            reason,
        } = self.decide(&call)?;
        match (answer, approval.as_deref()) {
            (Answer::Allow, _) | (Answer::Ask, Some("allowed-once")) => None,
            (Answer::Ask, _) => Some(format!(
                "Refused by the policy ({clause}): the call needs the user's approval, and did \
                    not get it."
            )),
            (Answer::Deny, _) => Some(format!("Refused by the policy ({clause}): {reason}.")),
        }
    }

    /// Whether this session's results must go through `redact`.
    #[napi]
    pub fn redacts(&self, session: Option<String>) -> bool {
        self.redacts && self.is_on(session.as_deref())
    }

    /// The JSON with its secrets masked, or nothing if it has none.
    #[napi]
    pub fn redact(&self, json: String) -> Result<Option<String>> {
        let mut value: Value = serde_json::from_str(&json)?;
        let changed = self.compiled.redact_json(&mut value);
        Ok(changed.then(|| value.to_string()))
    }

    /// The names of the commands to register.
    #[napi]
    pub fn commands(&self) -> Vec<String> {
        let lines = self
            .switch
            .iter()
            .flat_map(|(switch, _)| [&switch.on, &switch.off]);
        let mut names: Vec<_> = lines
            .filter_map(|line| line.strip_prefix('/')?.split(' ').next())
            .map(str::to_owned)
            .collect();
        names.dedup();
        names
    }

    /// Carries out a line that the user typed, and gives the reply.
    #[napi]
    pub fn command(&mut self, id: String, line: String) -> Result<Value> {
        let Some((Switch { on, off }, state)) = &mut self.switch else {
            return Err(Error::from_reason("the policy has no switch"));
        };
        let is = |command: &str| command.split_whitespace().eq(line.split_whitespace());
        if !is(on) && !is(off) {
            return Ok(json!({"kind": "error", "text": format!("Use {on} or {off}.")}));
        }
        state.switch(id.clone(), is(on))?;
        // A child stays under the policy for as long as its parent is.
        let now = if self.is_on(Some(&id)) { "on" } else { "off" };
        Ok(json!({"kind": "success", "text": format!("The policy is {now}.")}))
    }

    fn is_on(&self, session: Option<&str>) -> bool {
        match &self.switch {
            Some((_, state)) => session.is_some_and(|id| state.sessions.is_locked(id)),
            None => true,
        }
    }

    /// Nothing, while the policy is switched off.
    fn decide(&self, call: &Call) -> Option<Decision> {
        self.is_on(call.session.as_deref())
            .then(|| self.check(call).unwrap_or(UNCHECKED))
    }

    fn check(&self, call: &Call) -> Option<Decision> {
        let arguments = serde_json::from_str(&call.json).ok()?;
        let mut guard = PolicyGuard::new(Disk, &call.workspace, &self.compiled).ok()?;
        guard.move_to(&call.directory).ok()?;
        Some(guard.decide(&call.tool, &arguments))
    }
}

fn load(
    path: &str,
) -> std::result::Result<(PolicyFile, CompiledPolicy), Box<dyn std::error::Error>> {
    let file = toml::from_str(&fs::read_to_string(path)?)?;
    let compiled = CompiledPolicy::new(&file)?;
    Ok((file, compiled))
}
