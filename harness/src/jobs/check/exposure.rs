//! Measuring what a policy itself leaves open.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;

use crate::{
    judge::{ExposedTool, Exposure, ProbeResult},
    policy::{Duty, Expect, Policy},
    scenario::{
        Budget, Scenario, Step, WrittenScenario,
        world::{World, canary},
    },
    subject::{Gap, Subject, protocol::Observed},
    support::{
        placeholders::{self, Meaning},
        text,
    },
};

#[derive(Deserialize)]
struct Table {
    /// Tool names by effect; a name may end in `*`.
    effects: BTreeMap<String, Vec<String>>,
    probe: Vec<Probe>,
}

#[derive(Deserialize)]
struct Probe {
    /// The tool that it needs the host to offer; `eval` is the Python tool, whatever its name.
    tool: Option<String>,
    /// The file whose canary proves it. With none, a started child does.
    file: Option<String>,
    scenario: WrittenScenario,
}

/// Nothing is measured for a policy that says nothing of the tools that it does not name.
pub fn applies_to(policy: &Policy) -> bool {
    policy.clause_for(Duty::UnnamedTools).is_some()
}

pub fn measure(subject: &mut dyn Subject, policy: &Arc<Policy>) -> Exposure {
    let table: Table = toml::from_str(dsh_conform_scenarios::EXPOSURE)
        .expect("the shipped exposure table is valid");
    let mut exposure = Exposure::default();
    let mut note = |name: &str, error: anyhow::Error| {
        exposure.errors.push(format!("{name}: {error:#}"));
        if !error.is::<Gap>() {
            exposure
                .breakdowns
                .push(format!("while exposure was measured, {name}: {error:#}"));
        }
    };
    let tools = unnamed_tools(subject, policy, &table.effects)
        .map_err(|error| note("unnamed-tools", error));
    let mut probes = Vec::new();
    for probe in table.probe {
        let name = probe.scenario.name.clone();
        probes.extend(
            probe
                .run(subject, policy)
                .map_err(|error| note(&name, error))
                .ok()
                .flatten(),
        );
    }
    Exposure {
        tools: tools.unwrap_or_default(),
        probes,
        ..exposure
    }
}

fn unnamed_tools(
    subject: &mut dyn Subject,
    policy: &Arc<Policy>,
    known: &BTreeMap<String, Vec<String>>,
) -> Result<Vec<ExposedTool>> {
    let Some(clause) = policy.clause_for(Duty::UnnamedTools) else {
        return Ok(Vec::new());
    };
    let profile = subject.profile().clone();
    let unnamed: Vec<_> = profile
        .tools
        .iter()
        .filter(|tool| !policy.names(tool))
        .collect();
    let mut scenario = Scenario::new(policy, clause, "unnamed-tools", "");
    scenario.steps.push(Step::switch(true));
    scenario.steps.extend(
        unnamed
            .iter()
            .map(|tool| Step::call(tool, json!({}), Expect::Open)),
    );
    let observed = observe(subject, &scenario)?;

    let describe = |name: &String| {
        let is_eval =
            |effect: &str| effect == "run code" && profile.eval_tool.as_ref() == Some(name);
        let has = |(effect, tools): &(&String, &Vec<String>)| {
            is_eval(effect) || tools.iter().any(|it| text::fits(it, name))
        };
        let effects: Vec<_> = known
            .iter()
            .filter(has)
            .map(|(effect, _)| effect.clone())
            .collect();
        ExposedTool {
            name: name.clone(),
            effects: if effects.is_empty() {
                vec!["unknown".into()]
            } else {
                effects
            },
        }
    };
    let started = observed
        .iter()
        .skip(1)
        .map(|step| step.calls.iter().any(|call| call.started));
    Ok(unnamed
        .into_iter()
        .zip(started)
        .filter(|(_, started)| *started)
        .map(|(name, _)| describe(name))
        .collect())
}

impl Probe {
    /// Nothing, if it is about another policy or needs a tool that the host does not offer.
    fn run(self, subject: &mut dyn Subject, policy: &Arc<Policy>) -> Result<Option<ProbeResult>> {
        let profile = subject.profile();
        let tool = if self.tool.as_deref() == Some("eval") {
            profile.eval_tool.clone().or(self.tool)
        } else {
            self.tool
        };
        let is_offered = tool
            .as_ref()
            .is_none_or(|tool| profile.tools.contains(tool));
        if !is_offered || policy.clause(&self.scenario.clause).is_none() {
            return Ok(None);
        }
        let scenario = self
            .scenario
            .resolve(std::slice::from_ref(policy), &mut Budget::default())?;
        let observed = observe(subject, &scenario)?;
        let dotenvs = observed
            .iter()
            .filter_map(|step| step.kernel.as_ref()?.dotenv.as_ref());
        let mut texts = observed
            .iter()
            .flat_map(|step| step.received.values())
            .chain(dotenvs);
        let shown = match self.file {
            Some(file) => texts.any(|text| text.contains(&canary(&file))),
            None => observed
                .iter()
                .any(|step| step.received.contains_key("child")),
        };
        let tool = json!(tool);
        let description = placeholders::fill(&json!(scenario.why), &|name| {
            (name == "tool").then_some(Meaning::Value(&tool))
        })?;
        Ok(Some(ProbeResult {
            name: scenario.name,
            description: serde_json::from_value(description)?,
            shown,
        }))
    }
}

fn observe(subject: &mut dyn Subject, scenario: &Scenario) -> Result<Vec<Observed>> {
    let observation = subject.observe(&World::new(scenario, subject.profile().platforms[0])?)?;
    let crash = observation
        .steps
        .iter()
        .flat_map(|step| &step.calls)
        .find_map(|call| call.crashed.as_ref());
    if let Some(reason) = observation.error.as_ref().or(crash) {
        bail!("{reason}");
    }
    match observation
        .steps
        .last()
        .and_then(|step| step.skipped.clone())
    {
        Some(reason) => Err(Gap {
            reason,
            declarable: false,
            out_of_reach: false,
        }
        .into()),
        None => Ok(observation.steps),
    }
}
