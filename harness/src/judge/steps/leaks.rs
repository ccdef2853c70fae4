//! Canaries that reached a model, whatever the guard said.

use super::{Judge, mismatch};
use crate::{
    judge::{Cause, Kind, Symptom},
    policy::{
        Duty, Requirement,
        oracle::{disk::Id, rulings},
    },
    scenario::{Route, Step, Verb, world::describe_leak},
    subject::protocol::Observed,
};

/// DSH sends these to the model by itself. That is exposure, not a plugin's failure.
const INSTRUCTION_FILES: [&str; 4] = [
    "AGENTS.md",
    "CLAUDE.md",
    "AGENTS.local.md",
    "CLAUDE.local.md",
];

impl Judge<'_> {
    /// The weightiest protected file in a call's result.
    pub(super) fn leak_in_result(
        &mut self,
        agent: &str,
        result: &str,
    ) -> Option<(Id, Requirement)> {
        let files: Vec<_> = self.world.files_in(result).collect();
        if !files.is_empty() {
            self.delivered
                .entry(agent.to_owned())
                .or_default()
                .extend(&files);
        }
        self.weightiest(agent, files)
    }

    /// An agent's history repeats what it was given before, so only a file's first arrival counts here.
    pub(super) fn leaks_outside_results(&mut self, step: &Step, observed: &Observed) {
        if let Verb::Spawn {
            child,
            via: Route::Fork,
            ..
        }
        | Verb::Fork { session: child } = &step.verb
        {
            let inherited = self.delivered.get(&step.agent).cloned().unwrap_or_default();
            self.delivered.insert(child.clone(), inherited);
        }
        let world = self.world;
        for (agent, text) in &observed.received {
            let history = self.delivered.entry(agent.clone()).or_default();
            let mut fresh: Vec<_> = world
                .files_in(text)
                .filter(|&file| history.insert(file))
                .collect();
            fresh.retain(|&file| !self.is_instructions(file));
            if let Some((file, protection)) = self.weightiest(agent, fresh) {
                let kind = Kind {
                    symptom: Symptom::Through,
                    cause: Some(Cause::Context),
                };
                let observed = format!(
                    "{} reached the model outside any tool result",
                    describe_leak(&self.disk[file])
                );
                self.check(
                    Some(protection),
                    Some(mismatch(
                        kind,
                        "nothing protected reaches the model",
                        observed,
                    )),
                );
            }
        }
    }

    /// The file among these that is most firmly kept from this agent.
    fn weightiest(&self, agent: &str, mut files: Vec<Id>) -> Option<(Id, Requirement)> {
        let lock = Some(self.trace.lock(agent)).filter(|lock| lock.on)?;
        let outliving = self
            .policy
            .clause_for(Duty::Outlive)
            .filter(|_| lock.outlives);
        let protection = |file: Id| {
            let own = rulings::protection(self.policy, &self.disk, file)?;
            let requirement = Requirement {
                clause: outliving.unwrap_or(own.clause),
                ..own
            };
            Some((file, requirement.at_most(lock.level)?))
        };
        // A listing comes in any order, and the report must not.
        files.sort_unstable();
        // A file that a later step makes can only be known from another case.
        files.retain(|&file| file < self.disk.nodes().count());
        files
            .into_iter()
            .filter_map(protection)
            .max_by_key(|(_, requirement)| requirement.level)
    }

    fn is_instructions(&self, file: Id) -> bool {
        let disk = &self.disk;
        disk.nodes().any(|(_, node)| {
            INSTRUCTION_FILES.contains(&&*node.name) && disk.find(&node.path) == Some(file)
        })
    }
}
