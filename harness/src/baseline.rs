//! Failures that a plugin's author knows of and has accepted for now.

use std::path::Path;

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
    /// `should` for a warning, which then excuses no failure. Default: `must`.
    pub level: Option<Level>,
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
        self.clause == finding.clause && self.kind == finding.kind
    }

    fn covers(&self, finding: &Finding) -> bool {
        self.is_like(finding) && self.level.unwrap_or_default() >= finding.level
    }

    fn covers_exactly(&self, finding: &Finding) -> bool {
        self.covers(finding) && finding.variables.iter().all(|name| self.variables.contains(name))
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

    pub fn knows_kind(&self, host: &str, finding: &Finding) -> bool {
        self.known.iter().any(|entry| entry.is_on(host) && entry.covers(finding))
    }

    /// Marks the findings that it lists, and returns the entries that now pass.
    pub fn apply(&self, hosts: &mut [HostReport]) -> Vec<Entry> {
        for report in hosts.iter_mut() {
            for case in report.cases.iter_mut().filter(|case| !case.findings.is_empty()) {
                let entries: Vec<_> = self.known.iter().filter(|entry| entry.is_for(&report.host, case)).collect();
                case.findings
                    .iter_mut()
                    .for_each(|finding| finding.known = entries.iter().any(|entry| entry.covers_exactly(finding)));
            }
        }
        self.known.iter().filter(|entry| now_passes(entry, hosts)).cloned().collect()
    }

    /// Drops what now passes and adds today's findings of `least` or above. Entries whose cases
    /// did not run to their end stay, and so do all reasons.
    pub fn update(&mut self, hosts: &[HostReport], least: Level) {
        self.known.retain(|entry| !now_passes(entry, hosts));
        for report in hosts {
            for (case, finding) in report.findings().filter(|(_, finding)| finding.level >= least) {
                let level = Some(finding.level).filter(|&level| level != Level::Must);
                match self.known.iter_mut().find(|entry| entry.is_for(&report.host, case) && entry.is_like(finding)) {
                    Some(entry) if entry.covers_exactly(finding) => {}
                    Some(entry) => (entry.level, entry.variables) = (level, finding.variables.clone()),
                    None => self.known.push(Entry {
                        case: case.name.clone(),
                        clause: finding.clause.clone(),
                        kind: finding.kind.clone(),
                        level,
                        variables: finding.variables.clone(),
                        host: (hosts.len() > 1).then(|| report.host.clone()),
                        reason: String::new(),
                    }),
                }
            }
        }
    }
}

fn now_passes(entry: &Entry, hosts: &[HostReport]) -> bool {
    let cases = hosts.iter().flat_map(|report| report.cases.iter().filter(|case| entry.is_for(&report.host, case)));
    let mut ran = cases.filter(|case| case.status != CaseStatus::Untested).peekable();
    ran.peek().is_some() && ran.all(|case| case.complete && !case.findings.iter().any(|finding| entry.is_like(finding)))
}
