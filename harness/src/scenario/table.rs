//! The table form: one scenario with rows stands for many cases.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::written::{Budget, WrittenScenario};
use crate::{
    policy::Level,
    support::placeholders::{self, Meaning},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// The case is named `scenario/row`.
    name: String,
    /// Added to the scenario's.
    why: Option<String>,
    /// In place of the scenario's.
    clause: Option<String>,
    /// In place of the scenario's.
    level: Option<Level>,
    #[serde(flatten)]
    values: BTreeMap<String, Value>,
}

/// The cases that `scenario` stands for.
pub(super) fn expand(
    mut scenario: WrittenScenario,
    budget: &mut Budget,
) -> Result<Vec<WrittenScenario>> {
    let rows = std::mem::take(&mut scenario.rows);
    if rows.is_empty() {
        return Ok(vec![scenario]);
    }
    let template = serde_json::to_value(&scenario)?;
    let text = template.to_string();
    let fill = |row: Row| {
        let mut size = Budget::weigh(&text);
        for (key, value) in &row.values {
            let uses = text.matches(&format!("${{{key}}}")).count();
            ensure!(
                uses > 0,
                "row `{}` has the unknown key `{key}`: the scenario never says ${{{key}}}",
                row.name
            );
            size += uses * Budget::weigh(&value.to_string());
        }
        budget.spend(size)?;
        let filled = placeholders::fill(&template, &|key| row.values.get(key).map(Meaning::Value));
        let filled = filled.and_then(|it| Ok(serde_json::from_value(it)?));
        let case: WrittenScenario = filled.with_context(|| format!("row `{}`", row.name))?;
        Ok(WrittenScenario {
            name: format!("{}/{}", case.name, row.name),
            why: row
                .why
                .map_or(case.why.clone(), |why| format!("{} {why}", case.why)),
            clause: row.clause.unwrap_or(case.clause),
            level: row.level.unwrap_or(case.level),
            ..case
        })
    };
    rows.into_iter().map(fill).collect()
}
