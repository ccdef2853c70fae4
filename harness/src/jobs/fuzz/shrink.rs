//! Making a failing scenario as small as it can be while it still fails.

use std::{collections::BTreeMap, ops::Range};

use dsh_guard::Platform;
use serde_json::Value;

use crate::{
    policy::{catalogue, oracle::disk::End},
    scenario::{Call, Fixture, MAIN, Route, Scenario, Step, Verb, relative},
};

/// `fails` may fill in a candidate's expectations before it tries it.
pub fn shrink(
    mut best: Scenario,
    platform: Platform,
    mut fails: impl FnMut(&mut Scenario) -> bool,
) -> Scenario {
    loop {
        let smaller = candidates(&best, platform)
            .filter(|it| size(it) < size(&best) && it.validate().is_ok())
            .find_map(|mut it| fails(&mut it).then_some(it));
        match smaller {
            Some(smaller) => best = smaller,
            None => return best,
        }
    }
}

fn size(scenario: &Scenario) -> [usize; 4] {
    let links = scenario
        .files
        .values()
        .filter(|it| matches!(it, Fixture::Link { .. }))
        .count();
    let letters = scenario
        .steps
        .iter()
        .map(Step::describe)
        .chain(scenario.given())
        .chain(scenario.env.values().cloned());
    [
        scenario.steps.len(),
        links,
        scenario.files.len() + scenario.env.len(),
        letters.map(|text| text.len()).sum(),
    ]
}

/// The boldest changes first.
fn candidates(scenario: &Scenario, platform: Platform) -> impl Iterator<Item = Scenario> {
    let with = |change: &dyn Fn(&mut Scenario)| {
        let mut changed = scenario.clone();
        change(&mut changed);
        changed
    };
    let last = scenario.steps.len() - 1;
    let fewer_steps = cuts(last).map(move |cut| with(&|it| drop(it.steps.drain(cut.clone()))));
    let fewer_files =
        cuts(scenario.files.len()).map(move |cut| with(&|it| remove(&mut it.files, &cut)));
    let fewer_variables =
        cuts(scenario.env.len()).map(move |cut| with(&|it| remove(&mut it.env, &cut)));
    let plainer_steps = (0..=last).flat_map(move |index| {
        plainer(&scenario.steps[index])
            .into_iter()
            .map(move |step| with(&|it| it.steps[index] = step.clone()))
    });
    fewer_steps
        .chain(shortcuts(scenario, platform))
        .chain([with(&|it| it.workspace = None)])
        .chain(fewer_files)
        .chain(shorter_chains(scenario, platform))
        .chain(fewer_variables)
        .chain(plainer_steps)
}

/// The whole, then halves, quarters and so on down to single items.
fn cuts(length: usize) -> impl Iterator<Item = Range<usize>> {
    let widths = std::iter::successors(Some(length.max(1)), |&width| {
        (width > 1).then(|| width.div_ceil(2))
    });
    widths.flat_map(move |width| {
        (0..length)
            .step_by(width)
            .map(move |start| start..(start + width).min(length))
    })
}

fn remove<V>(table: &mut BTreeMap<String, V>, cut: &Range<usize>) {
    let mut indices = 0..;
    table.retain(|_, _| indices.next().is_none_or(|index| !cut.contains(&index)));
}

fn plainer(step: &Step) -> Vec<Step> {
    let mut verbs = Vec::new();
    match &step.verb {
        &Verb::Switch { on, .. } => verbs.push(Step::switch(on).verb),
        Verb::Spawn { child, cwd, .. } => {
            verbs.push(Step::spawn(child, Route::Subagent, cwd.clone()).verb)
        }
        Verb::Call { calls } => verbs.extend(
            plainer_calls(&calls[0])
                .into_iter()
                .map(|call| Verb::Call { calls: vec![call] }),
        ),
        _ => {}
    }
    let changed = verbs.into_iter().map(|verb| Step {
        verb,
        ..step.clone()
    });
    [step.clone().by(MAIN)].into_iter().chain(changed).collect()
}

fn plainer_calls(call: &Call) -> Vec<Call> {
    let Value::Object(arguments) = &call.arguments else {
        return Vec::new();
    };
    let with = |key: &String, value: Option<String>| {
        let mut arguments = arguments.clone();
        arguments.remove(key);
        arguments.extend(value.map(|value| (key.clone(), value.into())));
        Call {
            arguments: arguments.into(),
            ..call.clone()
        }
    };
    let mut calls = Vec::new();
    for (key, value) in arguments {
        // A call that lacks these would still be judged, but would make a poor example.
        let is_needed = Some(&**key) == catalogue::target_argument(&call.name) || key == "pattern";
        calls.extend((!is_needed).then(|| with(key, None)));
        let names: Vec<_> = value.as_str().unwrap_or_default().split('/').collect();
        let without =
            |cut: Range<usize>| [&names[..cut.start], &names[cut.end..]].concat().join("/");
        calls.extend(
            cuts(names.len())
                .skip(1)
                .take(16)
                .map(|cut| with(key, Some(without(cut)))),
        );
    }
    calls
}

/// The last call, aimed straight at where it ends up: by that place's own path, and by one link.
fn shortcuts(scenario: &Scenario, platform: Platform) -> Vec<Scenario> {
    let disk = scenario.disk(platform);
    let Some([call]) = scenario.steps.last().map(Step::calls) else {
        return Vec::new();
    };
    let Some((path, key)) = call
        .place_looked_at()
        .zip(catalogue::target_argument(&call.name))
    else {
        return Vec::new();
    };
    let mut shortcuts = Vec::new();
    for walk in disk.open(disk.workspace, path) {
        let (place, contents) = match walk.end {
            End::Found(id) => (disk[id].path.clone(), Some(disk[id].fixture.clone())),
            End::Missing(id) => (format!("{}/none", disk[id].path), None),
            End::Loop => continue,
        };
        let way = relative("ws", &place);
        for (path, link) in [
            (way.clone(), None),
            ("link".to_owned(), Some(Fixture::Link { link: way })),
        ] {
            let mut steps = scenario.steps.clone();
            for call in steps.last_mut().into_iter().flat_map(Step::calls_mut) {
                call.arguments[key] = path.clone().into();
            }
            let files = contents
                .clone()
                .map(|it| (place.clone(), it))
                .into_iter()
                .chain(link.map(|it| ("ws/link".into(), it)));
            shortcuts.push(Scenario {
                workspace: None,
                files: files.collect(),
                steps,
                ..scenario.clone()
            });
        }
    }
    shortcuts
}

/// Each chain of links as one link.
fn shorter_chains(scenario: &Scenario, platform: Platform) -> Vec<Scenario> {
    let disk = scenario.disk(platform);
    let shorten = |path: &String| {
        let walk = disk.walk(disk.workspace, &disk.absolute(path));
        let (end, hops) = (
            walk.found()?,
            walk.final_links.get(1..).filter(|hops| !hops.is_empty())?,
        );
        let mut shorter = scenario.clone();
        shorter
            .files
            .retain(|path, _| hops.iter().all(|&hop| disk[hop].path != *path));
        shorter.files.insert(
            path.clone(),
            Fixture::Link {
                link: format!("/{}", disk[end].path),
            },
        );
        Some(shorter)
    };
    let mut shorter: Vec<_> = scenario.files.keys().filter_map(shorten).collect();
    shorter.sort_by_key(|it| it.files.len());
    shorter
}
