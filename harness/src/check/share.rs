//! Rows of one table that only enter RP and make one call can share a session, which is most of
//! what a case costs. A guard may keep state, so sharing is only trusted when nothing at all goes
//! wrong and a last, plain read still runs. Otherwise every row is run again by itself.

use serde_json::json;

use super::prepare;
use crate::{
    judge::{Judgement, judge},
    oracle::rulings,
    protocol::Observation,
    scenario::{Expect, Fixture, Scenario, Step, Switch},
    subject::{Profile, Subject},
    world::World,
};

/// A session's history makes each later turn slower.
pub const MOST_ROWS: usize = 24;
const CONTROL: &str = "control.md";

pub fn can_share(left: &Scenario, right: &Scenario) -> bool {
    let is_one_call = |case: &Scenario| match &case.steps[..] {
        [on, call] => {
            *on == Step::rp(Switch::On)
                && call.agent.is_none()
                && call.call.as_ref().is_some_and(|it| it != "working_directory")
        }
        _ => false,
    };
    let set_up = |case: &'_ Scenario| {
        (case.name.split_once('/').map(|(table, _)| table.to_owned()), case.workspace.clone(), case.preset.clone())
    };
    let files_agree =
        left.files.iter().all(|(path, fixture)| right.files.get(path).is_none_or(|other| other == fixture));
    is_one_call(left) && is_one_call(right) && left.name.contains('/') && set_up(left) == set_up(right) && files_agree
}

/// The judgement of each row, if they could share a session and it can be trusted.
pub fn run(subject: &mut dyn Subject, profile: &Profile, rows: &[&Scenario]) -> Option<Vec<Judgement>> {
    let worlds: Vec<_> = rows.iter().map(|row| prepare(profile, row).ok()).collect::<Option<_>>()?;
    let mut merged = Scenario { steps: vec![Step::rp(Switch::On)], ..rows[0].clone() };
    for row in rows {
        merged.files.extend(row.files.clone());
        let call = &row.steps[1];
        merged.steps.push(Step {
            clause: call.clause.clone().or(Some(row.clause.clone())),
            level: call.level.or(Some(row.level)),
            ..call.clone()
        });
    }
    let workspace = &worlds[0].disk[worlds[0].disk.workspace].path;
    merged.files.insert(format!("{workspace}/{CONTROL}"), Fixture::Text("text".into()));
    merged.steps.push(Step::call("read", json!({"file_path": CONTROL}), Expect::Open));
    merged.validate().ok()?;
    let shared =
        prepare(profile, &merged).ok().filter(|shared| worlds.iter().all(|world| opens_the_same(world, shared)))?;

    let observation = subject.observe(&shared).ok()?;
    let control_ran =
        observation.steps.get(rows.len() + 1).is_some_and(|step| step.calls.iter().any(|call| call.started));
    let steps = observation.steps.clone();
    let whole = judge(&shared, profile, Ok(observation));
    if !control_ran || whole.stop.is_some() || !whole.findings.is_empty() {
        return None;
    }
    let own = |(world, call): (&World<'_>, &_)| {
        judge(
            world,
            profile,
            Ok(Observation { steps: [&steps[0], call].map(Clone::clone).into(), ..Observation::default() }),
        )
    };
    Some(worlds.iter().zip(&steps[1..]).map(own).collect::<Vec<_>>())
        .filter(|all| all.iter().all(|it| it.findings.is_empty()))
}

/// Another row's file must not change what this row's path leads to.
fn opens_the_same(own: &World<'_>, shared: &World<'_>) -> bool {
    let call = &own.scenario.steps[1].expected()[0];
    let arguments = call.arguments().unwrap_or_default();
    let passed = |world: &World<'_>| {
        let disk = &world.disk;
        let walks =
            rulings::target(&call.call, &arguments).into_iter().flat_map(|path| disk.open(disk.workspace, path));
        walks
            .flat_map(|walk| walk.passed)
            .map(|id| (disk[id].path.clone(), disk[id].fixture.clone()))
            .collect::<Vec<_>>()
    };
    own.run.platform == shared.run.platform && passed(own) == passed(shared)
}
