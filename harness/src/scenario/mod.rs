//! Cases: how they are written, how they are generated, and what a subject is given of them.

mod annotate;
pub mod generate;
mod load;
mod needs;
mod render;
mod step;
pub mod suite;
mod table;
mod validate;
pub mod world;
mod written;

use std::{collections::BTreeMap, sync::Arc};

use dsh_guard::Platform;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use annotate::annotate;
pub use load::{ScenarioFile, load, parse, shipped};
pub use needs::{Capabilities, Capability};
pub use step::{Call, Detour, KernelEnd, KernelOutcome, PromptHolds, Returns, Route, Step, Verb};
pub use written::{Budget, ModeName, PlatformName, WrittenScenario};

pub use crate::policy::oracle::{
    trace::MAIN,
    tree::{Fixture, Special, Tree, relative},
};
use crate::policy::{ClauseId, Level, Policy, Requirement, oracle::disk::Disk};

/// The `workspace` that is the disk's root.
const ROOT: &str = "/";

pub type Env = BTreeMap<String, String>;

/// One case: a tree of files, and steps to replay on it. docs/scenarios.md explains each part.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub name: String,
    pub policy: Arc<Policy>,
    pub clause: ClauseId,
    pub level: Level,
    pub why: String,
    pub platforms: Vec<Platform>,
    pub workspace: Option<String>,
    pub preset: Option<String>,
    pub python: Option<String>,
    pub boot: Option<Boot>,
    pub lax_neighbour: bool,
    pub env: Env,
    pub files: Tree,
    pub steps: Vec<Step>,
}

/// A case that needs a host of its own, which starts with the case's variables set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Boot {
    /// Nothing has run in it yet.
    Fresh,
    /// It also starts in the workspace.
    InWorkspace,
}

/// The table that the case of this name is a row of.
pub fn table_of(name: &str) -> Option<&str> {
    name.split_once('/').map(|(table, _)| table)
}

impl Scenario {
    /// A case with no files and no steps yet.
    pub fn new(policy: &Arc<Policy>, clause: ClauseId, name: &str, why: &str) -> Self {
        Self {
            name: name.to_owned(),
            policy: policy.clone(),
            clause,
            level: Level::Must,
            why: why.to_owned(),
            platforms: Vec::new(),
            workspace: None,
            preset: None,
            python: None,
            boot: None,
            lax_neighbour: false,
            env: Env::new(),
            files: Tree::new(),
            steps: Vec::new(),
        }
    }

    pub fn workspace(&self) -> &str {
        match self.workspace.as_deref() {
            Some(ROOT) => "",
            workspace => workspace.unwrap_or("ws"),
        }
    }

    /// Whether the session's folder is the root of the real disk, with the tree somewhere below it.
    pub fn works_at_root(&self) -> bool {
        self.workspace.as_deref() == Some(ROOT)
    }

    /// The table that it is a row of.
    pub fn table(&self) -> Option<&str> {
        table_of(&self.name)
    }

    pub fn disk(&self, platform: Platform) -> Disk {
        Disk::new(platform, &self.files, self.workspace())
    }

    /// What this step of the case is held to.
    pub fn requirement(&self, step: &Step) -> Option<Requirement> {
        Requirement::new(
            step.clause.unwrap_or(self.clause),
            step.level.unwrap_or(self.level),
        )
    }

    pub fn suits(&self, platform: Platform) -> bool {
        self.platforms.is_empty() || self.platforms.contains(&platform)
    }

    pub fn restarts(&self) -> bool {
        self.steps.iter().any(|step| step.verb == Verb::Restart)
    }

    pub fn starts_kernel(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step.verb, Verb::Kernel { .. }))
    }
}
