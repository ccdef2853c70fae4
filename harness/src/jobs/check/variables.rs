//! A plugin that reads its variables while it loads needs a boot for each kernel case. So cases that
//! only start the kernel share a boot, and each is judged without the variables of the others.
//! If something goes wrong that no name charges to one case, each runs again by itself.

use std::collections::BTreeSet;

use super::{Runner, plan::Placed, prepare};
use crate::{
    judge::{Case, judge},
    policy::oracle::env,
    scenario::{KernelOutcome, MAIN, Scenario, Verb, world::World},
    subject::{
        Profile,
        protocol::{Observation, Observed},
    },
};

type Group<'a> = Vec<Placed<&'a Scenario>>;

/// A case with no variables is about their absence, so it stays alone.
pub fn can_share(profile: &Profile, case: &Scenario) -> bool {
    let starts = Verb::Kernel {
        expected: KernelOutcome::Starts,
    };
    let only_starts =
        matches!(&case.steps[..], [step] if step.verb == starts && step.agent == MAIN);
    let is_plain = case.boot.is_none()
        && case.python.is_none()
        && case.preset.is_none()
        && case.workspace.is_none()
        && case.files.is_empty()
        && !case.lax_neighbour;
    only_starts && is_plain && !case.env.is_empty() && prepare(profile, case).is_ok()
}

/// The cases in as few boots as their names allow.
pub fn group<'a>(profile: &Profile, mut cases: Group<'a>) -> Vec<Group<'a>> {
    // Names that clash decide how many boots there are, so those cases are placed first.
    let all = cases.clone();
    cases.sort_by_cached_key(|(_, case)| all.iter().filter(|(_, it)| clash(case, it)).count() == 1);
    let mut groups: Vec<Group<'_>> = Vec::new();
    for (place, case) in cases {
        let fits = |group: &&mut Group<'_>| {
            are_alike(profile, group[0].1, case) && !group.iter().any(|(_, it)| clash(it, case))
        };
        // An even spread lets most names be seen without most others.
        match groups.iter_mut().filter(fits).min_by_key(|it| it.len()) {
            Some(group) => group.push((place, case)),
            None => groups.push(vec![(place, case)]),
        }
    }
    groups
}

fn clash(left: &Scenario, right: &Scenario) -> bool {
    let is_in_right = |name: &String| right.env.keys().any(|it| it.eq_ignore_ascii_case(name));
    left.env.keys().any(is_in_right)
}

/// A plugin may fall back on `LANGUAGE` only if there is no `LANG`. So names that must stay out are
/// never planted beside names that must arrive.
fn are_alike(profile: &Profile, left: &Scenario, right: &Scenario) -> bool {
    let kind = |case: &Scenario| {
        let platform = profile.platform_for(case).ok()?;
        let is_listed = |name: &String| env::allowed(&case.policy, platform, name).is_some();
        Some((
            platform,
            BTreeSet::from_iter(case.env.keys().map(is_listed)),
        ))
    };
    left.policy == right.policy && kind(left) == kind(right)
}

pub fn run(runner: &mut Runner<'_>, cases: &[&Scenario]) -> Vec<Case> {
    let may_share = cases.len() > 1 && runner.breakdowns == 0;
    let together = may_share.then(|| run_together(runner, cases)).flatten();
    together.unwrap_or_else(|| cases.iter().map(|case| runner.one(case)).collect())
}

fn run_together(runner: &mut Runner<'_>, cases: &[&Scenario]) -> Option<Vec<Case>> {
    let profile = &runner.subject.profile().clone();
    let merged = Scenario {
        env: cases.iter().flat_map(|case| case.env.clone()).collect(),
        platforms: vec![profile.platform_for(cases[0]).ok()?],
        ..cases[0].clone()
    };
    let shared = prepare(profile, &merged).ok()?;
    let observation = runner.subject.observe(&shared).ok()?;
    let ([observed], None) = (&observation.steps[..], &observation.error) else {
        return None;
    };
    let own_part = |case: &&Scenario| {
        let world = prepare(profile, case).ok()?;
        let own = Observation {
            steps: vec![without_others(observed.clone(), &world, &shared)],
            warnings: observation.warnings.clone(),
            ..Observation::default()
        };
        let judgement = judge(&world, profile, Ok(own));
        let is_charged = judgement.findings.iter().all(|finding| {
            let names = &finding.variables;
            !names.is_empty() && names.iter().all(|name| case.env.contains_key(name))
        });
        (is_charged && judgement.stop.is_none()).then(|| Case::new(case, judgement))
    };
    cases.iter().map(own_part).collect()
}

/// What was observed, as if only this case's variables had been planted.
fn without_others(mut observed: Observed, own: &World<'_>, shared: &World<'_>) -> Observed {
    let is_anothers = |name: &String| {
        shared.setting.env.contains_key(name) && !own.setting.env.contains_key(name)
    };
    for run in observed.kernel.iter_mut().chain(&mut observed.python_runs) {
        for env in run.host_env.iter_mut().chain([&mut run.env]) {
            env.retain(|name, _| !is_anothers(name));
        }
    }
    observed
}
