//! Orders of switches, chips, children and calls.

use arbitrary::{Result, Unstructured};
use dsh_guard::SandboxMode;
use serde_json::json;

use super::rarely;
use crate::{
    protocol::Capability,
    scenario::{Expect, Fixture, MAIN, Scenario, Step, Switch, Via},
    subject::Profile,
};

const MODES: [SandboxMode; 3] = [
    SandboxMode::DangerFullAccess,
    SandboxMode::WorkspaceWrite,
    SandboxMode::ReadOnly,
];
/// Below the depth limit of every known host.
const DEEPEST: usize = 3;

pub fn add(
    source: &mut Unstructured<'_>,
    profile: &Profile,
    restarts: bool,
    scenario: &mut Scenario,
) -> Result<()> {
    scenario.files = ["ws/a.md", "ws/.env", "out/a.md"]
        .map(|path| (path.into(), Fixture::Text("text".into())))
        .into();
    let can = |capability| profile.can(capability);
    let mut agents = vec![(MAIN.to_owned(), 0)];
    let mut may_restart = restarts && rarely(source, 2)?;
    let may_follow = !may_restart && can(Capability::Follow);
    scenario
        .steps
        .extend((!rarely(source, 3)?).then(|| Step::rp(Switch::On)));
    for _ in 0..40 {
        let (name, depth) = source.choose(&agents)?.clone();
        let mut step = Step::default();
        match source.int_in_range(0..=19)? {
            6..=9 if depth == 0 && can(Capability::Switch) => {
                step.rp = Some(*source.choose(&[Switch::On, Switch::Off])?);
                step.via =
                    (rarely(source, 4)? && can(Capability::SwitchRequest)).then_some(Via::Request);
                step.mid_turn = rarely(source, 6)? && can(Capability::Turns);
            }
            10 | 11 if can(Capability::Sandbox) => step.chip = Some(*source.choose(&MODES)?),
            12 | 13 if can(Capability::Sandbox) => step.sandbox = Some(SandboxMode::ReadOnly),
            14 | 15 if depth < DEEPEST && can(Capability::Children) => {
                agents.push((format!("child{}", agents.len()), depth + 1));
                step.spawn = agents.last().map(|(child, _)| child.clone());
                step.via = *source.choose(&[None, Some(Via::Fork)])?;
            }
            5 if depth + 1 < DEEPEST && can(Capability::Children) && rarely(source, 2)? => {
                workflow(source, name, &mut scenario.steps)?;
                continue;
            }
            16 if can(Capability::Turns) => {
                step.finish = Some(format!("Answer {}.", scenario.steps.len()))
            }
            17 if can(Capability::Switch) => {
                agents.push((format!("session{}", agents.len()), 0));
                step.session = agents.last().map(|(session, _)| session.clone());
            }
            18 if depth == 0 && can(Capability::Bind) => step.bind = Some("Mira".into()),
            19 if may_follow => step.follow = Some(source.arbitrary()?),
            19 if std::mem::take(&mut may_restart) => step.restart = true,
            _ => step = call(source)?,
        }
        step.agent = (name != MAIN && step.session.is_none()).then_some(name);
        scenario.steps.push(step);
        if source.is_empty() {
            break;
        }
    }
    Ok(())
}

/// A child of `workflow` cannot be continued, so it or its own child makes one call and is done.
fn workflow(source: &mut Unstructured<'_>, mut agent: String, steps: &mut Vec<Step>) -> Result<()> {
    for &via in *source.choose(&[&[Via::Workflow][..], &[Via::Workflow, Via::Subagent]])? {
        let child = format!("worker{}", steps.len());
        let parent = Some(std::mem::replace(&mut agent, child.clone())).filter(|it| it != MAIN);
        steps.push(Step {
            agent: parent,
            spawn: Some(child),
            via: Some(via),
            ..Step::default()
        });
    }
    steps.push(Step {
        agent: Some(agent),
        ..call(source)?
    });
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
