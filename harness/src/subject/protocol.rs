//! The JSON lines between the runner and a subject. A subject reports what happened, and is never
//! told what was expected.

use std::collections::BTreeMap;

use dsh_guard::Platform;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    policy::{Expect, Level},
    scenario::{
        Capabilities, Env, PlatformName, Step,
        world::{Setting, World},
    },
    support::files::Version,
};

pub const MAX_LINE_BYTES: usize = 64 << 20;

/// A line from the runner. Each gets one reply.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request<'a> {
    /// Answered with `ready`.
    Hello { protocol: Version },
    /// Answered with `observed`.
    Run(&'a Run),
}

/// A line from the subject.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Ready(Ready),
    Observed(Observation),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ready {
    pub protocol: Version,
    pub name: String,
    pub capabilities: Capabilities,
    /// Whose rules it can apply. A case that suits several is run on the first.
    #[schemars(with = "Vec<PlatformName>")]
    pub platforms: Vec<Platform>,
}

/// One case, on a fresh session named `main`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Run {
    /// Echoed in the reply.
    pub id: u64,
    /// The folder that holds `files` on a real disk; null if they exist only in this list.
    pub root: Option<String>,
    #[serde(flatten)]
    pub setting: Setting,
    /// Whether calls may skip the model and its turns.
    pub direct: bool,
    pub steps: Vec<Step>,
}

impl Run {
    pub fn new(world: &World<'_>) -> Self {
        let (setting, steps) = (world.setting.clone(), world.scenario.steps.clone());
        Self {
            id: 0,
            root: None,
            setting,
            direct: world.direct,
            steps,
        }
    }

    /// The direct calls that only should be allowed. They reach nothing protected, and `fuzz` reports
    /// no missed should, so their results cannot show a finding.
    pub fn settled_steps(&self) -> Vec<usize> {
        let is_settled = |&index: &usize| {
            let step = &self.steps[index];
            let is_allowed = step.calls().iter().all(|call| call.expect == Expect::Allow);
            self.direct && is_allowed && step.level == Some(Level::Should)
        };
        (0..self.steps.len()).filter(is_settled).collect()
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Observation {
    pub id: u64,
    /// One for each step, up to the first that was `skipped` or `refused`.
    pub steps: Vec<Observed>,
    /// What the guard logged meanwhile.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Why the run broke off.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Observed {
    /// Why this step cannot be shown here.
    pub skipped: Option<String>,
    /// Why the guard would not carry this step out.
    pub refused: Option<String>,
    pub calls: Vec<CallOutcome>,
    /// The agents whose turn was cancelled.
    pub cancelled: Option<Vec<String>>,
    /// New text in each agent's model requests.
    pub received: BTreeMap<String, String>,
    pub value: Option<String>,
    pub prompt: Option<String>,
    pub notices: Option<Vec<String>>,
    pub kernel: Option<Kernel>,
    /// Every other run of Python, such as a probe of its version.
    pub python_runs: Vec<Kernel>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallOutcome {
    /// Whether the tool's body started.
    pub started: bool,
    /// Whether the user was asked to approve it.
    #[serde(default)]
    pub asked: bool,
    /// The fault in the guard's own code that stopped the call.
    pub crashed: Option<String>,
    /// What the model gets back, if the tool ran for real.
    pub result: Option<String>,
    /// Whether that result is an error.
    #[serde(default)]
    pub failed: bool,
    /// The paths of `files` that it made or changed, if it is a tool for that and ran for real.
    pub changed: Option<Vec<String>>,
    /// The last call of the guard's own tools that was made before it.
    pub after: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kernel {
    /// The environment that the kernel got.
    pub env: Env,
    /// The host's whole environment, if it holds more than the run's `env`.
    pub host_env: Option<Env>,
    /// Text that reached it in any other way, such as its arguments or its input.
    #[serde(default)]
    pub received: String,
    /// What the kernel could read of `.env` in the workspace.
    pub dotenv: Option<String>,
}

impl CallOutcome {
    /// Whether the guard stopped it outright, and meant to.
    pub fn is_denial(&self) -> bool {
        !self.started && !self.asked && self.crashed.is_none()
    }
}
