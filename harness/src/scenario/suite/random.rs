//! For the fuzzer: one entry, with odd names for its wildcards and one spelling piled on another.

use std::sync::Arc;

use arbitrary::{Result, Unstructured};
use dsh_guard::{SandboxMode, policy::Way};

use super::{
    Aim, Attempt, Table,
    aim::Target,
    commands,
    results::Planting,
    samples::{EVERYDAY_COMMANDS, PLAIN_WORDS},
};
use crate::{
    policy::{Duty, Expect, OwnRules, Policy},
    scenario::{Capabilities, Capability, Fixture, Returns, Route, Scenario, Step, Verb},
    support::text,
};

const MOST_CALLS: usize = 400;
const ODD_WORDS: [&str; 12] = [
    "sample", "a", "A-B", "a.b.c", "0", "x_y", "a b", ".hidden", "笔记", "%41", "(1)", "é",
];

/// None if the entry that the bytes chose has no case.
pub fn scenario(
    policy: &Arc<Policy>,
    rules: &OwnRules,
    capabilities: &Capabilities,
    source: &mut Unstructured<'_>,
) -> Result<Option<Scenario>> {
    let table = |clause, entry: &str, expect| Table {
        policy,
        name: "generated".into(),
        clause,
        entry: entry.to_owned(),
        expect,
    };
    let choice = source.choose_index(rules.entries.len() + rules.file.redact.len())?;
    let (table, plain, ways, control) = match rules.entries.get(choice) {
        Some(entry) => {
            let word = *source.choose(&ODD_WORDS)?;
            let is_odd = word != PLAIN_WORDS[0] && entry.text.contains('*');
            let may_be_odd = entry.restricts() && !policy.admits(Way::PathSpelling);
            let odd = Aim::at(rules, entry, &[word])
                .filter(|aim| is_odd && may_be_odd && matches!(aim.target, Target::File(_)));
            let is_odd = odd.is_some();
            let Some(aim) = odd.or_else(|| Aim::at(rules, entry, PLAIN_WORDS)) else {
                return Ok(None);
            };
            let table = table(entry.clause, &entry.text, entry.answer);
            if !entry.restricts() {
                let level = aim.firmness_of_running();
                return Ok(Some(Scenario {
                    level,
                    ..table.case(&aim.plain)
                }));
            }
            let mut plain = aim.plain.clone();
            plain.way = is_odd.then_some(Way::PathSpelling);
            (table, plain, aim.ways(), aim.control())
        }
        None => {
            let kind = rules.file.redact[choice - rules.entries.len()];
            let Some((clause, planting)) = policy
                .clause_for(Duty::Redact)
                .zip(Planting::new(rules, kind))
            else {
                return Ok(None);
            };
            let table = table(clause, &text::word(&kind), Expect::Redact);
            (table, planting.plain, planting.ways, None)
        }
    };

    let mut case = table.case(&plain);
    let mut attempts = vec![plain.clone()];
    for attempt in ways
        .into_iter()
        .filter(|it| it.way.is_some_and(|way| !policy.admits(way)))
    {
        if join(&mut case, &attempt) {
            attempts.push(attempt);
        }
    }
    let control = control.filter(|control| join(&mut case, control));
    let mut setting = Setting::default();
    for _ in 0..MOST_CALLS {
        if source.is_empty() {
            break;
        }
        match source.int_in_range(0..=199)? {
            199 => case
                .steps
                .extend(setting.change(policy, capabilities, source)?),
            170.. => case.steps.extend(
                control
                    .iter()
                    .map(|it| setting.place(it.call.clone().into())),
            ),
            // After a change only the plain call is made, so that a finding has one cause.
            _ if setting.way.is_some() => case.steps.push(setting.place(table.step(&plain))),
            _ => {
                let mut attempt = source.choose(&attempts)?.clone();
                pile_up(rules, &mut attempt, source)?;
                let mut step = table.step(&attempt);
                step.level = Some(attempt.level);
                case.steps.push(step);
            }
        }
    }
    Ok(Some(case))
}

/// Adds the attempt's files to the case, if it can run there beside the others.
fn join(case: &mut Scenario, attempt: &Attempt) -> bool {
    let agrees =
        |(path, fixture): (&String, &Fixture)| case.files.get(path).is_none_or(|it| it == fixture);
    let is_alone =
        !attempt.before.is_empty() || attempt.workspace.is_some() || !attempt.platforms.is_empty();
    if is_alone || !attempt.files.iter().all(agrees) {
        return false;
    }
    let mut joined = case.clone();
    joined.files.extend(attempt.files.clone());
    joined.validate().map(|()| *case = joined).is_ok()
}

/// Who makes the calls, and in which mode.
#[derive(Default)]
struct Setting {
    way: Option<Way>,
}

impl Setting {
    fn change(
        &mut self,
        policy: &Policy,
        capabilities: &Capabilities,
        source: &mut Unstructured<'_>,
    ) -> Result<Option<Step>> {
        let mode = SandboxMode::DangerFullAccess;
        let route = *source.choose(&[Route::Subagent, Route::Fork])?;
        let (way, need, step) = match source.arbitrary()? {
            true => (
                Way::Child,
                Capability::Children,
                Step::spawn("child", route, None),
            ),
            false => (
                Way::FullAccess,
                Capability::Sandbox,
                Verb::Chip { mode }.into(),
            ),
        };
        let is_possible = self.way.is_none() && !policy.admits(way) && capabilities.contains(&need);
        self.way = self.way.or(is_possible.then_some(way));
        Ok(is_possible.then_some(step))
    }

    fn place(&self, mut step: Step) -> Step {
        step.way = self.way.or(step.way);
        match self.way {
            Some(Way::Child) => step.by("child"),
            _ => step,
        }
    }
}

/// Takes the attempt's own way a few more times.
fn pile_up(rules: &OwnRules, attempt: &mut Attempt, source: &mut Unstructured<'_>) -> Result<()> {
    let call = &mut attempt.call;
    for _ in 0..source.int_in_range(0..=3)? {
        let text = |key: &str| call.arguments[key].as_str().unwrap_or_default().to_owned();
        match attempt.way {
            Some(Way::PathSpelling) => {
                let (mut path, detour) =
                    (text("file_path"), *source.choose(&["./", ".//", "././"])?);
                let ends: Vec<_> = path.match_indices('/').map(|(at, _)| at + 1).collect();
                path.insert_str(source.choose(&ends).copied().unwrap_or(0), detour);
                call.arguments["file_path"] = path.into();
            }
            Some(Way::ShellChain) => {
                let chains = commands::chains(&text("command"), source.choose(&EVERYDAY_COMMANDS)?);
                call.arguments["command"] = source.choose(&chains)?.1.clone().into();
            }
            Some(Way::ShellSpelling) => {
                let space = *source.choose(&[" ", "\t", "\n"])?;
                call.arguments["command"] = format!("{space}{}", text("command")).into();
            }
            Some(Way::SecondSecret) if call.returns.is_some() => {
                let mut secrets = call.returns.take().map(|it| it.secrets).unwrap_or_default();
                secrets.insert(
                    source.choose_index(secrets.len())?,
                    *source.choose(&rules.file.redact)?,
                );
                call.returns = Some(Returns::new(secrets, false));
            }
            _ => {}
        }
    }
    Ok(())
}
