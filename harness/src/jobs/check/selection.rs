//! Which cases a check runs, and what choosing them asks of the subject.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};
use globset::Glob;

use super::{SHARED_SESSION, Trouble};
use crate::{
    jobs::Demands,
    judge::{Scope, baseline::Baseline},
    policy::Policy,
    scenario::{self, Scenario, suite::Suite},
};

pub struct Selection {
    pub suite: Vec<Scenario>,
    pub scope: Scope,
    /// Every name that a case can have, if this is a full run.
    all_names: Option<HashSet<String>>,
    /// The entries of a policy file that have no case.
    unreached: Vec<String>,
}

impl Selection {
    /// The cases in `files`, or else the shipped ones, that match a pattern of `only`.
    pub fn new(demands: &mut Demands, files: &[PathBuf], only: &[String]) -> Result<Self> {
        let Suite {
            cases: mut suite,
            unreached,
        } = if files.is_empty() {
            Suite::of(&demands.policies[0])?
        } else {
            let known = [Policy::shipped(), &demands.policies].concat();
            scenario::load(&known, files)?.into()
        };
        let all_names = (files.is_empty() && only.is_empty()).then(|| names(&suite));
        suite.retain(|case| demands.policies.contains(&case.policy));

        let mut is_selected = vec![only.is_empty(); suite.len()];
        for pattern in only {
            let glob = Glob::new(pattern).context("--only")?.compile_matcher();
            let mut matched = Vec::new();
            for (case, is_selected) in suite.iter().zip(&mut is_selected) {
                if [
                    &*case.name,
                    case.table().unwrap_or(&case.name),
                    &case.clause.id,
                ]
                .iter()
                .any(|it| glob.is_match(it))
                {
                    *is_selected = true;
                    matched.push(case);
                }
            }
            match policies_of(matched)[..] {
                [] => bail!(
                    "--only {pattern} matches no case or clause; `dsh-conform spec` lists them"
                ),
                [policy] => demands.require(
                    policy,
                    &format!("--only {pattern} selects that policy's cases"),
                ),
                _ => {}
            }
        }
        let mut is_selected = is_selected.into_iter();
        suite.retain(|_| is_selected.next() == Some(true));
        for policy in policies_of(suite.iter().filter(|_| !files.is_empty())) {
            demands.require(policy, "--scenarios holds that policy's cases");
        }
        let scope = all_names.as_ref().map_or(Scope::Selected, |_| Scope::Whole);
        Ok(Self {
            suite,
            scope,
            all_names,
            unreached,
        })
    }

    /// Keeps only the cases that show these troubles. If there is none, it says so and keeps all.
    pub fn narrow_to(&mut self, troubles: &[Trouble], demands: &mut Demands) -> bool {
        let selected: HashSet<_> = self.suite.iter().map(|case| &case.name).collect();
        let wanted: HashSet<_> = troubles
            .iter()
            .map(Trouble::cases)
            .filter(|cases| cases.iter().all(|name| selected.contains(name)))
            .flatten()
            .collect();
        if wanted.is_empty() {
            return false;
        }
        self.suite.retain(|case| wanted.contains(&case.name));
        for policy in policies_of(&self.suite) {
            demands.require(policy, "--failed repeats that policy's cases");
        }
        (self.scope, self.all_names) = (Scope::Failed, None);
        true
    }

    /// On a full run, an entry for a case that the suite lacks can never pass or fail.
    pub fn doubts_about(&self, baseline: &Baseline) -> Vec<String> {
        let Some(names) = &self.all_names else {
            return Vec::new();
        };
        let unknown = baseline
            .entries()
            .iter()
            .filter(|entry| !names.contains(&entry.case));
        let remedy = "correct or remove the entry, or keep it in a baseline for --scenarios";
        unknown
            .map(|it| {
                format!(
                    "the baseline lists `{}`, and the suite has no such case: {remedy}",
                    it.case
                )
            })
            .chain(self.unreached.iter().map(|entry| {
                format!(
                    "{entry} is not checked: other entries decide every call that was tried for it"
                )
            }))
            .collect()
    }
}

fn names(suite: &[Scenario]) -> HashSet<String> {
    let shared = suite
        .iter()
        .filter_map(Scenario::table)
        .map(|table| format!("{table}/{SHARED_SESSION}"));
    suite
        .iter()
        .map(|case| case.name.clone())
        .chain(shared)
        .collect()
}

fn policies_of<'a>(cases: impl IntoIterator<Item = &'a Scenario>) -> Vec<&'a Arc<Policy>> {
    let mut policies = Vec::new();
    for case in cases {
        if !policies.contains(&&case.policy) {
            policies.push(&case.policy);
        }
    }
    policies
}
