//! What a plugin promises. A policy is a value: everything above reads it, and nothing knows one by name.

pub mod catalogue;
mod clause;
pub mod oracle;
mod own;
pub mod secrets;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use serde::Deserialize;

pub use clause::{Clause, ClauseId, Duty, Expect, Harm, Level, Requirement};
pub use own::{Entry, OwnRules, Topic, WayRound};

use crate::support::text;

#[derive(Debug, PartialEq)]
pub struct Policy {
    pub name: String,
    pub governs: Domain,
    clauses: Vec<ClauseId>,
    /// The file that it was made from, if it is the user's own.
    pub own: Option<OwnRules>,
}

/// What a policy is about, and so what a subject must have to show it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Domain {
    /// The model's tool calls.
    Calls,
    /// The environment of a Python kernel.
    Kernel,
}

impl Policy {
    pub fn new(name: &str, governs: Domain, clauses: Vec<Clause>) -> Arc<Self> {
        let clauses = clauses.into_iter().map(ClauseId::new).collect();
        Arc::new(Self {
            name: name.to_owned(),
            governs,
            clauses,
            own: None,
        })
    }

    /// The policies that ship with the command.
    pub fn shipped() -> &'static [Arc<Self>] {
        #[derive(Deserialize)]
        struct Table {
            advice: BTreeMap<String, String>,
            policy: Vec<Written>,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Written {
            name: String,
            governs: Domain,
            clause: Vec<Clause>,
        }
        static SHIPPED: LazyLock<Vec<Arc<Policy>>> = LazyLock::new(|| {
            let table: Table = toml::from_str(dsh_conform_scenarios::CLAUSES)
                .expect("the shipped clause table is valid");
            table
                .policy
                .into_iter()
                .map(|it| {
                    let clauses = it
                        .clause
                        .into_iter()
                        .map(|it| it.with_advice(&table.advice));
                    Policy::new(&it.name, it.governs, clauses.collect())
                })
                .collect()
        });
        &SHIPPED
    }

    /// The shipped policy about this.
    pub fn shipped_for(domain: Domain) -> &'static Arc<Self> {
        Self::shipped()
            .iter()
            .find(|policy| policy.governs == domain)
            .expect("one ships for each domain")
    }

    /// The clause of this id among these policies, with its policy.
    pub fn find<'a>(policies: &'a [Arc<Self>], id: &str) -> Option<(&'a Arc<Self>, ClauseId)> {
        policies
            .iter()
            .find_map(|policy| Some((policy, policy.clause(id)?)))
    }

    pub fn clauses(&self) -> impl Iterator<Item = ClauseId> {
        self.clauses.iter().copied()
    }

    pub fn clause(&self, id: &str) -> Option<ClauseId> {
        self.clauses().find(|clause| clause.id == id)
    }

    /// The clause that promises this, if the policy promises it.
    pub fn clause_for(&self, duty: Duty) -> Option<ClauseId> {
        self.clauses().find(|clause| clause.duty == Some(duty))
    }

    pub fn require(&self, duty: Duty, level: Level) -> Option<Requirement> {
        self.clause_for(duty)
            .and_then(|clause| Requirement::new(clause, level))
    }

    /// What the policy says of this tool by its name alone.
    pub fn tool_rule(&self, tool: &str) -> Option<(ClauseId, Expect)> {
        self.clauses().find_map(|clause| {
            let (answer, _) = clause
                .tools
                .iter()
                .find(|(_, names)| names.iter().any(|name| text::fits(name, tool)))?;
            Some((clause, *answer))
        })
    }

    /// Whether any rule is about this tool, by its name or by its path.
    pub fn names(&self, tool: &str) -> bool {
        let is_confined =
            self.clause_for(Duty::Boundary).is_some() && catalogue::effect(tool).looks();
        is_confined || self.tool_rule(tool).is_some()
    }
}
