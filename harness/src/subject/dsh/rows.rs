//! How our host's rows differ from a user's.

use serde_json::{Value, json};

use super::{Setup, bundle::SLOW_ROWS};

/// Telemetry and titles would use the network. Checkpoints write the log out before each step, and
/// offer no service.
const ALWAYS_OFF: [&str; 3] = [
    "session-telemetry-otel",
    "session-title-llm",
    "session-checkpoint-policy",
];

/// A host passes over a change to a row that it lacks.
pub fn changes(setup: &Setup) -> Vec<Value> {
    let is_wanted = |row, service| setup.packages.iter().any(|it| it.wants(row, service));
    let mut off = ALWAYS_OFF.to_vec();
    for (row, service) in SLOW_ROWS {
        off.extend((!is_wanted(row, service)).then_some(row));
    }
    off.extend(late(setup));
    let mut changes: Vec<_> = off
        .iter()
        .map(|id| json!({"id": id, "disabled": true}))
        .collect();
    // The depth limit may be 1 by default, which would hide grandchildren.
    changes.push(json!({"id": "subagent", "config": {"maxDepth": 8, "maxActiveSubagents": 256}}));
    changes
}

/// The rows that the driver starts itself, unless a plugin turns them off.
pub fn late(setup: &Setup) -> Vec<&str> {
    let is_disabled = |id: &str| {
        setup
            .packages
            .iter()
            .any(|it| it.bundle.disabled.contains(id))
    };
    let rows = setup.host.proof.facts.iter().flat_map(|it| &it.late_rows);
    rows.map(String::as_str)
        .filter(|id| !is_disabled(id))
        .collect()
}
