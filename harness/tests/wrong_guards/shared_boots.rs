//! Kernel cases that share a boot must show what they show alone.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::Result;
use dsh_conform::{
    jobs::check::{self, Options},
    judge::Finding,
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

/// Each finding as its case's name and its mistake, and how many runs the kernel cases took.
fn play(guard: &Wrong, share_sessions: bool) -> (BTreeSet<(String, String)>, usize) {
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
    let findings = outcome
        .findings()
        .map(|(case, it)| (case.name.clone(), mistake(it)));
    (findings.collect(), runs.load(Ordering::Relaxed))
}

fn mistake(it: &Finding) -> String {
    format!(
        "{} {} {:?} {:?}",
        it.clause, it.kind, it.level, it.variables
    )
}

#[test]
fn no_mistake_is_lost_and_no_case_is_charged_with_anothers() {
    let mistakes = |findings: BTreeSet<(String, String)>| -> BTreeSet<String> {
        findings.into_iter().map(|(_, mistake)| mistake).collect()
    };
    for guard in kernel::guards() {
        let [(alone, _), (shared, _)] = [false, true].map(|share| play(&guard, share));
        assert_eq!(shared.difference(&alone).next(), None, "{}", guard.name);
        assert_eq!(mistakes(alone), mistakes(shared), "{}", guard.name);
    }
}

#[test]
fn a_correct_kernel_takes_far_fewer_runs() {
    let correct = crate::kit::hook("reference", "", |_, _, _| None);
    let [(_, alone), (_, shared)] = [false, true].map(|share| play(&correct, share));
    assert!(shared * 2 < alone, "{shared} runs in the place of {alone}");
}
