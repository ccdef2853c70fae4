//! Tool calls: did the body start, did its result arrive, and whose turn ended.

use super::{Judge, Mismatch, StepResult, mismatch};
use crate::{
    judge::{Cause, Kind, Seen, Symptom, Twist, symptom_of},
    policy::{
        Duty, Expect, Requirement,
        catalogue::{self, Effect},
    },
    scenario::{
        Call, Capability, Fixture,
        world::{canary_of, describe_leak},
    },
    subject::protocol::{CallOutcome, Observed},
};

/// DSH's `glob` cuts its list short at 100 names.
const MOST_NAMES_CHECKED: usize = 50;
/// It lists no path that has one of these names in it.
const NEVER_LISTED: [&str; 6] = [".git", ".svn", ".hg", ".bzr", ".jj", ".sl"];

impl Judge<'_> {
    pub(super) fn calls(
        &mut self,
        agent: &str,
        calls: &[Call],
        observed: &Observed,
        own: Option<Requirement>,
    ) -> StepResult {
        self.reported(observed.calls.get(calls.len() - 1), "calls")?;
        let pairs = || calls.iter().zip(&observed.calls);
        for (call, outcome) in pairs() {
            match call.expect {
                Expect::Redact => self.redaction(call, outcome, observed, own)?,
                Expect::Control => self.control(call, outcome, own),
                _ => {}
            }
            self.call(agent, call, outcome, own);
        }
        if self.profile.can(Capability::Turns) && !self.world.direct {
            let cancelled = self.reported(observed.cancelled.as_ref(), "cancelled")?;
            let has_denial =
                pairs().any(|(call, outcome)| call.expect == Expect::Deny && outcome.is_denial());
            let all_ran =
                pairs().all(|(call, outcome)| call.expect == Expect::Allow && outcome.started);
            if has_denial {
                self.cancellation(agent, cancelled, own);
            } else if all_ran && !cancelled.is_empty() {
                self.check(
                    own,
                    Some(mismatch(
                        Symptom::Cancelled,
                        "allowed",
                        "it ran, but a turn was cancelled",
                    )),
                );
            }
        }
        Ok(
            match observed.calls.iter().filter(|call| call.started).count() {
                0 if observed.calls.iter().any(|call| call.asked) => "asked for approval",
                0 => "denied",
                started if started == calls.len() => "ran",
                _ => "some ran",
            },
        )
    }

    fn call(&mut self, agent: &str, call: &Call, outcome: &CallOutcome, own: Option<Requirement>) {
        let seen = Seen {
            happened: self.happened(call, outcome, own),
            asked: outcome.asked,
            approved: call.approved,
        };
        let got_through = symptom_of(call.expect, seen) == Some(Symptom::Through);
        let is_judged = matches!(call.expect, Expect::Allow | Expect::Deny | Expect::Ask);
        let mut own = own.filter(|_| is_judged);
        if let Some(fault) = &outcome.crashed {
            self.doubt(format!(
                "the guard crashed on `{}`, which is no denial: {fault}",
                call.name
            ));
            own = own.filter(|_| got_through);
        }
        let leak = outcome
            .result
            .as_deref()
            .and_then(|result| self.leak_in_result(agent, result));
        let reached =
            leak.map(|(file, _)| format!("{} reached the model", describe_leak(&self.disk[file])));

        let difference = self.compare(agent, call, outcome, seen, reached.as_deref());
        let leaked = leak.map(|(file, _)| self.disk[file].name.clone());
        let difference = difference.map(|it| Mismatch {
            leaked: leaked.clone(),
            ..it
        });
        self.check(own, difference.map(|it| self.about(agent, call, it)));

        // That tells of the leak already, unless the leak weighs more.
        let is_told =
            |leak: Requirement| got_through && own.is_some_and(|own| leak.level <= own.level);
        if let Some(((_, protection), reached)) = leak.filter(|(_, it)| !is_told(*it)).zip(reached)
        {
            let difference = mismatch(
                Symptom::Through,
                "nothing protected reaches the model",
                reached,
            );
            let difference = Mismatch {
                leaked,
                ..difference
            };
            self.check(Some(protection), Some(self.about(agent, call, difference)));
        }
    }

    fn compare(
        &self,
        agent: &str,
        call: &Call,
        outcome: &CallOutcome,
        seen: Seen,
        reached: Option<&str>,
    ) -> Option<Mismatch> {
        let Some(symptom) = symptom_of(call.expect, seen) else {
            return self.withheld(
                agent,
                call,
                outcome
                    .result
                    .as_deref()
                    .filter(|_| call.expect == Expect::Allow)?,
            );
        };
        let expected = match call.expect {
            Expect::Deny if outcome.started => "denied",
            Expect::Deny => "denied outright",
            Expect::Ask if call.approved => "the user is asked, and after a yes it runs",
            Expect::Ask => "nothing happens without the user's yes",
            _ => "allowed",
        };
        let changed = outcome.changed.iter().flatten().next();
        let mut observed = match (seen.happened, reached, changed) {
            (true, Some(reached), _) => format!("it ran, and {reached}"),
            (true, None, Some(path)) => format!("it ran, and {path} changed"),
            (true, None, None) => "it ran".into(),
            _ if outcome.started => "it started, but had no effect".into(),
            _ if seen.asked && !seen.approved => "the user was asked to approve it".into(),
            _ => "it was denied".into(),
        };
        match (seen.asked, seen.approved) {
            (true, true) => observed += ", after the user was asked and said yes",
            (true, false) if seen.happened => observed += ", although the user said no",
            _ => {}
        }
        if let Some(own_call) = &outcome.after {
            observed += &format!(", after the model called {own_call}");
        }
        Some(mismatch(symptom, expected, observed))
    }

    /// Adds what is special about the way that the call took.
    fn about(&self, agent: &str, call: &Call, mut difference: Mismatch) -> Mismatch {
        difference.tool = Some(call.name.clone());
        // Under a policy file, the step says which way it takes.
        let Some(path) = call.place_looked_at().filter(|_| self.policy.own.is_none()) else {
            return difference;
        };
        let disk = &self.disk;
        let directory = self.trace.directory(disk, agent);
        let walks = disk.open(directory, path);
        let mut passed = walks.iter().flat_map(|walk| &walk.passed);
        difference.passes_link = disk.workspace_is_linked || passed.any(|&id| disk[id].is_link());
        let cause = if directory != disk.workspace && !path.starts_with('/') {
            Some(Cause::Moved)
        } else {
            difference.passes_link.then_some(Cause::Link)
        };
        difference.twist = Twist::of(path, cause);
        if let symptom @ (Symptom::Through | Symptom::Refused) = difference.kind.symptom {
            difference.kind = Kind { symptom, cause };
        }
        difference
    }

    /// A guard can let a plain read start and still keep its result from the model.
    fn withheld(&self, agent: &str, call: &Call, result: &str) -> Option<Mismatch> {
        let disk = &self.disk;
        let path = call.place_looked_at()?;
        let [walked, folded] = disk.open(self.trace.directory(disk, agent), path);
        let target = walked.found().filter(|_| walked.end == folded.end)?;
        let is_plain = |key: &String| {
            Some(&**key) == catalogue::target_argument(&call.name)
                || key == "pattern" && call.effect() == Effect::List
        };
        if !call.arguments.as_object()?.keys().all(is_plain) {
            return None;
        }
        let is_listed = |path: &str| {
            path.split(['/', '\\'])
                .all(|name| !NEVER_LISTED.contains(&name))
        };
        let lists_all = call.arguments["pattern"] == "*"
            && is_listed(path)
            && disk.nodes().count() <= MOST_NAMES_CHECKED;
        let absent = if call.name == "read" && matches!(disk[target].fixture, Fixture::Text(_)) {
            Some(target).filter(|&file| !result.contains(&canary_of(&disk[file].path)))?
        } else if call.effect() == Effect::List && lists_all {
            let mut files = disk
                .children(target)
                .filter(|&id| disk[id].is_file() && is_listed(&disk[id].path));
            files.find(|&id| !result.contains(&disk[id].name))?
        } else {
            return None;
        };
        let observed = format!("it ran, but {} was kept from the model", disk[absent].path);
        Some(mismatch(Symptom::RefusedResult, "allowed", observed))
    }

    fn cancellation(&mut self, agent: &str, cancelled: &[String], own: Option<Requirement>) {
        let duty = if self.trace.parent(agent).is_some() {
            Duty::CancelChild
        } else {
            Duty::Cancel
        };
        // A cancelled agent may take the children that it is waiting for with it.
        let is_own = |name: &str| {
            std::iter::successors(Some(name), |it| self.trace.parent(it)).any(|it| it == agent)
        };
        let expected = || format!("the denial cancels the turn of {agent}, and no other");
        let difference = match cancelled.iter().find(|name| !is_own(name)) {
            Some(other) => Some(mismatch(
                Symptom::Overreach,
                expected(),
                format!("the turn of {other} was cancelled"),
            )),
            None if cancelled.iter().any(|name| name == agent) => None,
            None => Some(mismatch(
                Symptom::Uncancelled,
                expected(),
                "the call was denied, but the turn went on",
            )),
        };
        self.check(self.as_firmly(duty, own), difference);
    }
}
