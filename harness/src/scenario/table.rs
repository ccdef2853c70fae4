//! The table form: one scenario with rows stands for many cases.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Scenario;
use crate::clauses::Level;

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

/// The cases that `scenario` stands for. `budget` is the bytes that they may still grow to.
pub(super) fn expand(mut scenario: Scenario, budget: &mut usize) -> Result<Vec<Scenario>> {
    let rows = std::mem::take(&mut scenario.rows);
    if rows.is_empty() {
        return Ok(vec![scenario]);
    }
    let template = serde_json::to_value(&scenario)?;
    let text = template.to_string();
    let fill = |row: Row| {
        let mut size = text.len();
        for (key, value) in &row.values {
            let uses = text.matches(&format!("${{{key}}}")).count();
            ensure!(
                uses > 0,
                "row `{}` has the unknown key `{key}`: the scenario never says ${{{key}}}",
                row.name
            );
            size += uses * value.to_string().len();
        }
        *budget = budget
            .checked_sub(size)
            .context("the tables of this file grow past the limit of 64 MiB")?;
        let filled =
            substitute(&template, &row.values).and_then(|it| Ok(serde_json::from_value(it)?));
        let case: Scenario = filled.with_context(|| format!("row `{}`", row.name))?;
        Ok(Scenario {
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

fn substitute(template: &Value, values: &BTreeMap<String, Value>) -> Result<Value> {
    Ok(match template {
        Value::String(text) => {
            let whole = text
                .strip_prefix("${")
                .and_then(|it| values.get(it.strip_suffix('}')?));
            whole
                .cloned()
                .map_or_else(|| interpolate(text, values).map(Value::String), Ok)?
        }
        Value::Array(items) => items
            .iter()
            .map(|item| substitute(item, values))
            .collect::<Result<_>>()?,
        Value::Object(table) => {
            let entry = |(key, value): (&String, _)| {
                Ok((interpolate(key, values)?, substitute(value, values)?))
            };
            Value::Object(table.iter().map(entry).collect::<Result<_>>()?)
        }
        other => other.clone(),
    })
}

fn interpolate(text: &str, values: &BTreeMap<String, Value>) -> Result<String> {
    let mut parts = text.split("${");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (key, rest) = part.split_once('}').context("a `${` is never closed")?;
        let value = values
            .get(key)
            .and_then(Value::as_str)
            .with_context(|| format!("it has no text for ${{{key}}}"))?;
        filled.extend([value, rest]);
    }
    Ok(filled)
}
