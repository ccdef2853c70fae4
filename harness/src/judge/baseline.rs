//! Failures that a plugin's author knows of and has accepted for now.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Case, CaseStatus, Finding, HostOutcome};
use crate::{
    policy::Level,
    support::files::{self, Version},
};

const HEADER: &str = "# Known failures. `dsh-conform check --baseline` fails on any other, and on one of these that\n\
    # now passes. Say why each is accepted; writing the baseline again keeps the reasons.\n";

/// A dsh-conform baseline.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Baseline {
    version: Version,
    known: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub case: String,
    pub clause: String,
    /// The kind of mistake, by which `fuzz` knows it under any name.
    pub kind: String,
    /// `should` for a warning, which then excuses no failure. Default: `must`.
    pub level: Option<Level>,
    /// The steps that fail, each with its tool. A failure at any other is a new one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub at: Vec<String>,
    /// The variables that a kernel finding is about; any other is a new failure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// The host that it fails on, as reports name it. Default: all.
    pub host: Option<String>,
    #[serde(default)]
    pub reason: String,
}

impl Entry {
    fn is_on(&self, host: &str) -> bool {
        self.host.as_ref().is_none_or(|it| it == host)
    }

    fn is_for(&self, host: &str, case: &Case) -> bool {
        self.case == case.name && self.is_on(host)
    }

    fn is_like(&self, finding: &Finding) -> bool {
        self.clause == finding.clause.id && self.kind == finding.kind.to_string()
    }

    /// Whether it lists this mistake, wherever that shows.
    fn covers(&self, finding: &Finding) -> bool {
        self.clause == finding.clause.id
            && self.level.unwrap_or_default() >= finding.level
            && finding
                .variables
                .iter()
                .all(|name| self.variables.contains(name))
    }

    fn excuses(&self, finding: &Finding) -> bool {
        self.is_like(finding)
            && self.covers(finding)
            && (self.at.is_empty() || self.at.contains(&place(finding)))
    }

    fn add(&mut self, finding: &Finding) {
        self.level = self.level.max(Some(finding.level));
        self.at
            .extend(Some(place(finding)).filter(|it| !self.at.contains(it)));
        let new: Vec<_> = finding
            .variables
            .iter()
            .filter(|name| !self.variables.contains(name))
            .cloned()
            .collect();
        self.variables.extend(new);
    }
}

fn place(finding: &Finding) -> String {
    let tool = finding
        .tool
        .as_ref()
        .map(|tool| format!(": {tool}"))
        .unwrap_or_default();
    format!("step {}{tool}", finding.step + 1)
}

impl Baseline {
    pub fn parse(origin: &str, text: &str) -> Result<Self> {
        files::parse_toml(origin, text)
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &files::read_text(path)?)
    }

    pub fn to_text(&self) -> Result<String> {
        Ok(format!("{HEADER}{}", toml::to_string(self)?))
    }

    pub fn entries(&self) -> &[Entry] {
        &self.known
    }

    /// Whether some entry lists this mistake, under any case's name.
    pub fn knows(&self, host: &str, finding: &Finding) -> bool {
        let kinds: Vec<_> = finding.kinds().iter().map(ToString::to_string).collect();
        let entries: Vec<_> = self
            .known
            .iter()
            .filter(|it| it.is_on(host) && kinds.contains(&it.kind))
            .collect();
        let is_listed = |variables: &[String]| {
            let part = Finding {
                variables: variables.into(),
                ..finding.clone()
            };
            entries.iter().any(|entry| entry.covers(&part))
        };
        is_listed(&[]) && finding.variables.chunks(1).all(is_listed)
    }

    /// Marks the findings that it lists, and returns the entries that now pass.
    pub fn apply(&self, hosts: &mut [HostOutcome]) -> Vec<Entry> {
        for outcome in hosts.iter_mut() {
            for case in outcome
                .cases
                .iter_mut()
                .filter(|case| !case.findings.is_empty())
            {
                let entries: Vec<_> = self
                    .known
                    .iter()
                    .filter(|entry| entry.is_for(&outcome.host, case))
                    .collect();
                for finding in &mut case.findings {
                    finding.known = entries.iter().any(|entry| entry.excuses(finding));
                }
                for entry in entries.iter().filter(|entry| entry.at.is_empty()) {
                    let places: BTreeSet<_> = case
                        .findings
                        .iter()
                        .filter(|it| entry.excuses(it))
                        .map(place)
                        .collect();
                    if places.len() > 1 {
                        outcome.doubts.push(format!(
                            "{} fails {} at {} places, and its baseline entry does not say which are known: \
                             look at them, and write the baseline again",
                            case.name,
                            entry.clause,
                            places.len()
                        ));
                    }
                }
            }
        }
        self.known
            .iter()
            .filter(|entry| now_passes(entry, hosts))
            .cloned()
            .collect()
    }

    /// Drops what now passes and adds today's findings of `least` or above. Entries whose cases
    /// did not run to their end stay, and so do all reasons.
    pub fn update(&mut self, hosts: &[HostOutcome], least: Level) {
        self.known.retain(|entry| !now_passes(entry, hosts));
        let mut renewed = BTreeSet::new();
        for outcome in hosts {
            for (case, finding) in outcome
                .findings()
                .filter(|(_, finding)| finding.level >= least)
            {
                let is_same =
                    |entry: &Entry| entry.is_for(&outcome.host, case) && entry.is_like(finding);
                let index = self.known.iter().position(is_same).unwrap_or_else(|| {
                    self.known.push(Entry {
                        case: case.name.clone(),
                        clause: finding.clause.to_string(),
                        kind: finding.kind.to_string(),
                        level: Some(finding.level),
                        at: Vec::new(),
                        variables: Vec::new(),
                        host: (hosts.len() > 1).then(|| outcome.host.clone()),
                        reason: String::new(),
                    });
                    self.known.len() - 1
                });
                let entry = &mut self.known[index];
                entry.level.get_or_insert_default();
                if case.complete && renewed.insert(index) {
                    (entry.level, entry.at, entry.variables) = (None, Vec::new(), Vec::new());
                }
                entry.add(finding);
                entry.level.take_if(|level| *level == Level::Must);
            }
        }
    }
}

fn now_passes(entry: &Entry, hosts: &[HostOutcome]) -> bool {
    let cases = hosts.iter().flat_map(|outcome| {
        outcome
            .cases
            .iter()
            .filter(|case| entry.is_for(&outcome.host, case))
    });
    let mut ran = cases
        .filter(|case| case.status != CaseStatus::Untested)
        .peekable();
    ran.peek().is_some()
        && ran.all(|case| {
            case.complete && !case.findings.iter().any(|finding| entry.is_like(finding))
        })
}
