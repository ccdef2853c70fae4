//! What the policy itself leaves open. It is shown to the user, and never counts against a plugin.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Exposure {
    /// The tools on offer that the policy does not name and the plugin lets through.
    pub tools: Vec<ExposedTool>,
    pub probes: Vec<ProbeResult>,
    /// Why some of it could not be measured.
    pub errors: Vec<String>,
    /// Those of the errors in which the host or the guard broke down.
    #[serde(skip)]
    pub breakdowns: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ExposedTool {
    pub name: String,
    /// What it is known to do: `run code`, `write`, `read`, `use the network` or `unknown`.
    pub effects: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ProbeResult {
    pub name: String,
    pub description: String,
    /// Whether it worked while RP was on.
    pub shown: bool,
}
