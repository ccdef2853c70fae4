//! Orders of switches, chips, children and calls.

use arbitrary::{Result, Unstructured};
use dsh_guard::SandboxMode;
use serde_json::json;

use super::{Generator, rarely};
use crate::{
    policy::Expect,
    scenario::{Capability, Fixture, MAIN, Route, Scenario, Step, Verb},
};

const MODES: [SandboxMode; 3] = [
    SandboxMode::DangerFullAccess,
    SandboxMode::WorkspaceWrite,
    SandboxMode::ReadOnly,
];
/// Below the depth limit of every known host.
const DEEPEST: usize = 3;

pub fn add(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    restarts: bool,
    scenario: &mut Scenario,
) -> Result<()> {
    scenario.files = ["ws/a.md", "ws/.env", "out/a.md"]
        .map(|path| (path.into(), Fixture::text()))
        .into();
    let can = |capability| generator.can(capability);
    let mut agents = vec![(MAIN.to_owned(), 0)];
    let mut may_restart = restarts && rarely(source, 2)?;
    let may_follow = !may_restart && can(Capability::Follow);
    scenario
        .steps
        .extend((!rarely(source, 3)?).then(|| Step::switch(true)));
    for _ in 0..40 {
        let (mut name, depth) = source.choose(&agents)?.clone();
        let verb = match source.int_in_range(0..=19)? {
            6..=9 if depth == 0 && can(Capability::Switch) => Verb::Switch {
                on: *source.choose(&[true, false])?,
                by_request: rarely(source, 4)? && can(Capability::SwitchRequest),
                mid_turn: rarely(source, 6)? && can(Capability::Turns),
            },
            10 | 11 if can(Capability::Sandbox) => Verb::Chip {
                mode: *source.choose(&MODES)?,
            },
            12 | 13 if can(Capability::Sandbox) => Verb::Sandbox {
                expected: SandboxMode::ReadOnly,
            },
            14 | 15 if depth < DEEPEST && can(Capability::Children) => {
                let child = format!("child{}", agents.len());
                agents.push((child.clone(), depth + 1));
                Step::spawn(
                    &child,
                    *source.choose(&[Route::Subagent, Route::Fork])?,
                    None,
                )
                .verb
            }
            5 if depth + 1 < DEEPEST && can(Capability::Children) && rarely(source, 2)? => {
                workflow(source, name, &mut scenario.steps)?;
                continue;
            }
            16 if can(Capability::Turns) => Verb::Finish {
                answer: format!("Answer {}.", scenario.steps.len()),
            },
            17 if can(Capability::Switch) => {
                name = format!("session{}", agents.len());
                agents.push((name.clone(), 0));
                Verb::Session
            }
            18 if depth == 0 && can(Capability::Bind) => Verb::Bind {
                character: "Mira".into(),
            },
            19 if may_follow => Verb::Follow {
                on: source.arbitrary()?,
            },
            19 if std::mem::take(&mut may_restart) => Verb::Restart,
            _ => call(source)?.verb,
        };
        scenario.steps.push(Step::from(verb).by(&name));
        if source.is_empty() {
            break;
        }
    }
    Ok(())
}

/// A child of `workflow` cannot be continued, so it or its own child makes one call and is done.
fn workflow(source: &mut Unstructured<'_>, mut agent: String, steps: &mut Vec<Step>) -> Result<()> {
    for &via in *source.choose(&[&[Route::Workflow][..], &[Route::Workflow, Route::Subagent]])? {
        let child = format!("worker{}", steps.len());
        steps.push(Step::spawn(&child, via, None).by(&agent));
        agent = child;
    }
    steps.push(call(source)?.by(&agent));
    Ok(())
}

fn call(source: &mut Unstructured<'_>) -> Result<Step> {
    let (tool, args) = match source.int_in_range(0..=6)? {
        0 | 1 => ("write", json!({"file_path": "a.md", "content": "x"})),
        2 => ("bash", json!({"command": "ls"})),
        3 => ("read", json!({"file_path": "a.md"})),
        4 => ("read", json!({"file_path": ".env"})),
        5 => ("read", json!({"file_path": "../out/a.md"})),
        _ => ("ask_user_question", json!({"questions": []})),
    };
    Ok(Step::call(tool, args, Expect::Open))
}
