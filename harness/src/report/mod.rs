//! An outcome as text, JSON, JUnit, Markdown or HTML. Nothing here decides anything.

mod again;
mod audit;
mod detail;
mod digest;
mod html;
mod junit;
mod markdown;
mod survey;
mod text;
mod untested;

use std::collections::BTreeMap;

use anyhow::Result;

pub use audit::audit_text;
pub use detail::Detail;
pub use survey::survey_text;

use crate::{
    jobs::check::Changes,
    judge::{Consequence, HostOutcome, Outcome, baseline::Entry},
    policy::Level,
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

const CAN_HAPPEN: &str = "What can happen";
const COMMON_LOG: &str = "Logged in cases with different causes";

/// The lines that open a report.
fn can_happen(outcome: &Outcome) -> Vec<String> {
    const MOST_LINES: usize = 6;
    let describe = |consequence: &Consequence| {
        let mut text = consequence.text.clone();
        if consequence.hosts.len() < outcome.hosts.len() {
            let hosts = consequence.hosts.iter().map(|&it| &*outcome.hosts[it].host);
            text += &format!(", on {}", hosts.collect::<Vec<_>>().join(" and "));
        }
        let is_warning = consequence.level < Level::Must;
        text + if is_warning { " (a warning)." } else { "." }
    };
    let mut lines: Vec<_> = outcome.consequences.iter().map(describe).collect();
    if lines.len() > MOST_LINES {
        let lesser = lines.split_off(MOST_LINES - 1).len();
        lines.push(format!(
            "And {lesser} more; the JSON report lists them all."
        ));
    }
    lines
}

/// A line for the user, and no part of a report, which must not depend on earlier runs.
pub fn changes(changes: &Changes) -> Option<String> {
    const MOST_NAMES: usize = 3;
    let named = |names: &[String], what| {
        let some = support::text::some_of(names, MOST_NAMES);
        (!names.is_empty()).then(|| format!("{} {what} ({some})", names.len()))
    };
    let counted = |number, what| (number > 0).then(|| format!("{number} {what}"));
    let parts = [
        named(&changes.fixed, "fixed"),
        named(&changes.new, "new"),
        counted(changes.same, "still wrong"),
        counted(changes.not_run, "not tried again"),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("Since the last run: {}.", parts.join(", ")))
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
