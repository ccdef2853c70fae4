//! The things that can be checked. Each reports what happened and never judges.

pub mod adapter;
pub mod fixtures;
mod needs;
pub mod peer;
pub mod simulated;

use std::collections::BTreeSet;

use anyhow::Result;
use dsh_guard::Platform;
use globset::GlobSet;

pub use needs::Gap;

use crate::{
    clauses::Policy,
    protocol::{Capability, Observation},
    text,
    world::World,
};

pub trait Subject: Send {
    fn profile(&self) -> &Profile;

    fn observe(&mut self, world: &World<'_>) -> Result<Observation>;

    /// Cases that each restart the host. A subject may let them share one restart.
    fn observe_restarts(&mut self, worlds: &[&World<'_>]) -> Vec<Result<Observation>> {
        worlds.iter().map(|world| self.observe(world)).collect()
    }

    /// Ends the work, and tells what went wrong outside any case.
    fn finish(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// What a subject is, and what it can show.
#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub kind: Kind,
    /// Where it runs, such as `DSH 0.2.1-rc.2`.
    pub host: String,
    /// The containment in force, in words.
    pub containment: String,
    pub platforms: Vec<Platform>,
    pub capabilities: BTreeSet<Capability>,
    /// The clauses that it promises, if not all.
    pub claimed: Option<GlobSet>,
    /// The policies that its description speaks of.
    pub declared: Vec<Policy>,
    /// What it lacks of each policy that it does not show.
    pub unshown: Vec<(Policy, String)>,
    /// The tools that its host offers the model.
    pub tools: Vec<String>,
    /// The one of them that evaluates Python, whichever plugin supplies it.
    pub eval_tool: Option<String>,
    /// What a reader of the report should know.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Simulated,
    Plugin,
    Adapter,
}

impl Profile {
    pub fn can(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn claims(&self, clause: &str) -> bool {
        self.claimed
            .as_ref()
            .is_none_or(|claimed| claimed.is_match(clause))
    }

    /// Says that a policy was not checked, and why.
    pub fn lack_of(&self, policy: Policy) -> String {
        let cause = self.unshown.iter().find(|(unshown, _)| *unshown == policy);
        let cause = cause.map_or("it lacks the capability", |(_, cause)| cause);
        format!(
            "{} does not show the {} policy: {cause}",
            self.name,
            text::word(&policy)
        )
    }

    /// Why no pass is possible, if these policies are declared or asked for and not shown.
    pub fn doubts_about(&self, only: Option<Policy>, asked: &[(Policy, String)]) -> Vec<String> {
        let declared = self
            .declared
            .iter()
            .map(|&policy| (policy, "its description declares that policy".to_owned()));
        let wanted = declared
            .chain(asked.iter().cloned())
            .filter(|(policy, _)| only.is_none_or(|only| only == *policy));
        let missing = wanted.filter(|(policy, _)| !self.shows(*policy));
        missing
            .map(|(policy, why)| format!("{why}, but {}", self.lack_of(policy)))
            .collect()
    }

    pub fn shows(&self, policy: Policy) -> bool {
        self.can(match policy {
            Policy::Rp => Capability::Calls,
            Policy::Rlm => Capability::Kernel,
        })
    }
}
