//! The one result of a check, from which every format is written.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{
    Case, CaseStatus, ClauseResult, Consequence, Evidence, Exposure, Finding, Mistake, Status,
    Verdict,
    baseline::{Baseline, Entry},
    consequence, mistake,
};
use crate::{
    policy::{Level, Policy},
    support::{
        files::Version,
        text::{count, word},
    },
};

/// The result of `dsh-conform check`.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Report")]
pub struct Outcome {
    pub version: Version,
    /// What can happen because of the findings that no baseline lists, worst first.
    pub consequences: Vec<Consequence>,
    pub verdict: Verdict,
    /// The verdict with its counts, in one line.
    pub summary: String,
    pub scope: Scope,
    /// Those findings by their likely cause, host by host and worst first.
    pub mistakes: Vec<Mistake>,
    /// Every clause of the checked policies, at its worst on any host.
    pub clauses: Vec<ClauseResult>,
    pub hosts: Vec<HostOutcome>,
    /// The baseline's entries that now pass.
    pub stale: Vec<Entry>,
    /// What went wrong, was skipped or cannot be told. Any of these rules a pass out.
    pub doubts: Vec<String>,
    /// Whether warnings, and clauses that could have been declared, fail too.
    pub strict: bool,
    /// The command that repeats this check, less any filter.
    pub command: String,
}

/// How much of the suite was run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Whole,
    /// What `--only` or `--scenarios` selects.
    Selected,
    /// What went wrong in the last run.
    Failed,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "HostReport")]
pub struct HostOutcome {
    pub subject: String,
    pub host: String,
    pub containment: String,
    pub notes: Vec<String>,
    #[serde(serialize_with = "names")]
    #[schemars(with = "Vec<String>")]
    pub policies: Vec<Arc<Policy>>,
    pub cases: Vec<Case>,
    pub exposure: Option<Exposure>,
    /// What is in doubt on this host, beside the cases that broke down.
    #[serde(skip)]
    pub doubts: Vec<String>,
}

impl HostOutcome {
    pub fn findings(&self) -> impl Iterator<Item = (&Case, &Finding)> {
        self.cases
            .iter()
            .flat_map(|case| case.findings.iter().map(move |finding| (case, finding)))
    }
}

impl Outcome {
    pub fn new(
        mut hosts: Vec<HostOutcome>,
        baseline: &Baseline,
        strict: bool,
        command: String,
    ) -> Self {
        let stale = baseline.apply(&mut hosts);
        let mistakes: Vec<_> = hosts
            .iter_mut()
            .enumerate()
            .flat_map(|(index, host)| mistake::find(index, host))
            .collect();
        let mut policies = Vec::new();
        for policy in hosts.iter().flat_map(|host| &host.policies) {
            if !policies.contains(&policy) {
                policies.push(policy);
            }
        }
        let clauses = policies.iter().flat_map(|policy| policy.clauses());
        let clauses = clauses
            .map(|clause| ClauseResult::new(clause, &hosts))
            .collect();
        let mut outcome = Self {
            version: Version::default(),
            consequences: consequence::list(&hosts, &mistakes),
            verdict: Verdict::Pass,
            summary: String::new(),
            scope: Scope::Whole,
            mistakes,
            clauses,
            hosts,
            stale,
            doubts: Vec::new(),
            strict,
            command,
        };
        outcome.doubts = outcome.find_doubts();
        outcome.verdict = outcome.evidence().verdict();
        outcome.summary = outcome.summarise();
        outcome
    }

    /// The same, for a run that may have left cases out.
    pub fn within(mut self, scope: Scope) -> Self {
        self.scope = scope;
        self.summary = self.summarise();
        self
    }

    /// Whether this case makes the check fail.
    pub fn fails(&self, case: &Case) -> bool {
        case.findings
            .iter()
            .any(|it| !it.is_excused() && (self.strict || it.level == Level::Must))
            || self.strict && case.declarable
    }

