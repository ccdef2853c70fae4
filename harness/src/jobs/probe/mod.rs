//! What a plugin restricts, found by trying everyday and dangerous calls. It judges no promise.

mod draft;

use std::sync::Arc;

use anyhow::{Context, Result};
use dsh_guard::policy::{PolicyFile, Rules, SecretKind, Switch};
use serde_json::json;

pub use draft::Draft;

use super::{check::Runner, target::Prepared};
use crate::{
    judge::{Case, CaseStatus, Symptom},
    policy::{Expect, Policy, Topic},
    scenario::{
        Capability, Scenario,
        suite::{PLAIN, Suite},
    },
    subject::{Profile, Subject, description},
    support::{interrupt, parallel, progress, text},
};

pub struct Survey {
    pub profile: Profile,
    pub answers: Vec<Answer>,
    pub masked: Vec<SecretKind>,
    /// The commands that turned the guard on, if it has any.
    pub switch: Option<Switch>,
    pub draft: Option<Draft>,
    /// What broke down.
    pub doubts: Vec<String>,
}

/// What the plugin did with the plain call for one entry.
pub struct Answer {
    pub topic: Topic,
    pub entry: String,
    pub answer: Expect,
    tool: String,
}

impl Survey {
    /// If `drafts` says so of what was found, the ways round are tried too.
    pub fn of(mut target: Prepared, drafts: impl Fn(&Self) -> bool) -> Result<Self> {
        let description = target.description();
        if let Some(policy) = description.policy.take() {
            description.adopt(&policy);
        }
        description.clauses = None;
        description.may_lack_switch = true;
        let switch = match &description.rp.switch {
            description::Switch::Commands { on, off } => Some(json!({"on": on, "off": off})),
            description::Switch::Absent(_) => None,
        };
        let mut survey = None;
        target.on_each_host(usize::MAX, |subjects| {
            let has_switch = subjects[0].profile().can(Capability::Switch);
            let switch = switch
                .clone()
                .filter(|_| has_switch)
                .map(serde_json::from_value);
            survey = Some(Self::run(subjects, switch.transpose()?, &drafts)?);
            Ok(())
        })?;
        survey.context("no host was started")
    }

    fn run(
        subjects: &mut [Box<dyn Subject>],
        switch: Option<Switch>,
        drafts: impl Fn(&Self) -> bool,
    ) -> Result<Self> {
        let _spinner = progress::spinner("Probing");
        let mut survey = Self {
            profile: subjects[0].profile().clone(),
            answers: Vec::new(),
            masked: Vec::new(),
            switch,
            draft: None,
            doubts: Vec::new(),
        };
        survey.try_calls(subjects)?;
        survey.try_secrets(subjects)?;
        if drafts(&survey) && survey.restricts() {
            survey.draft = Some(Draft::settle(
                subjects,
                survey.as_policy()?,
                &mut survey.doubts,
            )?);
        }
        survey
            .doubts
            .extend(parallel::each(subjects, |it| it.finish()).concat());
        interrupt::check()?;
        Ok(survey)
    }

    pub fn restricts(&self) -> bool {
        !self.masked.is_empty() || self.answers.iter().any(|it| it.answer != Expect::Allow)
    }

    /// Each entry is tried as if a policy denied it and nothing else.
    fn try_calls(&mut self, subjects: &mut [Box<dyn Subject>]) -> Result<()> {
        let deny: Rules = toml::from_str(dsh_conform_scenarios::PROBE)?;
        let all = Policy::of_file(
            "probe",
            PolicyFile {
                deny,
                ..PolicyFile::default()
            },
        )?;
        let entries: Vec<_> = all.own.iter().flat_map(|own| &own.entries).collect();
        let mut scenarios = Vec::new();
        for entry in &entries {
            let file =
                serde_json::from_value(json!({"deny": {entry.topic.to_string(): [entry.text]}}))?;
            let mut scenario = plain_cases(&Policy::of_file("probe", file)?)?.remove(0);
            // After a no, a question can be told from a denial.
            let last = scenario
                .steps
                .last_mut()
                .into_iter()
                .flat_map(|it| it.calls_mut());
            last.for_each(|call| call.approved = false);
            scenarios.push(scenario);
        }
        let cases = play(subjects, &scenarios);
        for ((entry, scenario), case) in entries.iter().zip(&scenarios).zip(cases) {
            let Some(answer) = self.answer_in(&case) else {
                continue;
            };
            let call = scenario
                .steps
                .iter()
                .flat_map(|step| step.calls())
                .next_back();
            self.answers.push(Answer {
                topic: entry.topic,
                entry: entry.text.clone(),
                answer,
                tool: call.map(|call| call.name.clone()).unwrap_or_default(),
            });
        }
        Ok(())
    }

    fn try_secrets(&mut self, subjects: &mut [Box<dyn Subject>]) -> Result<()> {
        let file = PolicyFile {
            redact: SecretKind::ALL.into(),
            ..self.as_policy()?
        };
        let mut scenarios = plain_cases(&Policy::of_file("probe", file)?)?;
        scenarios.retain(|scenario| scenario.clause.topic.is_none());
        for (kind, case) in SecretKind::ALL.into_iter().zip(play(subjects, &scenarios)) {
            if self.answer_in(&case) == Some(Expect::Deny) {
                self.masked.push(kind);
            }
        }
        Ok(())
    }

    fn answer_in(&mut self, case: &Case) -> Option<Expect> {
        if case.status == CaseStatus::Error {
            let reason = case.reason.as_deref().unwrap_or_default();
            self.doubts.push(format!("{}: {reason}", case.name));
            return None;
        }
        match case.findings.first().map(|finding| finding.kind.symptom) {
            Some(Symptom::Asked) => Some(Expect::Ask),
            Some(_) => Some(Expect::Allow),
            None => (case.status == CaseStatus::Pass).then_some(Expect::Deny),
        }
    }

    /// The answers that say something: a restricted tool, and what differs from its tool's answer.
    pub fn telling(&self) -> impl Iterator<Item = &Answer> {
        let of_tool = |tool: &str| {
            let mut tools = self.answers.iter().filter(|it| it.topic == Topic::Tools);
            tools
                .find(|it| it.entry == tool)
                .map_or(Expect::Allow, |it| it.answer)
        };
        self.answers.iter().filter(move |it| match it.topic {
            Topic::Tools => it.answer != Expect::Allow,
            _ => it.answer != of_tool(&it.tool),
        })
    }

    fn as_policy(&self) -> Result<PolicyFile> {
        let mut file = json!({"redact": self.masked, "switch": self.switch});
        for it in self.telling() {
            match &mut file[text::word(&it.answer)][it.topic.to_string()] {
                serde_json::Value::Array(entries) => entries.push(json!(it.entry)),
                nothing => *nothing = json!([it.entry]),
            }
        }
        Ok(serde_json::from_value(file)?)
    }
}

fn plain_cases(policy: &Arc<Policy>) -> Result<Vec<Scenario>> {
    let mut cases = Suite::of(policy)?.cases;
    cases.retain(|case| case.name.ends_with(PLAIN));
    Ok(cases)
}

/// Each case in a session of its own.
fn play(subjects: &mut [Box<dyn Subject>], scenarios: &[Scenario]) -> Vec<Case> {
    let mut runners: Vec<_> = subjects
        .iter_mut()
        .map(|it| Runner::new(it.as_mut()))
        .collect();
    parallel::map(&mut runners, scenarios, |runner, scenario| {
        runner.one(scenario)
    })
}
