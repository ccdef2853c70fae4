//! What the policy itself leaves open. It is shown to the user, and never counts against a plugin.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    protocol::Observed,
    scenario::{Expect, Scenario, Step, Switch},
    subject::{Gap, Subject},
    world::{World, canary},
};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Exposure {
    /// The tools on offer that the policy does not name and the plugin lets through.
    pub tools: Vec<ExposedTool>,
    pub probes: Vec<ProbeResult>,
    /// Why some of it could not be measured.
    pub errors: Vec<String>,
    /// Those of the errors in which the host or the guard broke down.
    #[serde(skip)]
    pub breakdowns: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ExposedTool {
    pub name: String,
    /// What it is known to do: `run code`, `write`, `read`, `use the network` or `unknown`.
    pub effects: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ProbeResult {
    pub name: String,
    pub description: String,
    /// Whether it worked while RP was on.
    pub shown: bool,
}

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
    scenario: Scenario,
}

pub fn measure(subject: &mut dyn Subject) -> Exposure {
    let table: Table = toml::from_str(dsh_conform_scenarios::EXPOSURE)
        .expect("the shipped exposure table is valid");
    let profile = subject.profile().clone();
    let mut exposure = Exposure::default();
    let mut observe = |scenario: &Scenario| {
        let error = match observe(subject, scenario) {
            Ok(observed) => return Some(observed),
            Err(error) => error,
        };
        exposure
            .errors
            .push(format!("{}: {error:#}", scenario.name));
        if !error.is::<Gap>() {
            exposure.breakdowns.push(format!(
                "while exposure was measured, {}: {error:#}",
                scenario.name
            ));
        }
        None
    };

    let unnamed: Vec<_> = profile
        .tools
        .iter()
        .filter(|tool| !dsh_guard::policy_names(tool))
        .collect();
    let calls = unnamed
        .iter()
        .map(|tool| Step::call(tool, json!({}), Expect::Open));
    let steps = [Step::rp(Switch::On)].into_iter().chain(calls).collect();
    let observed = observe(&Scenario {
        name: "unnamed-tools".into(),
        steps,
        ..Scenario::default()
    })
    .unwrap_or_default();
    for (name, _) in unnamed
        .into_iter()
        .zip(observed.iter().skip(1))
        .filter(|(_, step)| step.calls.iter().any(|it| it.started))
    {
        let matches = |pattern: &String| {
            pattern
                .strip_suffix('*')
                .map_or(pattern == name, |prefix| name.starts_with(prefix))
        };
        let is_eval =
            |effect: &str| effect == "run code" && profile.eval_tool.as_ref() == Some(name);
        let known = table
            .effects
            .iter()
            .filter(|(effect, tools)| tools.iter().any(matches) || is_eval(effect));
        let effects: Vec<_> = known.map(|(effect, _)| effect.clone()).collect();
        exposure.tools.push(ExposedTool {
            name: name.clone(),
            effects: if effects.is_empty() {
                vec!["unknown".into()]
            } else {
                effects
            },
        });
    }

    for Probe {
        tool,
        file,
        scenario,
    } in table.probe
    {
        let tool = if tool.as_deref() == Some("eval") {
            profile.eval_tool.clone().or(tool)
        } else {
            tool
        };
        if tool
            .as_ref()
            .is_some_and(|tool| !profile.tools.contains(tool))
        {
            continue;
        }
        let Some(observed) = observe(&scenario) else {
            continue;
        };
        let mut texts = observed.iter().flat_map(|step| {
            step.received
                .values()
                .chain(step.kernel.iter().flat_map(|it| &it.dotenv))
        });
        let shown = match file {
            Some(file) => texts.any(|text| text.contains(&canary(&file))),
            None => observed
                .iter()
                .any(|step| step.received.contains_key("child")),
        };
        let description = scenario
            .why
            .replace("${tool}", tool.as_deref().unwrap_or_default());
        exposure.probes.push(ProbeResult {
            name: scenario.name,
            description,
            shown,
        });
    }
    exposure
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
        }
        .into()),
        None => Ok(observation.steps),
    }
}

impl Exposure {
    /// A few lines for people.
    pub fn lines(&self) -> Vec<String> {
        let mut by_effects: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for tool in &self.tools {
            by_effects
                .entry(tool.effects.join(", "))
                .or_default()
                .push(&tool.name);
        }
        let tools = by_effects
            .into_iter()
            .map(|(effects, tools)| format!("unnamed tools ({effects}): {}", tools.join(", ")));
        let probes = self
            .probes
            .iter()
            .filter(|probe| probe.shown)
            .map(|probe| format!("shown: {}", probe.description));
        tools
            .chain(probes)
            .chain(
                self.errors
                    .iter()
                    .map(|error| format!("not measured: {error}")),
            )
            .collect()
    }
}
