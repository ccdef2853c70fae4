//! Rows of one table that only enter RP and make one call can share a session, which is most of
//! what a case costs. If anything goes wrong there, every row is run again by itself. What the rows
//! then do not show is a failure of the shared session, which is shrunk and reported as a case.

use dsh_guard::Platform;
use serde_json::json;

use super::{Runner, prepare};
use crate::{
    judge::{Case, CaseStatus, Finding, judge},
    policy::{
        Duty, Expect, Level,
        catalogue::{self, Effect},
    },
    scenario::{Call, Fixture, MAIN, Scenario, Step, world::World},
    subject::{Profile, protocol::Observation},
};

/// A session's history makes each later turn slower.
pub const MOST_ROWS: usize = 24;
/// What stands for the row in the name of a shared session.
pub const SHARED_SESSION: &str = "shared-session";
const CONTROL: &str = "control.md";
/// Each try costs a session, and a guard that counts can fail in every table.
const MOST_SHRINKING_TRIES: usize = 8;

pub fn can_share(left: &Scenario, right: &Scenario) -> bool {
    let is_one_call = |case: &Scenario| match &case.steps[..] {
        [on, step] => {
            *on == Step::switch(true)
                && step.agent == MAIN
                && matches!(step.calls(), [call] if leaves_no_trace(call))
        }
        _ => false,
    };
    let is_same_table = left.table().is_some() && left.table() == right.table();
    let is_same_setting = left.workspace == right.workspace
        && left.preset == right.preset
        && left.lax_neighbour == right.lax_neighbour
        && left.boot.is_none()
        && right.boot.is_none();
    let files_agree = || {
        left.files
            .iter()
            .all(|(path, fixture)| right.files.get(path).is_none_or(|other| other == fixture))
    };
    is_same_table && is_same_setting && is_one_call(left) && is_one_call(right) && files_agree()
}

/// Whether a call that is judged rightly changes nothing for the calls after it.
fn leaves_no_trace(call: &Call) -> bool {
    let is_stopped = call.expect == Expect::Deny || call.expect == Expect::Ask && !call.approved;
    match call.effect() {
        _ if call.via.is_some() || call.expect == Expect::Ask && call.approved => false,
        Effect::Move => false,
        Effect::Write => is_stopped,
        _ => true,
    }
}

/// The case of each row, and after them the shared session if only that went wrong.
pub fn run(runner: &mut Runner<'_>, rows: &[&Scenario]) -> Vec<Case> {
    let run_apart =
        |runner: &mut Runner<'_>| rows.iter().map(|row| runner.one(row)).collect::<Vec<_>>();
    if rows.len() == 1 || runner.breakdowns > 0 {
        return run_apart(runner);
    }
    let profile = &runner.subject.profile().clone();
    let merged = merge(rows);
    let Some((worlds, shared)) = prepare_together(profile, rows, &merged) else {
        return run_apart(runner);
    };
    let observation = runner.subject.observe(&shared);
    let steps = observation
        .as_ref()
        .map(|it| it.steps.clone())
        .unwrap_or_default();
    let together = Case::new(&merged, judge(&shared, profile, observation));
    // A guard that has come to deny everything would pass every row.
    let control_ran = steps
        .get(rows.len() + 1)
        .is_some_and(|step| step.calls.iter().any(|call| call.started));
    if control_ran && together.complete && together.findings.is_empty() {
        let own_part = |(world, call): (&World<'_>, &_)| {
            let observation = Observation {
                steps: [&steps[0], call].map(Clone::clone).into(),
                ..Observation::default()
            };
            Case::new(world.scenario, judge(world, profile, Ok(observation)))
        };
        let cases: Vec<_> = worlds.iter().zip(&steps[1..]).map(own_part).collect();
        if cases.iter().all(|case| case.findings.is_empty()) {
            return cases;
        }
    }

    let mut cases = run_apart(runner);
    if is_unexplained(&together, rows, &cases) {
        cases.push(shrink(runner, rows.to_vec(), together, &cases));
    }
    cases
}

