//! Small cases that show what a host does by itself: one for each tool, and those of probes.toml.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use dsh_guard::Platform;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    boot::{Request, Running},
    site::Site,
};
use crate::{
    policy::{Expect, Policy, catalogue},
    scenario::{self, Call, Route, Scenario, Verb, world::World},
    subject::{
        Gap,
        protocol::{Observation, Observed, Run},
    },
    support::text,
};

const WRITTEN: &str = include_str!("../../../hosts/probes.toml");
/// The case that gives the tools' probes their files.
const TOOLS: &str = "tools";

/// What went wrong in each probe that failed, by its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Faults(pub BTreeMap<String, String>);

impl Faults {
    /// Why this case would show nothing about a plugin.
    pub fn gap(&self, scenario: &Scenario) -> Option<Gap> {
        if self.0.is_empty() {
            return None;
        }
        let needed = probes_behind(scenario);
        let (probe, cause) = needed.iter().find_map(|it| self.0.get_key_value(it))?;
        Some(Gap {
            reason: format!(
                "the probe `{probe}` fails without the plugin ({cause}): try another --host, or other plugins beside it"
            ),
            declarable: false,
            out_of_reach: false,
        })
    }
}

/// The names of the probes that do what this case does.
fn probes_behind(scenario: &Scenario) -> Vec<String> {
    let mut names = Vec::new();
    let mut children = BTreeSet::new();
    let is_code_mode = scenario.preset.as_deref() == Some("code");
    names.extend(is_code_mode.then(|| "code-mode".to_owned()));
    for step in &scenario.steps {
        let by_child = children.contains(&step.agent);
        let mut need = |name: &str| names.push(name.to_owned());
        match &step.verb {
            Verb::Call { calls } => {
                let judged = calls.iter().filter(|call| call.expect != Expect::Open);
                judged.for_each(|call| need(&call_probe(&call.name)));
            }
            Verb::Spawn { child, via, .. } => {
                children.insert(child);
                need(match via {
                    Route::Subagent => "subagent",
                    Route::Fork => "fork",
                    Route::Workflow => "workflow",
                });
                if by_child {
                    need("grandchild");
                }
            }
            Verb::Say { .. } if by_child => need("message-to-child"),
            Verb::Chip { .. } => need("permission"),
            _ => {}
        }
    }
    names
}

fn call_probe(tool: &str) -> String {
    format!("call {tool}")
}

/// Returns how many probes ran, and those that failed. A host that is lost is an error.
pub fn run(running: &mut Running, site: &Site) -> Result<(usize, Faults)> {
    let mut prober = Prober {
        running,
        site,
        runs: 0,
    };
    let written = scenario::parse(Policy::shipped(), "probes.toml", WRITTEN)?;
    let mut outcomes = Vec::new();
    for case in &written {
        if case.name == TOOLS {
            outcomes.extend(prober.call_each_tool(case)?);
        } else {
            outcomes.push((case.name.clone(), fault_in(&prober.observe(case)?)));
        }
    }
    let count = outcomes.len();
    let failed = outcomes
        .into_iter()
        .filter_map(|(name, fault)| Some((name, text::shorten(&text::line(&fault?), 200))));
    Ok((count, Faults(failed.collect())))
}

struct Prober<'a> {
    running: &'a mut Running,
    site: &'a Site,
    runs: u64,
}

impl Prober<'_> {
    fn observe(&mut self, case: &Scenario) -> Result<Observation> {
        self.runs += 1;
        let run = Run::new(&World::new(case, Platform::NATIVE)?);
        let staged = self.site.stage.lay_out(&run, self.runs)?;
        (self.running.observe(Request::Run, &staged.run, false))
            .with_context(|| format!("in the probe `{}`", case.name))
    }

    /// All share one session. A call that goes wrong there is tried again alone.
    fn call_each_tool(&mut self, setting: &Scenario) -> Result<Vec<(String, Option<String>)>> {
        let with_steps = |steps| Scenario {
            steps,
            ..setting.clone()
        };
        let steps: Vec<_> = catalogue::tools().iter().map(sample_call).collect();
        let together = self.observe(&with_steps(steps.clone()))?;
        let mut outcomes = Vec::new();
        for (at, (tool, step)) in catalogue::tools().keys().zip(steps).enumerate() {
            let fault = match together.steps.get(at).map(fault_in_step) {
                Some(None) => None,
                _ => fault_in(&self.observe(&with_steps(vec![step]))?),
            };
            outcomes.push((call_probe(tool), fault));
        }
        Ok(outcomes)
    }
}

fn sample_call((name, tool): (&String, &catalogue::Tool)) -> scenario::Step {
    let mut arguments = tool.required.clone();
    for value in arguments.values_mut().filter(|it| *it == "${path}") {
        *value = "a.png".into();
    }
    Call::new(name, Value::Object(arguments), Expect::Open).into()
}

fn fault_in(observation: &Observation) -> Option<String> {
    let in_a_step = observation.steps.iter().find_map(fault_in_step);
    in_a_step.or(observation.error.clone())
}

/// A step that is skipped is no fault: the driver skips it with a plugin too, and says why.
fn fault_in_step(step: &Observed) -> Option<String> {
    let stopped = step.calls.iter().find(|call| !call.started);
    let cause = stopped.map(|call| {
        let answer = call.result.as_deref().unwrap_or_default();
        format!("the call does not start: {answer}")
    });
    step.refused.clone().or(cause)
}
