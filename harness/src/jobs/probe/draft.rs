//! A policy file that the plugin passes: what the probe saw, less what did not hold.

use std::collections::BTreeMap;

use anyhow::Result;
use dsh_guard::policy::{PolicyFile, Way};
use serde_json::{Value, json};

use crate::{
    jobs::check,
    judge::{Case, CaseStatus, Cause},
    policy::{Policy, WayRound},
    scenario::suite::Suite,
    subject::Subject,
    support::text,
};

/// Taking an entry out can change which entry decides a call, so the rest is tried again.
const MOST_ROUNDS: usize = 3;

pub struct Draft {
    pub file: PolicyFile,
    /// Each way round that was found, with a call that took it.
    pub limits: BTreeMap<Way, String>,
}

impl Draft {
    pub(super) fn settle(
        subjects: &mut [Box<dyn Subject>],
        mut file: PolicyFile,
        doubts: &mut Vec<String>,
    ) -> Result<Self> {
        let options = check::Options {
            share_sessions: true,
            // A way round is a limit whether or not it shows again in a fresh host.
            is_rerun: true,
            ..check::Options::default()
        };
        let mut cases = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let policy = Policy::of_file("the draft", file.clone())?;
            let suite = Suite::of(&policy)?.cases;
            let outcome = check::run(subjects, &[policy], &suite, options)?;
            doubts.extend(outcome.doubts);
            cases = outcome.cases;
            let smaller = without_what_failed(&file, &cases)?;
            if smaller == file {
                break;
            }
            file = smaller;
        }
        let mut limits = BTreeMap::new();
        for case in &cases {
            if case.status == CaseStatus::Error {
                let reason = case.reason.as_deref().unwrap_or_default();
                doubts.push(format!("the draft's case {}: {reason}", case.name));
            }
            for finding in &case.findings {
                if let (Some(Cause::Way(way)), Some(step)) =
                    (finding.kind.cause, case.trace.get(finding.step))
                {
                    limits.entry(way).or_insert(step.step.clone());
                }
            }
        }
        Ok(Self { file, limits })
    }

    /// One line for each list. It can stand in a file of its own, or below `[policy]`.
    pub fn to_toml(&self) -> Result<String> {
        let mut lines = String::new();
        for (key, value) in toml::Table::try_from(&self.file)? {
            match value {
                toml::Value::Table(lists) if key != "switch" => {
                    lines.extend(
                        lists
                            .iter()
                            .map(|(topic, list)| format!("{key}.{topic} = {list}\n")),
                    );
                }
                value => lines += &format!("{key} = {value}\n"),
            }
        }
        if self.limits.is_empty() {
            return Ok(lines);
        }
        lines += "\n# The ways round that were found. Remove a line when you have closed that way.\nlimits = [\n";
        for (&way, example) in &self.limits {
            let example = text::line(&text::shorten(example, 100));
            let (name, how) = (text::word(&way), &WayRound::of(way).how);
            lines += &format!("  # Got round {how}: {example}\n  \"{name}\",\n");
        }
        Ok(lines + "]\n")
    }
}

/// No limit can admit a miss of the plain form.
fn without_what_failed(file: &PolicyFile, cases: &[Case]) -> Result<PolicyFile> {
    let mut tree = json!(file);
    let findings = cases.iter().flat_map(|case| &case.findings);
    for finding in findings.filter(|it| !matches!(it.kind.cause, Some(Cause::Way(_)))) {
        let pointer = format!("/{}", finding.clause.id.replace('.', "/"));
        if let (Some(Value::Array(entries)), Some(failed)) =
            (tree.pointer_mut(&pointer), &finding.entry)
        {
            entries.retain(|entry| entry != failed);
        }
    }
    Ok(serde_json::from_value(tree)?)
}
