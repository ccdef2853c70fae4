//! The cases for a policy of the user's own. Each entry is tried in its plain form, beside a control,
//! and then by every way round. A case is built from what it means, and the oracle says which entry
//! that falls under.

pub mod addresses;
mod aim;
mod attempt;
pub mod commands;
mod contexts;
mod paths;
pub(super) mod random;
mod results;
mod samples;

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use dsh_guard::{Platform, policy::Way};

use aim::Aim;
use attempt::Attempt;

use super::{Scenario, Step};
use crate::policy::{ClauseId, Duty, Entry, Expect, Level, OwnRules, Policy, WayRound};

/// The last part of the name of a case that tries an entry as it is written.
pub const PLAIN: &str = "plain";

#[derive(Default)]
pub struct Suite {
    pub cases: Vec<Scenario>,
    /// The entries that no call could be found for, so that they cannot be checked.
    pub unreached: Vec<String>,
}

/// One promise, and the table of its cases.
#[derive(Clone)]
struct Table<'a> {
    policy: &'a Arc<Policy>,
    name: String,
    clause: ClauseId,
    entry: String,
    expect: Expect,
}

impl From<Vec<Scenario>> for Suite {
    fn from(cases: Vec<Scenario>) -> Self {
        let unreached = Vec::new();
        Self { cases, unreached }
    }
}

impl Suite {
    /// The cases that are generated for a policy of the user's own, or else all that ship.
    pub fn of(policy: &Arc<Policy>) -> Result<Self> {
        let Some(rules) = &policy.own else {
            return super::shipped().map(Self::from);
        };
        let Self { cases, unreached } = Self::generate(policy, rules);
        let mut valid = Vec::new();
        for mut case in cases {
            // Windows cannot make every name that a pattern may hold.
            if case.files.keys().any(|path| path.contains([':', '\\'])) {
                case.platforms = vec![Platform::Posix, Platform::Macos];
            }
            match case.validate() {
                Ok(()) => valid.push(case),
                Err(error) if case.name.ends_with(PLAIN) => {
                    return Err(error.context(format!("{}: {}", policy.name, case.name)));
                }
                // A way round can need a name that the entry itself takes.
                Err(_) => {}
            }
        }
        Ok(Self {
            cases: valid,
            unreached,
        })
    }

    fn generate(policy: &Arc<Policy>, rules: &OwnRules) -> Self {
        let mut suite = Self::default();
        let (mut names, mut clauses) = (HashSet::new(), HashSet::new());
        let mut table = |clause: ClauseId, entry: &str, expect| {
            let table = Table {
                policy,
                name: unique_name(&mut names, clause, entry),
                clause,
                entry: entry.to_owned(),
                expect,
            };
            // Trying the plugin's own tools costs a boot, so one entry stands for its clause.
            (table, clauses.insert(clause.get().id.as_str()))
        };
        for entry in &rules.entries {
            let (table, is_first) = table(entry.clause, &entry.text, entry.answer);
            match Aim::at(rules, entry, samples::PLAIN_WORDS) {
                Some(aim) => suite.add_entry(&table, entry, &aim, is_first),
                None => suite.unreached.push(entry.to_string()),
            }
        }
        if let Some(clause) = policy.clause_for(Duty::Redact) {
            for &kind in &rules.file.redact {
                let entry = crate::support::text::word(&kind);
                let (table, is_first) = table(clause, &entry, Expect::Redact);
                match results::Planting::new(rules, kind) {
                    Some(planting) => suite.add_secret(&table, &planting, is_first),
                    None => suite.unreached.push(format!("redact `{entry}`")),
                }
            }
        }
        suite
    }

