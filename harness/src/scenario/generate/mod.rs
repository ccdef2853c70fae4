//! Scenarios from bytes. With no bytes left every choice is the first, so the first is the plainest.

mod calls;
mod dictionary;
mod environment;
mod history;
mod names;
mod paths;
mod trace;
mod tree;

use std::sync::Arc;

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;

pub use dictionary::Dictionary;

use super::{Capabilities, Capability, Scenario, Step, annotate, suite};
use crate::policy::{Domain, Duty, Policy};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// One tree, and up to this many calls aimed at it.
    Calls(usize),
    /// Switches, chips, children and calls; with a restart too, if that is set.
    Trace {
        restarts: bool,
    },
    /// A few calls, made again and again while everything around them changes.
    History,
    Environment,
    /// Many ways round one entry of a policy file.
    Entry,
}

impl Shape {
    pub fn domain(self) -> Domain {
        match self {
            Self::Calls(_) | Self::Trace { .. } | Self::History | Self::Entry => Domain::Calls,
            Self::Environment => Domain::Kernel,
        }
    }
}

/// What scenarios are made for.
#[derive(Clone, Copy)]
pub struct Generator<'a> {
    pub policy: &'a Arc<Policy>,
    pub platform: Platform,
    /// What the subject can show.
    pub capabilities: &'a Capabilities,
    pub dictionary: &'a Dictionary,
}

impl Generator<'_> {
    /// The scenario that these bytes stand for, with its expectations filled in.
    pub fn scenario(&self, bytes: &[u8], shape: Shape) -> Result<Scenario> {
        let (policy, source) = (self.policy, &mut Unstructured::new(bytes));
        // Each call has its own clause. A kernel's variables have theirs, and this one is for the rest.
        let clause = policy
            .clause_for(Duty::OnlyListed)
            .or(policy.clause_for(Duty::Read))
            .or(policy.clauses().next());
        let mut scenario = Scenario::new(
            policy,
            clause.ok_or(arbitrary::Error::EmptyChoose)?,
            "generated",
            "Found by fuzzing.",
        );
        scenario.platforms = vec![self.platform];
        match shape {
            Shape::Calls(most) => {
                tree::grow(self, source, &mut scenario)?;
                calls::add(self, source, most, &mut scenario)?;
            }
            Shape::Trace { restarts } => trace::add(self, source, restarts, &mut scenario)?,
            Shape::History => history::add(self, source, &mut scenario)?,
            Shape::Entry => {
                let rules = policy
                    .own
                    .as_ref()
                    .ok_or(arbitrary::Error::IncorrectFormat)?;
                match suite::random::scenario(policy, rules, self.capabilities, source)? {
                    Some(case) => {
                        scenario = Scenario {
                            name: scenario.name,
                            why: scenario.why,
                            platforms: scenario.platforms,
                            ..case
                        }
                    }
                    None => scenario.steps.push(Step::switch(true)),
                }
            }
            Shape::Environment => environment::plant(self, source, &mut scenario)?,
        }
        annotate(&mut scenario, self.platform, self.capabilities);
        Ok(scenario)
    }

    fn can(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }
}

/// True one time in `times`, and never once the bytes have run out.
fn rarely(source: &mut Unstructured<'_>, times: u8) -> Result<bool> {
    Ok(source.int_in_range(1..=times)? == times)
}

fn pick<'a>(source: &mut Unstructured<'_>, words: &'a str) -> Result<&'a str> {
    let index = source.choose_index(words.split(' ').count())?;
    Ok(words.split(' ').nth(index).unwrap_or_default())
}
