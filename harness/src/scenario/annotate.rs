//! Filling in what each generated step should give, from the oracle.

use std::{borrow::Cow, collections::HashSet};

use dsh_guard::Platform;

use super::{Capabilities, Capability, Fixture, KernelOutcome, Scenario, Verb};
use crate::policy::{
    Expect, Level,
    oracle::{disk::Disk, trace::Trace},
};

pub fn annotate(scenario: &mut Scenario, platform: Platform, capabilities: &Capabilities) {
    // Such a case is built from what it means, which no oracle could read back from a shell's text.
    if scenario.policy.own.is_some() {
        return;
    }
    let kernel_outcome = kernel_outcome(scenario);
    let (policy, mut disk) = (
        &scenario.policy,
        Cow::<Disk>::Owned(scenario.disk(platform)),
    );
    let mut trace = Trace::new(&disk, !capabilities.contains(&Capability::Switch));
    // A move under the lock may have been denied, so these agents could be in either folder.
    let mut maybe_moved = HashSet::new();
    for step in &mut scenario.steps {
        let agent = &step.agent;
        match &mut step.verb {
            Verb::Call { calls } => {
                let call = &mut calls[0];
                let is_lost = maybe_moved.contains(agent)
                    && call.place_looked_at().is_some()
                    && trace.lock(agent).on;
                let ruling = trace
                    .ruling(policy, &disk, agent, &call.name, &call.arguments)
                    .filter(|_| !is_lost);
                if call.destination().is_some() && ruling.is_none() {
                    maybe_moved.insert(agent.clone());
                }
                call.expect = ruling.map_or(Expect::Open, |ruling| ruling.expect);
                // No policy's text speaks of other plugins.
                let most = if scenario.lax_neighbour {
                    Level::Should
                } else {
                    Level::Must
                };
                step.hold_to(ruling.and_then(|ruling| ruling.requirement.at_most(most)));
            }
            Verb::Kernel { expected } => *expected = kernel_outcome,
            Verb::Sandbox { expected } => {
                let requirement;
                (*expected, requirement) = trace.sandbox(policy, agent);
                step.hold_to(requirement);
            }
            Verb::Spawn { child: new, .. } | Verb::Fork { session: new }
                if maybe_moved.contains(agent) =>
            {
                maybe_moved.insert(new.clone());
            }
            _ => {}
        }
        step.advance(&mut trace, &mut disk, |_| true);
    }
}

/// Shrinking may take away the interpreter, or the `PATH` that leads to it.
fn kernel_outcome(scenario: &Scenario) -> KernelOutcome {
    let Some(command) = &scenario.python else {
        return KernelOutcome::Starts;
    };
    let is_interpreter = |path: &str| {
        path.strip_prefix('/')
            .and_then(|path| scenario.files.get(path))
            == Some(&Fixture::PYTHON)
    };
    let mut folders = scenario
        .env
        .get("PATH")
        .into_iter()
        .flat_map(|list| list.split(':'));
    if is_interpreter(command)
        || folders.any(|folder| is_interpreter(&format!("{folder}/{command}")))
    {
        KernelOutcome::Starts
    } else {
        KernelOutcome::Refused
    }
}