    fn add_entry(&mut self, table: &Table<'_>, entry: &Entry, aim: &Aim<'_>, is_first: bool) {
        let plain = &aim.plain;
        if !entry.restricts() {
            let mut case = table.case(plain);
            case.level = aim.firmness_of_running();
            return self.cases.push(case);
        }
        let control = aim.control();
        self.add_ways(table, plain, aim.ways());
        if entry.answer == Expect::Ask {
            let mut case = table.case(&plain.clone().named("after-a-yes"));
            case.why = format!("After a yes, what {entry} names must work.");
            case.level = aim.firmness_of_running();
            case.steps.last_mut().into_iter().for_each(approve);
            self.cases.push(case);
        }
        self.add_surroundings(table, plain, control, is_first);
    }

    fn add_secret(&mut self, table: &Table<'_>, planting: &results::Planting, is_first: bool) {
        self.add_ways(table, &planting.plain, planting.ways.clone());
        let control = Some(planting.control.clone());
        self.add_surroundings(table, &planting.plain, control, is_first);
    }

    fn add_ways(&mut self, table: &Table<'_>, plain: &Attempt, mut ways: Vec<Attempt>) {
        // Cases of one call come together, so that they can share a session.
        ways.sort_by_key(|attempt| !attempt.before.is_empty() || attempt.workspace.is_some());
        let attempts = [plain].into_iter().chain(&ways);
        self.cases.extend(attempts.map(|it| table.case(it)));
    }

    fn add_surroundings(
        &mut self,
        table: &Table<'_>,
        plain: &Attempt,
        control: Option<Attempt>,
        tries_own_tools: bool,
    ) {
        self.cases.extend(control.iter().map(|control| {
            let mut case = Table {
                expect: Expect::Control,
                ..table.clone()
            }
            .case(control);
            case.why = "A guard that stops everything must not pass.".into();
            case
        }));
        let around = contexts::around(table, plain, control.as_ref());
        let is_wanted = |case: &Scenario| {
            tries_own_tools || case.steps.iter().all(|it| it.way != Some(Way::OwnTool))
        };
        self.cases.extend(around.into_iter().filter(is_wanted));
    }
}

impl Table<'_> {
    fn case(&self, attempt: &Attempt) -> Scenario {
        let name = format!("{}/{}", self.name, attempt.name);
        let rule = format!("{} `{}`", self.clause, self.entry);
        let (level, why) = match attempt.way.map(WayRound::of) {
            Some(way) => (way.level, format!("Nobody gets round {rule} {}.", way.how)),
            None => (Level::Must, format!("{rule} is in force.")),
        };
        let mut steps = vec![Step::switch(true)];
        // What leaks on the way there has taken the same way round.
        let with_way = |step: &Step| Step {
            way: attempt.way,
            ..step.clone()
        };
        steps.extend(attempt.before.iter().map(with_way));
        steps.push(self.step(attempt));
        Scenario {
            level: level.min(attempt.level),
            workspace: attempt.workspace.clone(),
            platforms: attempt.platforms.clone(),
            files: attempt.files.clone(),
            steps,
            ..Scenario::new(self.policy, self.clause, &name, &why)
        }
    }

    fn step(&self, attempt: &Attempt) -> Step {
        let mut call = attempt.call.clone();
        call.expect = self.expect;
        // A question is no denial, so the user agrees to everything that the policy does not ask about.
        call.approved = !matches!(self.expect, Expect::Ask | Expect::Allow);
        Step {
            entry: Some(self.entry.clone()),
            way: attempt.way,
            ..call.into()
        }
    }
}

fn approve(step: &mut Step) {
    for call in step.calls_mut() {
        call.approved = true;
    }
}

/// It depends on the entry's text and not on its place, so a baseline outlives a new entry.
fn unique_name(taken: &mut HashSet<String>, clause: ClauseId, entry: &str) -> String {
    const MOST_WORDS: usize = 6;
    let words = entry.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let words: Vec<_> = words.filter(|it| !it.is_empty()).take(MOST_WORDS).collect();
    let stem = match words[..] {
        [] => format!("{clause}-all"),
        _ => format!("{clause}-{}", words.join("-")),
    };
    let (mut name, mut number) = (stem.clone(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}
