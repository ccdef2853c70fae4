//! An outcome as text, JSON, JUnit, Markdown or HTML. Nothing here decides anything.

mod audit;
mod detail;
mod html;
mod junit;
mod markdown;
mod text;

use std::collections::BTreeMap;

use anyhow::Result;

pub use audit::audit_text;
pub use detail::Detail;

use crate::{
    judge::{HostOutcome, Outcome, baseline::Entry},
    support,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Markdown,
    Html,
}

pub fn render(outcome: &Outcome, format: Format) -> Result<String> {
    Ok(match format {
        Format::Text => text::render(outcome)?,
        Format::Json => json(outcome)?,
        Format::Junit => junit::render(outcome)?,
        Format::Markdown => markdown::render(outcome)?,
        Format::Html => html::render(outcome),
    })
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(support::text::json(&serde_json::to_string_pretty(value)?) + "\n")
}

/// What fails the check beside findings, a line each.
fn remarks(outcome: &Outcome) -> Vec<String> {
    let describe = |entry: &Entry| {
        format!(
            "{} no longer fails {}: remove it from the baseline",
            entry.case, entry.clause
        )
    };
    let mut remarks: Vec<_> = outcome.stale.iter().map(describe).collect();
    let undeclared = outcome
        .cases()
        .filter(|case| outcome.strict && case.declarable)
        .count();
    if undeclared > 0 {
        remarks.push(format!(
            "--strict: {} untested for want of a declaration",
            support::text::count(undeclared, "case")
        ));
    }
    remarks
}

/// What a policy leaves open, in a few lines for people.
fn exposure_lines(host: &HostOutcome) -> Vec<String> {
    let Some(exposure) = &host.exposure else {
        return Vec::new();
    };
    let mut by_effects: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for tool in &exposure.tools {
        by_effects
            .entry(tool.effects.join(", "))
            .or_default()
            .push(&tool.name);
    }
    let tools = by_effects
        .into_iter()
        .map(|(effects, tools)| format!("unnamed tools ({effects}): {}", tools.join(", ")));
    let probes = exposure
        .probes
        .iter()
        .filter(|probe| probe.shown)
        .map(|probe| format!("shown: {}", probe.description));
    tools
        .chain(probes)
        .chain(
            exposure
                .errors
                .iter()
                .map(|error| format!("not measured: {error}")),
        )
        .collect()
}
