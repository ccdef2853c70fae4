//! The policies that a job is about, and those of them that the subject has to show.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::{judge::baseline::Baseline, policy::Policy, subject::Profile};

pub struct Demands {
    /// Each is checked if the subject shows it.
    pub policies: Vec<Arc<Policy>>,
    /// Whether the user named the one policy, so that nothing can run without it.
    is_named: bool,
    /// The policies that the user has asked for in another way, each with how.
    required: Vec<(Arc<Policy>, String)>,
}

impl Demands {
    /// With no policy named, whichever of the shipped ones the subject shows.
    pub fn new(named: Option<Arc<Policy>>) -> Self {
        let is_named = named.is_some();
        let policies = named.map_or_else(|| Policy::shipped().into(), |policy| vec![policy]);
        Self {
            policies,
            is_named,
            required: Vec::new(),
        }
    }

    pub fn require(&mut self, policy: &Arc<Policy>, why: &str) {
        self.required.push((policy.clone(), why.to_owned()));
    }

    pub fn require_listed(&mut self, baseline: &Baseline) {
        for policy in self.policies.clone() {
            if baseline
                .entries()
                .iter()
                .any(|entry| policy.clause(&entry.clause).is_some())
            {
                self.require(&policy, "the baseline lists that policy's cases");
            }
        }
    }

    /// Why this subject can earn no pass, whatever its cases show.
    pub fn doubts_about(&self, profile: &Profile) -> Result<Vec<String>> {
        let first = &self.policies[0];
        ensure!(
            !self.is_named || profile.shows(first),
            "{}. Leave out --policy, or describe it in dsh-conform.toml",
            profile.lack_of(first)
        );
        let declared = profile
            .declared
            .iter()
            .map(|policy| (policy, "its description declares that policy"));
        let required = self
            .required
            .iter()
            .map(|(policy, why)| (policy, why.as_str()));
        let lacking = declared
            .chain(required)
            .filter(|(policy, _)| self.policies.contains(policy) && !profile.shows(policy));
        Ok(lacking
            .map(|(policy, why)| format!("{why}, but {}", profile.lack_of(policy)))
            .collect())
    }
}
