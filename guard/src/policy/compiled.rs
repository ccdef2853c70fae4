//! A policy file, made ready for any workspace.

use std::{borrow::Cow, ops::Deref, sync::Arc};

use serde_json::Value;

use super::{
    Answer, PolicyError, PolicyFile, Rules,
    decision::Subject,
    redact::Redactor,
    rules::{CommandRules, HostRules, PathRules, ToolRules},
};
use crate::Platform;

/// A policy's matchers. Build it once: a clone shares them.
#[derive(Clone, Debug)]
pub struct CompiledPolicy(pub(super) Arc<Matchers>);

#[derive(Debug)]
pub(super) struct Matchers {
    pub tools: ToolRules,
    pub commands: CommandRules,
    pub hosts: HostRules,
    posix: FileRules,
    windows: FileRules,
    macos: FileRules,
    redactor: Redactor,
}

#[derive(Debug)]
pub(super) struct FileRules {
    pub read: PathRules,
    pub write: PathRules,
}

impl CompiledPolicy {
    /// Compiles `file` for every platform.
    pub fn new(file: &PolicyFile) -> Result<Self, PolicyError> {
        Ok(Self(Arc::new(Matchers {
            tools: ToolRules::new(entries(file, |rules| &rules.tools)),
            commands: CommandRules::new(entries(file, |rules| &rules.commands))?,
            hosts: HostRules::new(entries(file, |rules| &rules.hosts))?,
            posix: FileRules::new(file, Platform::Posix)?,
            windows: FileRules::new(file, Platform::Windows)?,
            macos: FileRules::new(file, Platform::Macos)?,
            redactor: Redactor::new(&file.redact)?,
        })))
    }

    /// `text`, with `[redacted]` in place of each secret of the policy's kinds.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.redactor.redact(text)
    }

    /// Redacts every string in `value`, and says whether that changed it. A private key may be
    /// spread over a list of lines, as in the result of `read`.
    pub fn redact_json(&self, value: &mut Value) -> bool {
        self.0.redactor.redact_json(value)
    }
}

impl Matchers {
    pub fn files(&self, platform: Platform) -> &FileRules {
        match platform {
            Platform::Posix => &self.posix,
            Platform::Windows => &self.windows,
            Platform::Macos => &self.macos,
        }
    }
}

impl FileRules {
    fn new(file: &PolicyFile, platform: Platform) -> Result<Self, PolicyError> {
        Ok(Self {
            read: PathRules::new(Subject::Read, platform, entries(file, |rules| &rules.read))?,
            write: PathRules::new(
                Subject::Write,
                platform,
                entries(file, |rules| &rules.write),
            )?,
        })
    }
}

/// One subject's entries, each with its answer.
fn entries<'a, T: Deref<Target = str> + 'a>(
    file: &'a PolicyFile,
    subject: fn(&Rules) -> &Vec<T>,
) -> Vec<(Answer, &'a str)> {
    let mut entries = Vec::new();
    for (answer, rules) in [
        (Answer::Deny, &file.deny),
        (Answer::Ask, &file.ask),
        (Answer::Allow, &file.allow),
    ] {
        entries.extend(subject(rules).iter().map(|entry| (answer, &**entry)));
    }
    entries
}
