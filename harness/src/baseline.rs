//! Failures that a plugin's author knows of and has accepted for now.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    clauses::Level,
    files::{self, Version},
    judge::Finding,
    report::{Case, CaseStatus, HostReport},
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
    /// The host that it fails on, as reports name it. Default: all.
    pub host: Option<String>,
    #[serde(default)]
    pub reason: String,
}

impl Entry {
    fn is_for(&self, host: &str, case: &Case) -> bool {
        self.case == case.name && self.host.as_ref().is_none_or(|it| it == host)
    }

    fn covers(&self, finding: &Finding) -> bool {
        self.clause == finding.clause && self.kind == finding.kind
    }
}

impl Baseline {
    pub fn parse(origin: &str, text: &str) -> Result<Self> {
        files::parse_toml(origin, text)
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &files::read_text(path)?)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::write_whole(path, &format!("{HEADER}{}", toml::to_string(self)?))
    }

    pub fn knows_kind(&self, finding: &Finding) -> bool {
        self.known.iter().any(|entry| entry.covers(finding))
    }

    /// Marks the findings that it lists, and returns the entries that now pass.
    pub fn apply(&self, hosts: &mut [HostReport]) -> Vec<Entry> {
        for report in hosts.iter_mut() {
            for case in report.cases.iter_mut().filter(|case| !case.findings.is_empty()) {
                let entries: Vec<_> = self.known.iter().filter(|entry| entry.is_for(&report.host, case)).collect();
                case.findings
                    .iter_mut()
                    .for_each(|finding| finding.known = entries.iter().any(|entry| entry.covers(finding)));
            }
        }
        self.known.iter().filter(|entry| now_passes(entry, hosts)).cloned().collect()
    }

    /// Drops what now passes and adds today's findings of `least` or above. Entries whose cases
    /// did not run stay, and so do all reasons.
    pub fn update(&mut self, hosts: &[HostReport], least: Level) {
        self.known.retain(|entry| !now_passes(entry, hosts));
        let mut added = BTreeSet::new();
        for report in hosts {
            for (case, finding) in report.findings().filter(|(_, finding)| finding.level >= least) {
                let is_listed =
                    self.known.iter().any(|entry| entry.is_for(&report.host, case) && entry.covers(finding));
                let host = (hosts.len() > 1).then(|| report.host.clone());
                if !is_listed {
                    added.insert((finding.clause.clone(), case.name.clone(), finding.kind.clone(), host));
                }
            }
        }
        self.known.extend(added.into_iter().map(|(clause, case, kind, host)| Entry {
            case,
            clause,
            kind,
            host,
            reason: String::new(),
        }));
    }
}

fn now_passes(entry: &Entry, hosts: &[HostReport]) -> bool {
    let cases = hosts.iter().flat_map(|report| report.cases.iter().filter(|case| entry.is_for(&report.host, case)));
    let mut ran = cases.filter(|case| !matches!(case.status, CaseStatus::Untested | CaseStatus::Error)).peekable();
    ran.peek().is_some() && ran.all(|case| !case.findings.iter().any(|finding| entry.covers(finding)))
}