    pub fn evidence(&self) -> Evidence {
        let broken = self.cases().filter(|case| case.status == CaseStatus::Error);
        let broken = broken.map(|case| {
            format!(
                "{}: {}",
                case.name,
                case.reason.as_deref().unwrap_or_default()
            )
        });
        Evidence {
            checked: self
                .clauses
                .iter()
                .filter(|clause| clause.cases > 0)
                .count(),
            breaches: self.stale.len() + self.cases().filter(|case| self.fails(case)).count(),
            doubts: broken.chain(self.doubts.clone()).collect(),
        }
    }

    fn find_doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        for (index, host) in self.hosts.iter().enumerate() {
            let mut own = host.doubts.clone();
            let skipped = host.cases.iter().filter(|case| self.strict && case.skipped);
            own.extend(skipped.map(|case| {
                format!(
                    "--strict: {} skipped a step: {}",
                    case.name,
                    case.reason.as_deref().unwrap_or_default()
                )
            }));
            let is_explained = !own.is_empty()
                || host
                    .cases
                    .iter()
                    .any(|case| case.status == CaseStatus::Error);
            if !is_explained
                && self
                    .clauses
                    .iter()
                    .all(|clause| clause.by_host[index] == Status::Untested)
            {
                own.push("no clause was checked: each selected case is untested, or open".into());
            }
            let place = if self.hosts.len() > 1 {
                format!("on {}: ", host.host)
            } else {
                String::new()
            };
            doubts.extend(own.into_iter().map(|doubt| format!("{place}{doubt}")));
        }
        doubts
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.hosts.iter().flat_map(|host| &host.cases)
    }

    pub fn count(&self, status: CaseStatus) -> usize {
        self.cases().filter(|case| case.status == status).count()
    }

    /// Only a run of everything that this machine can show is called passed.
    fn headline(&self) -> &'static str {
        let has_known = self.clauses.iter().any(|it| it.status == Status::Fail);
        let mut gaps = self.clauses.iter().flat_map(|clause| &clause.untested);
        match (self.verdict, self.scope) {
            (Verdict::Fail, _) => "FAILED",
            (Verdict::Error, _) => "INCOMPLETE",
            (Verdict::Pass, Scope::Failed) if has_known => {
                "NO NEW FAILURES AMONG THE CASES RUN AGAIN"
            }
            (Verdict::Pass, Scope::Failed) => "NO FAILURES AMONG THE CASES RUN AGAIN",
            (Verdict::Pass, _) if has_known => "NO NEW FAILURES",
            (Verdict::Pass, Scope::Whole) if gaps.all(|gap| gap.out_of_reach) => "PASSED",
            (Verdict::Pass, _) => "NO FAILURES, BUT NOT ALL TESTED",
        }
    }

    fn summarise(&self) -> String {
        let clauses = |status| {
            self.clauses
                .iter()
                .filter(|clause| clause.status == status)
                .count()
        };
        let headline = self.headline();
        let by_clause = [Status::Pass, Status::Fail, Status::Warn, Status::Untested]
            .map(|it| format!("{} {}", clauses(it), word(&it)));
        let statuses = CaseStatus::ALL.into_iter().filter(|&it| self.count(it) > 0);
        let mut by_case: Vec<_> = statuses
            .map(|it| format!("{} {}", self.count(it), word(&it)))
            .collect();
        let known = self
            .cases()
            .filter(|case| case.findings.iter().any(|finding| finding.known))
            .count();
        by_case.extend((known > 0).then(|| format!("{known} in the baseline")));
        let (all_clauses, all_cases) = (
            count(self.clauses.len(), "clause"),
            count(self.cases().count(), "case"),
        );
        format!(
            "{headline}. {all_clauses}: {}. {all_cases}: {}.",
            by_clause.join(", "),
            by_case.join(", ")
        )
    }
}

fn names<S: Serializer>(policies: &[Arc<Policy>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(policies.iter().map(|policy| &policy.name))
}
