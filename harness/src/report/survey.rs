//! What `probe` found, as text.

use std::{collections::BTreeMap, fmt::Write};

use anyhow::Result;

use crate::{
    jobs::probe::Survey,
    policy::{Expect, Topic, WayRound},
    support::text,
};

pub fn survey_text(survey: &Survey) -> Result<String> {
    let profile = &survey.profile;
    let mut out = text::line(&format!("{} on {}", profile.name, profile.host));
    writeln!(out, "\ncontainment: {}", profile.containment)?;
    for note in &profile.notes {
        writeln!(out, "note: {}", text::line(note))?;
    }
    if let Some(switch) = &survey.switch {
        writeln!(out, "note: it was turned on with {}", switch.on)?;
    }
    let headings = [
        (Expect::Deny, "It denies"),
        (Expect::Ask, "It asks about"),
        (Expect::Allow, "As exceptions, it allows"),
    ];
    for (answer, heading) in headings {
        let mut rows: BTreeMap<Topic, Vec<String>> = BTreeMap::new();
        for it in survey.telling().filter(|it| it.answer == answer) {
            rows.entry(it.topic).or_default().push(it.entry.clone());
        }
        let rows = rows
            .into_iter()
            .map(|(topic, entries)| (topic.to_string(), entries));
        section(&mut out, heading, rows)?;
    }
    let masked = survey.masked.iter().map(text::word).collect();
    section(&mut out, "It masks", [("secrets".into(), masked)])?;
    let commands = profile
        .added_commands
        .iter()
        .map(|name| format!("/{name}"))
        .collect();
    let added = [
        ("tools".into(), profile.added_tools.clone()),
        ("commands".into(), commands),
    ];
    section(&mut out, "It adds", added)?;
    if let Some(draft) = survey.draft.as_ref().filter(|it| !it.limits.is_empty()) {
        writeln!(out, "\nIts rules can be got round")?;
        for &way in draft.limits.keys() {
            writeln!(out, "  {}", WayRound::of(way).how)?;
        }
    }

    let tried = text::count(survey.answers.len(), "call");
    let stopped = survey
        .answers
        .iter()
        .filter(|it| it.answer != Expect::Allow)
        .count();
    if survey.restricts() {
        writeln!(
            out,
            "\nIt stopped {stopped} of {tried}. These are samples, and no promise was checked."
        )?;
    } else if survey.doubts.is_empty() {
        writeln!(
            out,
            "\nIt restricts nothing in {tried}. If it needs rules or a command first, give them in dsh-conform.toml."
        )?;
    }
    Ok(out)
}

/// Nothing if every list is empty.
fn section(
    out: &mut String,
    heading: &str,
    rows: impl IntoIterator<Item = (String, Vec<String>)>,
) -> Result<()> {
    let rows = rows.into_iter().filter(|(_, items)| !items.is_empty());
    for (index, (name, items)) in rows.enumerate() {
        if index == 0 {
            writeln!(out, "\n{heading}")?;
        }
        writeln!(out, "  {name:<9} {}", text::line(&items.join(", ")))?;
    }
    Ok(())
}
