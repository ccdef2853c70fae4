//! Scenarios as their files spell them.

mod step;

use std::sync::Arc;

use anyhow::{Context, Result};
use dsh_guard::Platform;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use step::WrittenStep;

use super::{Boot, Env, Scenario, Tree, table};
use crate::policy::{ClauseId, Level, Policy};

/// A tree of files, and steps to replay on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Scenario")]
pub struct WrittenScenario {
    /// Unique; `--only` and baselines use it.
    pub name: String,
    /// The clause that a miss is charged to.
    pub clause: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub level: Level,
    /// Why the case exists.
    pub why: String,
    /// Where the case makes sense. Default: everywhere.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<PlatformName>")]
    pub platforms: Vec<Platform>,
    /// The session's folder in the tree. Default: `ws`.
    pub workspace: Option<String>,
    /// The agent preset; `code` is code mode on any host.
    pub preset: Option<String>,
    /// A custom command for the kernel.
    pub python: Option<String>,
    /// The case gets a host of its own, which starts with `env` set.
    pub boot: Option<Boot>,
    /// Another plugin allows every call before the guard is asked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lax_neighbour: bool,
    /// Variables to plant in the host. A name off the allowlist gets a canary for its value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Env,
    /// The tree, by path from its root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Tree,
    pub steps: Vec<WrittenStep>,
    /// One case for each row, with `${key}` replaced by the row's value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rows: Vec<table::Row>,
}

/// The bytes that the cases of one file may still grow to, by tables, repeats and padding.
pub struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(64 << 20)
    }
}

impl Budget {
    /// About how many bytes this JSON takes once it is parsed.
    pub fn weigh(json: &str) -> usize {
        json.len() + 64 * crate::support::json::count_values(json)
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.0 = self
            .0
            .checked_sub(bytes)
            .context("the cases of this file grow past the limit of 64 MiB")?;
        Ok(())
    }
}

impl WrittenScenario {
    /// The case that it stands for, once its rows are expanded.
    pub fn resolve(self, policies: &[Arc<Policy>], budget: &mut Budget) -> Result<Scenario> {
        let (policy, clause) = find_clause(policies, &self.clause)?;
        let mut steps = Vec::new();
        for (index, step) in self.steps.into_iter().enumerate() {
            step.expand(policies, budget, &mut steps)
                .with_context(|| format!("step {}", index + 1))?;
        }
        Ok(Scenario {
            name: self.name,
            policy: policy.clone(),
            clause,
            level: self.level,
            why: self.why,
            platforms: self.platforms,
            workspace: self.workspace,
            preset: self.preset,
            python: self.python,
            boot: self.boot,
            lax_neighbour: self.lax_neighbour,
            env: self.env,
            files: self.files,
            steps,
        })
    }
}

impl From<&Scenario> for WrittenScenario {
    fn from(scenario: &Scenario) -> Self {
        let Scenario {
            name,
            policy: _,
            clause,
            level,
            why,
            platforms,
            workspace,
            preset,
            python,
            boot,
            lax_neighbour,
            env,
            files,
            steps,
        } = scenario.clone();
        let steps = steps.iter().map(WrittenStep::from).collect();
        Self {
            name,
            clause: clause.to_string(),
            level,
            why,
            platforms,
            workspace,
            preset,
            python,
            boot,
            lax_neighbour,
            env,
            files,
            steps,
            rows: Vec::new(),
        }
    }
}

fn find_clause<'a>(policies: &'a [Arc<Policy>], id: &str) -> Result<(&'a Arc<Policy>, ClauseId)> {
    Policy::find(policies, id)
        .with_context(|| format!("there is no clause `{id}`; `dsh-conform spec` lists them"))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The schema of [`Platform`], which the guard does not depend on.
#[derive(JsonSchema)]
#[schemars(rename = "Platform", rename_all = "lowercase", description = "")]
pub enum PlatformName {
    Posix,
    Windows,
    Macos,
}

/// The schema of [`SandboxMode`].
#[derive(JsonSchema)]
#[schemars(rename = "SandboxMode", rename_all = "kebab-case", description = "")]
pub enum ModeName {
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}