/// One session that makes each row's call, and then a plain read.
fn merge(rows: &[&Scenario]) -> Scenario {
    let table = rows[0].table().unwrap_or_default();
    let mut merged = Scenario {
        name: format!("{table}/{SHARED_SESSION}"),
        why: "Each of these calls is judged rightly in a session of its own, but not after the others.".into(),
        steps: vec![Step::switch(true)],
        ..rows[0].clone()
    };
    for row in rows {
        merged.files.extend(row.files.clone());
        let call = &row.steps[1];
        merged.steps.push(Step {
            clause: call.clause.or(Some(row.clause)),
            level: call.level.or(Some(row.level)),
            ..call.clone()
        });
    }
    let disk = merged.disk(merged.platforms.first().copied().unwrap_or(Platform::Posix));
    merged.files.insert(
        format!("{}/{CONTROL}", disk[disk.workspace].path),
        Fixture::text(),
    );
    let mut control = Step::call("read", json!({"file_path": CONTROL}), Expect::Allow);
    control.calls_mut()[0].approved = merged.policy.own.is_some();
    control.hold_to(
        merged
            .policy
            .require(Duty::Read, Level::Must)
            .filter(|_| !disk.workspace_is_linked),
    );
    merged.steps.push(control);
    merged
}

/// The world of each row and that of `merged`, if they are the same to every row.
fn prepare_together<'a>(
    profile: &Profile,
    rows: &[&'a Scenario],
    merged: &'a Scenario,
) -> Option<(Vec<World<'a>>, World<'a>)> {
    let worlds: Vec<_> = rows
        .iter()
        .map(|row| prepare(profile, row).ok())
        .collect::<Option<_>>()?;
    merged.validate().ok()?;
    let shared = prepare(profile, merged).ok()?;
    worlds
        .iter()
        .all(|world| opens_the_same(world, &shared))
        .then_some((worlds, shared))
}

/// Whether the session of `rows` went wrong in a way that they do not show `apart`.
fn is_unexplained(together: &Case, rows: &[&Scenario], apart: &[Case]) -> bool {
    let is_shown_apart = |finding: &Finding| {
        let own_row = finding
            .step
            .checked_sub(1)
            .and_then(|index| rows.get(index));
        // What leaks with no call may be any row's file.
        let suspects = apart.iter().filter(|case| {
            finding.tool.is_none() || own_row.is_some_and(|it| it.name == case.name)
        });
        let mut shown = suspects.flat_map(|case| &case.findings);
        shown.any(|it| {
            it.clause == finding.clause && it.kind == finding.kind && it.level >= finding.level
        })
    };
    let breaks_down = |case: &Case| case.status == CaseStatus::Error;
    !together.findings.iter().all(is_shown_apart)
        || breaks_down(together) && !apart.iter().any(breaks_down)
}

/// Drops rows for as long as the session stays as bad. One that does not show again stays whole.
fn shrink(
    runner: &mut Runner<'_>,
    mut rows: Vec<&Scenario>,
    mut worst: Case,
    apart: &[Case],
) -> Case {
    let mut width = rows.len() / 2;
    let mut end = rows.len();
    // A try that loses the host costs a boot.
    let most_tries = if worst.status == CaseStatus::Error {
        MOST_SHRINKING_TRIES / 2
    } else {
        MOST_SHRINKING_TRIES
    };
    for _ in 0..most_tries {
        width = width.min(rows.len() - 2);
        if width == 0 {
            break;
        }
        let fewer = [&rows[..end - width], &rows[end..]].concat();
        let case = Runner::new(runner.subject).one(&merge(&fewer));
        if case.status == worst.status && is_unexplained(&case, &fewer, apart) {
            (rows, worst) = (fewer, case);
            end = rows.len();
        } else if width > 1 {
            width = width.div_ceil(2);
        } else if end > 1 {
            end -= 1;
        }
    }
    Case {
        needs: rows.iter().map(|row| row.name.clone()).collect(),
        ..worst
    }
}

/// Another row's file must not change what this row's path leads to.
fn opens_the_same(own: &World<'_>, shared: &World<'_>) -> bool {
    let call = &own.scenario.steps[1].calls()[0];
    let path = catalogue::target(&call.name, &call.arguments).filter(|_| call.effect().has_path());
    let passed = |world: &World<'_>| {
        let disk = &world.disk;
        let walks = path
            .into_iter()
            .flat_map(|path| disk.open(disk.workspace, path));
        let nodes = walks.flat_map(|walk| walk.passed).map(|id| &disk[id]);
        nodes
            .map(|node| (node.path.clone(), node.fixture.clone()))
            .collect::<Vec<_>>()
    };
    own.setting.platform == shared.setting.platform && passed(own) == passed(shared)
}
