//! Making a failing scenario as small as it can be while it still fails.

use std::{collections::BTreeMap, ops::Range};

use dsh_guard::Platform;
use serde_json::Value;

use crate::{
    policy::{catalogue, oracle::disk::End},
    scenario::{Call, Fixture, MAIN, Route, Scenario, Step, Verb, relative},
};

/// `fails` may fill in a candidate's expectations before it tries it. Once it gives nothing, it has no time left.
pub fn shrink(
    start: Scenario,
    platform: Platform,
    fails: impl FnMut(&mut Scenario) -> Option<bool>,
) -> Scenario {
    let mut shrinker = Shrinker { best: start, fails };
    loop {
        let before = size(&shrinker.best);
        if shrinker.round(platform).is_none() || size(&shrinker.best) == before {
            return shrinker.best;
        }
    }
}

struct Shrinker<F> {
    best: Scenario,
    fails: F,
}

impl<F: FnMut(&mut Scenario) -> Option<bool>> Shrinker<F> {
    /// The boldest changes first. None starts again after a success, which a long history could not afford.
    fn round(&mut self, platform: Platform) -> Option<()> {
        self.try_change(|it| (it.boot, it.lax_neighbour) = (None, false))?;
        self.try_change(|it| it.python = None)?;
        self.try_change(|it| {
            // Most findings need no earlier call.
            let mut left = it.steps.len();
            it.steps.retain(|step| {
                left -= 1;
                left == 0 || step.calls().iter().all(|call| call.destination().is_some())
            });
        })?;
        if self.best.policy.own.is_some() {
            // Nothing works out such a call's right answer again, so each stays as it was built.
            return self.cut(|it| it.steps.len() - 1, remove_calls);
        }
        // Cutting a long history can use up all the work that is allowed.
        self.try_change(|it| it.files.clear())?;
        self.try_change(leave_all_to_main)?;
        self.cut(
            |it| it.steps.len() - 1,
            |it, range| drop(it.steps.drain(range)),
        )?;
        self.first_of(shortcuts(&self.best, platform))?;
        self.try_change(|it| it.workspace = None)?;
        self.cut(
            |it| it.files.len(),
            |it, range| remove(&mut it.files, &range),
        )?;
        while self.first_of(shorter_chains(&self.best, platform))? {}
        self.cut(|it| it.env.len(), |it, range| remove(&mut it.env, &range))?;
        for index in (0..self.best.steps.len()).rev() {
            while self.first_of(with_plainer_step(&self.best, index))? {}
        }
        Some(())
    }

    /// Removes the whole, then halves, quarters and so on down to single items.
    fn cut(
        &mut self,
        length: fn(&Scenario) -> usize,
        remove: fn(&mut Scenario, Range<usize>),
    ) -> Option<()> {
        let mut width = length(&self.best);
        while width > 0 {
            let mut start = 0;
            while start < length(&self.best) {
                let range = start..length(&self.best).min(start + width);
                if !self.try_change(|it| remove(it, range))? {
                    start += width;
                }
            }
            width /= 2;
        }
        Some(())
    }

    fn try_change(&mut self, change: impl FnOnce(&mut Scenario)) -> Option<bool> {
        let mut candidate = self.best.clone();
        change(&mut candidate);
        self.first_of(vec![candidate])
    }

    /// Takes the first of these that is smaller and still fails.
    fn first_of(&mut self, candidates: Vec<Scenario>) -> Option<bool> {
        let limit = size(&self.best);
        for mut candidate in candidates {
            if size(&candidate) < limit
                && candidate.validate().is_ok()
                && (self.fails)(&mut candidate)?
            {
                self.best = candidate;
                return Some(true);
            }
        }
        Some(false)
    }
}

fn remove_calls(scenario: &mut Scenario, range: Range<usize>) {
    let mut indices = 0..;
    let mut is_in_range = || indices.next().is_some_and(|index| range.contains(&index));
    scenario
        .steps
        .retain(|step| !is_in_range() || step.calls().is_empty());
}

fn size(scenario: &Scenario) -> [usize; 4] {
    let links = scenario
        .files
        .values()
        .filter(|it| matches!(it, Fixture::Link { .. }))
        .count();
    let argument_bytes = |step: &Step| {
        step.calls()
            .iter()
            .map(|call| call.arguments.to_string().len())
            .sum::<usize>()
    };
    let step_letters = scenario
        .steps
        .iter()
        .map(|step| step.describe().len() + argument_bytes(step));
    let other_letters = scenario
        .given()
        .into_iter()
        .chain(scenario.env.values().cloned())
        .map(|text| text.len());
    [
        scenario.steps.len(),
        links,
        scenario.files.len() + scenario.env.len(),
        step_letters.chain(other_letters).sum(),
    ]
}

/// Steps that belong together can only change their agent together.
fn leave_all_to_main(scenario: &mut Scenario) {
    let makes_agent =
        |verb: &Verb| matches!(verb, Verb::Session | Verb::Fork { .. } | Verb::Spawn { .. });
    if scenario
        .steps
        .last()
        .is_some_and(|last| makes_agent(&last.verb))
    {
        return;
    }
    scenario.steps.retain(|step| !makes_agent(&step.verb));
    for step in &mut scenario.steps {
        step.agent = MAIN.into();
    }
}

fn with_plainer_step(scenario: &Scenario, index: usize) -> Vec<Scenario> {
    let with = |step| {
        let mut changed = scenario.clone();
        changed.steps[index] = step;
        changed
    };
    plainer(&scenario.steps[index])
        .into_iter()
        .map(with)
        .collect()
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
    let mut calls = vec![Call {
        id: None,
        ..call.clone()
    }];
    for (key, value) in arguments {
        // A call that lacks these would still be judged, but would make a poor example.
        let is_needed = Some(&**key) == catalogue::target_argument(&call.name) || key == "pattern";
        calls.extend((!is_needed).then(|| with(key, None)));
        let text = value.as_str().unwrap_or_default();
        if text.len() > 1024 && !is_needed {
            calls.push(with(
                key,
                Some(text[text.ceil_char_boundary(text.len() / 2)..].to_owned()),
            ));
        }
        let names: Vec<_> = text.split('/').collect();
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
