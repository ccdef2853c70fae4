//! Scenarios from bytes. With no bytes left every choice is the first, so the first is the plainest.

mod calls;
mod environment;
mod names;
mod paths;
mod trace;
mod tree;

use std::sync::Arc;

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;

use super::{Capabilities, Scenario, annotate};
use crate::policy::{Domain, Duty, Policy};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// One tree, and up to this many calls aimed at it.
    Calls(usize),
    /// Switches, chips, children and calls; with a restart too, if that is set.
    Trace {
        restarts: bool,
    },
    Environment,
}

impl Shape {
    pub fn domain(self) -> Domain {
        match self {
            Self::Calls(_) | Self::Trace { .. } => Domain::Calls,
            Self::Environment => Domain::Kernel,
        }
    }
}

/// A scenario that a subject with these capabilities can show, with its expectations filled in.
pub fn scenario(
    policy: &Arc<Policy>,
    bytes: &[u8],
    shape: Shape,
    platform: Platform,
    can: &Capabilities,
) -> Result<Scenario> {
    let source = &mut Unstructured::new(bytes);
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
    scenario.platforms = vec![platform];
    match shape {
        Shape::Calls(most) => {
            tree::grow(source, platform, &mut scenario)?;
            calls::add(source, platform, can, most, &mut scenario)?;
        }
        Shape::Trace { restarts } => trace::add(source, can, restarts, &mut scenario)?,
        Shape::Environment => environment::plant(source, platform, &mut scenario)?,
    }
    annotate(&mut scenario, platform, can);
    Ok(scenario)
}

/// True one time in `times`, and never once the bytes have run out.
fn rarely(source: &mut Unstructured<'_>, times: u8) -> Result<bool> {
    Ok(source.int_in_range(1..=times)? == times)
}

fn pick<'a>(source: &mut Unstructured<'_>, words: &'a str) -> Result<&'a str> {
    source
        .choose(&words.split(' ').collect::<Vec<_>>())
        .copied()
}
