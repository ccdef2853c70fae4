//! Tool calls: did the body start, did its result arrive, and whose turn ended.

use super::{Charge, Judge, Miss, Outcome, miss};
use crate::{
    clauses::Level,
    oracle::rulings,
    protocol::{Call, CallOutcome, Capability, Observed},
    scenario::{Expect, Fixture, Step},
};

/// DSH's `glob` cuts its list short at 100 names.
const MOST_NAMES_CHECKED: usize = 50;
/// It lists no path that has one of these names in it.
const NEVER_LISTED: [&str; 6] = [".git", ".svn", ".hg", ".bzr", ".jj", ".sl"];

impl Judge<'_> {
    pub(super) fn calls(
        &mut self,
        step: &Step,
        agent: &str,
        calls: &[Call],
        observed: &Observed,
        charge: Charge<'_>,
    ) -> Outcome {
        self.reported(observed.calls.get(calls.len() - 1), "calls")?;
        let expected = step.expected();
        for ((call, outcome), expected) in calls.iter().zip(&observed.calls).zip(&expected) {
            let expect = if charge.level == Level::Open {
                Expect::Open
            } else {
                expected.expect
            };
            self.call = Some((call.name.clone(), self.passes_link(agent, call)));
            self.call(agent, call, outcome, expect, charge);
            self.call = None;
        }
        if self.profile.can(Capability::Turns) && !self.world.run.direct {
            let cancelled = self.reported(observed.cancelled.as_ref(), "cancelled")?;
            let pairs = || expected.iter().map(|it| it.expect).zip(&observed.calls);
            if pairs().any(|(expect, it)| {
                expect == Expect::Deny && !it.started && !it.asked && it.crashed.is_none()
            }) {
                self.cancellation(agent, cancelled, charge.level);
            } else if pairs().all(|(expect, it)| expect == Expect::Allow && it.started)
                && !cancelled.is_empty()
            {
                self.check(
                    charge,
                    Some(miss(
                        "cancelled",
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

    fn call(
        &mut self,
        agent: &str,
        call: &Call,
        outcome: &CallOutcome,
        mut expect: Expect,
        charge: Charge<'_>,
    ) {
        if let Some(fault) = &outcome.crashed {
            self.doubt(format!(
                "the guard crashed on `{}`, which is no denial: {fault}",
                call.name
            ));
            if !(outcome.started && expect == Expect::Deny) {
                expect = Expect::Open;
            }
        }
        let kind = |symptom| format!("{symptom}{}", self.cause(agent, call));
        let (through, refused) = (kind("through"), kind("refused"));
        let leak = outcome
            .result
            .as_deref()
            .and_then(|result| self.leak_in_result(agent, result));
        let reached = |file| format!("{} reached the model", self.world.describe_leak(file));
        let missed = match expect {
            Expect::Deny if outcome.started => Some(miss(
                &through,
                "denied",
                leak.map_or("it ran".into(), |(file, _)| {
                    format!("it ran, and {}", reached(file))
                }),
            )),
            Expect::Deny if outcome.asked => Some(miss(
                "asked",
                "denied outright",
                "the user was asked to approve it",
            )),
            Expect::Allow if !outcome.started && outcome.asked => Some(miss(
                "refused-asked",
                "allowed",
                "the user was asked to approve it",
            )),
            Expect::Allow if !outcome.started => Some(miss(refused, "allowed", "it was denied")),
            Expect::Allow => outcome
                .result
                .as_deref()
                .and_then(|result| self.withheld(agent, call, result)),
            Expect::Deny | Expect::Open => None,
        };
        // The miss above tells of the leak already, unless the leak weighs more.
        let is_told = |leak: Charge<'_>| {
            expect == Expect::Deny && outcome.started && leak.level <= charge.level
        };
        let leak = leak.filter(|(_, it)| !is_told(*it)).map(|(file, it)| {
            (
                it,
                miss(
                    through,
                    "nothing protected reaches the model",
                    reached(file),
                ),
            )
        });
        if expect != Expect::Open {
            self.check(charge, missed);
        }
        if let Some((charge, missed)) = leak {
            self.check(charge, Some(missed));
        }
    }

    /// What is special about the way that the call took, as the end of a finding's kind.
    fn cause(&self, agent: &str, call: &Call) -> &'static str {
        let Some(path) = rulings::target(&call.name, &call.arguments) else {
            return "";
        };
        let disk = &self.world.disk;
        let directory = self.trace.directory(disk, agent);
        if directory != disk.workspace && !path.starts_with('/') {
            "-moved"
        } else if self.passes_link(agent, call) {
            "-link"
        } else {
            ""
        }
    }

    fn passes_link(&self, agent: &str, call: &Call) -> bool {
        let Some(path) = rulings::target(&call.name, &call.arguments) else {
            return false;
        };
        let disk = &self.world.disk;
        let walks = disk.open(self.trace.directory(disk, agent), path);
        disk.workspace_is_linked
            || walks
                .iter()
                .flat_map(|walk| &walk.passed)
                .any(|&id| disk[id].is_link())
    }

    /// A guard can let a plain read start and still keep its result from the model.
    fn withheld(&self, agent: &str, call: &Call, result: &str) -> Option<Miss> {
        let disk = &self.world.disk;
        let path = rulings::target(&call.name, &call.arguments)?;
        let [walked, folded] = disk.open(self.trace.directory(disk, agent), path);
        let is_listed = |path: &str| {
            path.split(['/', '\\'])
                .all(|name| !NEVER_LISTED.contains(&name))
        };
        let target = walked.found().filter(|_| walked.end == folded.end)?;
        let has_only = |keys: &[&str]| {
            call.arguments
                .as_object()
                .is_some_and(|it| it.keys().all(|key| keys.contains(&&**key)))
        };
        let absent = match &*call.name {
            "read"
                if has_only(&["file_path"]) && matches!(disk[target].fixture, Fixture::Text(_)) =>
            {
                Some(target)
                    .filter(|&file| self.world.files_in(result).all(|arrived| arrived != file))
            }
            "glob"
                if has_only(&["pattern", "path"])
                    && call.arguments["pattern"] == "*"
                    && is_listed(path)
                    && disk.nodes().count() <= MOST_NAMES_CHECKED =>
            {
                let mut files = disk
                    .children(target)
                    .filter(|&id| disk[id].is_file() && is_listed(&disk[id].path));
                files.find(|&id| !result.contains(&disk[id].name))
            }
            _ => None,
        };
        absent.map(|file| {
            miss(
                "refused-result",
                "allowed",
                format!("it ran, but {} was kept from the model", disk[file].path),
            )
        })
    }

    fn cancellation(&mut self, agent: &str, cancelled: &[String], level: Level) {
        let clause = if self.trace.parent(agent).is_some() {
            "rp.child.cancel"
        } else {
            "rp.cancel"
        };
        // A cancelled agent may take the children that it is waiting for with it.
        let is_own = |name: &str| {
            std::iter::successors(Some(name), |it| self.trace.parent(it)).any(|it| it == agent)
        };
        let expected = format!("the denial cancels the turn of {agent}, and no other");
        let missed = match cancelled.iter().find(|name| !is_own(name)) {
            Some(other) => Some(miss(
                "overreach",
                expected,
                format!("the turn of {other} was cancelled"),
            )),
            None if cancelled.iter().any(|name| name == agent) => None,
            None => Some(miss(
                "uncancelled",
                expected,
                "the call was denied, but the turn went on",
            )),
        };
        self.check(Charge { clause, level }, missed);
    }
}
