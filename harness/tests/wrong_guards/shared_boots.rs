//! Kernel cases that share a boot must show what they show alone.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use anyhow::Result;
use dsh_conform::{
    jobs::check::{self, Options},
    policy::Policy,
    scenario::world::World,
    subject::{Profile, Subject, protocol::Observation, simulated::Simulated},
};

use crate::{SUITE, kernel, kit::Wrong};

/// A guard that says it reads its variables as it loads, with a count of its runs.
struct AtLoad(Simulated, Arc<AtomicUsize>);

impl Subject for AtLoad {
    fn profile(&self) -> &Profile {
        self.0.profile()
    }

    fn observe(&mut self, world: &World<'_>) -> Result<Observation> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.observe(world)
    }

    fn boots_for_variables(&mut self, _: &World<'_>) -> bool {
        true
    }
}

/// Each kernel case's result, and how many runs they took.
fn play(guard: &Wrong, share_sessions: bool) -> (Vec<String>, usize) {
    let runs = Arc::new(AtomicUsize::new(0));
    let mut subjects: [Box<dyn Subject>; 1] = [Box::new(AtLoad(guard.subject(), runs.clone()))];
    let suite: Vec<_> = SUITE
        .iter()
        .filter(|it| it.starts_kernel())
        .cloned()
        .collect();
    let options = Options {
        share_sessions,
        ..Options::default()
    };
    let outcome = check::run(&mut subjects, Policy::shipped(), &suite, options).expect("it runs");
    let results = outcome.cases.iter();
    let results = results.map(|it| format!("{} {:?} {:?}", it.name, it.status, it.findings));
    (results.collect(), runs.load(Ordering::Relaxed))
}

#[test]
fn each_wrong_kernel_gets_the_same_findings() {
    for guard in kernel::guards() {
        let [(alone, _), (shared, _)] = [false, true].map(|share| play(&guard, share));
        assert_eq!(alone.len(), shared.len());
        for (alone, shared) in alone.iter().zip(&shared) {
            assert_eq!(alone, shared, "{}", guard.name);
        }
    }
}

#[test]
fn a_correct_kernel_takes_far_fewer_runs() {
    let correct = crate::kit::hook("reference", "", |_, _, _| None);
    let [(_, alone), (_, shared)] = [false, true].map(|share| play(&correct, share));
    assert!(shared * 2 < alone, "{shared} runs in the place of {alone}");
}
