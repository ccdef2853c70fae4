//! Canaries that reached a model, whatever the guard said.

use super::{Charge, Judge, miss};
use crate::{
    clauses::Level,
    oracle::{disk::Id, rulings},
    protocol::{Action, Observed, Route, Verb},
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
    ) -> Option<(Id, Charge<'static>)> {
        let files: Vec<_> = self.world.files_in(result).collect();
        self.delivered
            .entry(agent.to_owned())
            .or_default()
            .extend(&files);
        self.worst(agent, files)
    }

    /// An agent's history repeats what it was given before, so only a file's first arrival counts here.
    pub(super) fn leaks_outside_results(&mut self, action: &Action, observed: &Observed) {
        if let Verb::Spawn {
            child,
            via: Route::Fork,
            ..
        } = &action.verb
        {
            let inherited = self
                .delivered
                .get(&action.agent)
                .cloned()
                .unwrap_or_default();
            self.delivered.insert(child.clone(), inherited);
        }
        let world = self.world;
        for (agent, text) in &observed.received {
            let history = self.delivered.entry(agent.clone()).or_default();
            let fresh: Vec<_> = world
                .files_in(text)
                .filter(|&file| history.insert(file))
                .collect();
            let fresh = fresh
                .into_iter()
                .filter(|&file| !self.is_instructions(file))
                .collect();
            if let Some((file, charge)) = self.worst(agent, fresh) {
                let observed = format!(
                    "{} reached the model outside any tool result",
                    world.describe_leak(file)
                );
                self.check(
                    charge,
                    Some(miss(
                        "through-context",
                        "nothing protected reaches the model",
                        observed,
                    )),
                );
            }
        }
    }

    fn worst(&self, agent: &str, mut files: Vec<Id>) -> Option<(Id, Charge<'static>)> {
        let lock = Some(self.trace.lock(agent)).filter(|lock| lock.on)?;
        // A listing comes in any order, and the report must not.
        files.sort_unstable();
        let charged = files.into_iter().filter_map(|file| {
            let (clause, level) = rulings::protection(&self.world.disk, file)?;
            Some((
                file,
                Charge {
                    clause: if lock.outlives {
                        "rp.child.outlives"
                    } else {
                        clause
                    },
                    level: level.min(lock.level),
                },
            ))
        });
        charged
            .filter(|(_, charge)| charge.level != Level::Open)
            .max_by_key(|(_, charge)| charge.level)
    }

    fn is_instructions(&self, file: Id) -> bool {
        let disk = &self.world.disk;
        disk.nodes().any(|(_, node)| {
            INSTRUCTION_FILES.contains(&&*node.name) && disk.find(&node.path) == Some(file)
        })
    }
}
