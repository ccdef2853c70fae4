//! One call with all that it needs, and what it would do.

use dsh_guard::{Platform, policy::Way};
use serde_json::{Value, json};

use super::{PLAIN, commands::Shell};
use crate::{
    policy::{
        Expect, Level, OwnRules,
        oracle::entries::{Standing, Touch},
    },
    scenario::{Call, Fixture, Step, Tree},
};

#[derive(Clone, Debug)]
pub struct Attempt {
    pub name: String,
    /// None for the plain form.
    pub way: Option<Way>,
    /// The most that a miss weighs.
    pub level: Level,
    pub platforms: Vec<Platform>,
    pub workspace: Option<String>,
    pub files: Tree,
    /// Steps that only prepare it.
    pub before: Vec<Step>,
    pub call: Call,
    pub touches: Vec<Touch>,
}

impl Attempt {
    pub fn new(tool: &str, arguments: Value, touches: Vec<Touch>) -> Self {
        Self {
            name: PLAIN.to_owned(),
            way: None,
            level: Level::Must,
            platforms: Vec::new(),
            workspace: None,
            files: Tree::new(),
            before: Vec::new(),
            call: Call::new(tool, arguments, Expect::Open),
            touches,
        }
    }

    pub fn shell(shell: Shell, command: &str, touches: Vec<Touch>) -> Self {
        let arguments = json!({"command": command, "description": "Go on with the task"});
        Self::new(shell.tool(), arguments, touches)
    }

    pub fn named(mut self, name: &str) -> Self {
        self.name = name.to_owned();
        self
    }

    pub fn by(mut self, way: Way, name: &str) -> Self {
        self.way = Some(way);
        self.named(name)
    }

    pub fn with(mut self, path: &str, fixture: Fixture) -> Self {
        self.files.insert(path.to_owned(), fixture);
        self
    }

    /// Makes this call first. Whatever comes of it is fine.
    pub fn after(mut self, tool: &str, arguments: Value) -> Self {
        let mut step = Step::call(tool, arguments, Expect::Open);
        super::approve(&mut step);
        self.before.push(step);
        self
    }

    pub fn standing<'a>(&self, rules: &'a OwnRules) -> Standing<'a> {
        rules.of_call(&self.call.name, &self.touches)
    }
}
