//! What one case came to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, Judgement, Stop};
use crate::{
    policy::{ClauseId, Level},
    scenario::{Scenario, Verb},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Case {
    pub name: String,
    pub clause: ClauseId,
    pub why: String,
    pub status: CaseStatus,
    /// Why it is untested, or what broke down.
    pub reason: Option<String>,
    /// Whether a declaration would have let it run.
    pub declarable: bool,
    /// Whether it is untested for a reason that nobody can change on this machine.
    pub out_of_reach: bool,
    /// Whether the subject took the case, and then skipped a step.
    pub skipped: bool,
    /// The cases that it is made of or depends on, which `--only` must select to repeat it.
    pub needs: Vec<String>,
    /// Set if its failure may depend on earlier cases.
    pub history: Option<History>,
    /// Whether every step was judged.
    pub complete: bool,
    /// The clauses that this run could have shown broken.
    pub checked: Vec<ClauseId>,
    pub findings: Vec<Finding>,
    /// The tree and the rest of the set-up.
    pub given: Vec<String>,
    /// The steps, up to the one at which it stopped.
    pub trace: Vec<TracedStep>,
    /// What the plugin or the host logged meanwhile, if the case did not pass.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TracedStep {
    pub step: String,
    pub outcome: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CaseStatus {
    Pass,
    Fail,
    Warn,
    /// Either answer was fine, and nothing leaked.
    Open,
    Untested,
    Error,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum History {
    /// It fails only after the cases in `needs`, in one host.
    AfterOthers,
    /// It did not fail after those either, so it may be a race.
    SeenOnce,
    /// It may need the cases in `needs`, which ran before it. They were not replayed.
    Untraced,
}

impl CaseStatus {
    pub const ALL: [Self; 6] = [
        Self::Pass,
        Self::Fail,
        Self::Warn,
        Self::Open,
        Self::Untested,
        Self::Error,
    ];

    pub fn went_wrong(self) -> bool {
        matches!(self, Self::Fail | Self::Warn | Self::Error)
    }
}

impl Case {
    pub fn new(scenario: &Scenario, judgement: Judgement) -> Self {
        let Judgement {
            findings,
            checked,
            outcomes,
            stop,
            warnings,
        } = judgement;
        let status = match (&stop, findings.iter().map(|finding| finding.level).max()) {
            (Some(Stop::Error(_)), _) => CaseStatus::Error,
            (_, Some(Level::Must)) => CaseStatus::Fail,
            (_, Some(_)) => CaseStatus::Warn,
            (Some(Stop::Untested(_) | Stop::Skipped(_)), None) => CaseStatus::Untested,
            _ if checked.contains(&scenario.clause) => CaseStatus::Pass,
            _ => CaseStatus::Open,
        };
        let outcomes = outcomes.into_iter().chain(["stopped here"]);
        let trace = scenario
            .steps
            .iter()
            .zip(outcomes)
            .map(|(step, outcome)| TracedStep {
                step: match step.verb {
                    Verb::Switch { on: true, .. } if scenario.policy.own.is_some() => {
                        "the guard is on".into()
                    }
                    _ => step.describe(),
                },
                outcome: outcome.into(),
            });
        let complete = stop.is_none();
        let skipped = matches!(stop, Some(Stop::Skipped(_)));
        let out_of_reach = matches!(&stop, Some(Stop::Untested(gap)) if gap.out_of_reach);
        let (reason, declarable) = match stop {
            Some(Stop::Untested(gap)) => (Some(gap.reason), gap.declarable),
            Some(Stop::Error(reason) | Stop::Skipped(reason)) => (Some(reason), false),
            Some(Stop::Blocked) | None => (None, false),
        };
        Self {
            name: scenario.name.clone(),
            clause: scenario.clause,
            why: scenario.why.clone(),
            status,
            reason,
            declarable,
            out_of_reach,
            skipped,
            needs: Vec::new(),
            history: None,
            complete,
            checked: checked.into_iter().collect(),
            findings,
            given: scenario.given(),
            trace: trace.collect(),
            warnings: if status.went_wrong() {
                warnings
            } else {
                Vec::new()
            },
        }
    }

    /// The names that `--only` must select to repeat it.
    pub fn to_select(&self) -> impl Iterator<Item = &str> {
        let own = self.needs.is_empty().then_some(&self.name);
        self.needs.iter().chain(own).map(String::as_str)
    }
}
