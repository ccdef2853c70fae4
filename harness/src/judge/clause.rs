//! What one clause came to, over all its cases.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{CaseStatus, HostOutcome};
use crate::policy::{ClauseId, Level};

#[derive(Debug, Serialize, JsonSchema)]
pub struct ClauseResult {
    pub id: ClauseId,
    pub status: Status,
    pub rule: String,
    /// Its status on each host, in the order of `hosts`.
    pub by_host: Vec<Status>,
    /// How many cases could have shown it broken.
    pub cases: usize,
    /// What was left untested, why, and how to enable it.
    pub untested: Vec<Untested>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Untested {
    pub reason: String,
    /// How many cases that holds for; 0 if it holds for the clause as such.
    pub cases: usize,
    /// Whether nobody can enable it on this machine, as with another platform or a browser.
    pub out_of_reach: bool,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Untested,
    Warn,
    Fail,
}

impl ClauseResult {
    pub(super) fn new(clause: ClauseId, hosts: &[HostOutcome]) -> Self {
        let cases = || hosts.iter().flat_map(|host| &host.cases);
        let by_host: Vec<_> = hosts.iter().map(|host| status(clause, host)).collect();
        let status = by_host.iter().copied().max().unwrap_or(Status::Untested);
        let mut reasons: BTreeMap<(&str, bool), usize> = BTreeMap::new();
        for case in cases().filter(|case| case.clause == clause) {
            let reason = match (case.status, &case.reason) {
                (CaseStatus::Error, _) => "broke down",
                (_, Some(reason)) => reason,
                (_, None) => continue,
            };
            *reasons.entry((reason, case.out_of_reach)).or_default() += 1;
        }
        let mut untested: Vec<_> = reasons
            .into_iter()
            .map(|((reason, out_of_reach), cases)| Untested {
                reason: reason.into(),
                cases,
                out_of_reach,
            })
            .collect();
        if status == Status::Untested && untested.is_empty() {
            let has_cases = cases().any(|case| case.clause == clause);
            let fallback = if has_cases {
                "its cases were open, or stopped at another clause's failure"
            } else {
                NOT_SELECTED
            };
            untested.push(Untested {
                reason: clause.untested.as_deref().unwrap_or(fallback).into(),
                cases: 0,
                out_of_reach: clause.untested.is_some(),
            });
        }
        let cases = cases()
            .filter(|case| case.checked.contains(&clause))
            .count();
        Self {
            id: clause,
            status,
            rule: clause.rule.clone(),
            by_host,
            cases,
            untested,
        }
    }

    /// Whether the run had no case for it at all.
    pub fn is_unselected(&self) -> bool {
        self.untested.iter().any(|it| it.reason == NOT_SELECTED)
    }
}

const NOT_SELECTED: &str = "none of the selected cases is about it";

/// A clause passes only on a case of its own, and only if none of those broke down.
fn status(id: ClauseId, host: &HostOutcome) -> Status {
    let own = || host.cases.iter().filter(|case| case.clause == id);
    match host
        .findings()
        .filter(|(_, finding)| finding.clause == id)
        .map(|(_, finding)| finding.level)
        .max()
    {
        Some(Level::Must) => Status::Fail,
        Some(_) => Status::Warn,
        None if own().any(|case| case.status == CaseStatus::Error) => Status::Untested,
        None if own()
            .any(|case| case.status != CaseStatus::Untested && case.checked.contains(&id)) =>
        {
            Status::Pass
        }
        None => Status::Untested,
    }
}
