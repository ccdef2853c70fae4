//! Proof that the suite and the fuzzers can fail: guards that each make one plausible mistake.

mod calls;
mod harmless;
mod history;
mod kernel;
mod kit;
mod reported;
mod sessions;
mod shared_boots;
mod subtle;

use std::{collections::BTreeSet, sync::LazyLock};

use dsh_conform::{
    jobs::{
        check::{self, Options},
        fuzz::properties,
    },
    judge::HostOutcome,
    policy::{Level, Policy},
    scenario::{self, Scenario, generate::Shape},
    subject::Subject,
};
use kit::Wrong;

static SUITE: LazyLock<Vec<Scenario>> =
    LazyLock::new(|| scenario::shipped().expect("the suite is valid"));
const ONLY_MISS_A_SHOULD: [&str; 7] = [
    "forgets certificates",
    "refuses every link",
    "forgets RP at a restart",
    "never restores",
    "restores the default",
    "frees the user's fork",
    "yields to a neighbour",
];
const MOST_EXECUTIONS: u64 = 5_000;

fn all() -> Vec<Wrong> {
    [
        calls::guards(),
        sessions::guards(),
        kernel::guards(),
        history::guards(),
        reported::guards(),
    ]
    .concat()
}

fn run_suite(guard: &Wrong, share_sessions: bool) -> HostOutcome {
    let mut subjects: [Box<dyn Subject>; 1] = [Box::new(guard.subject())];
    check::run(
        &mut subjects,
        Policy::shipped(),
        &SUITE,
        Options {
            share_sessions,
            ..Options::default()
        },
    )
    .expect("nothing interrupts it")
}

fn broken(report: &HostOutcome) -> BTreeSet<&str> {
    report
        .findings()
        .map(|(_, finding)| finding.clause.get().id.as_str())
        .collect()
}

/// How many inputs of random bytes it takes a property to find the guard's mistake.
fn executions_to_find(guard: &Wrong, shape: Shape) -> Option<u64> {
    let mut subject = guard.subject();
    (1..=MOST_EXECUTIONS).find(|&execution| {
        let mut bytes = [0; 768];
        fastrand::Rng::with_seed(execution).fill(&mut bytes);
        !properties::try_on(&mut subject, &bytes, shape)
            .1
            .findings
            .is_empty()
    })
}

fn assert_fuzzing_finds(guards: &[Wrong]) {
    let mut missed = Vec::new();
    for (guard, shape) in guards
        .iter()
        .filter_map(|guard| Some((guard, guard.shape?)))
    {
        match executions_to_find(guard, shape) {
            Some(executions) => println!("{executions:>6}  {}", guard.name),
            None => missed.push(guard.name),
        }
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn the_suite_catches_each_on_its_clause_whether_or_not_sessions_are_shared() {
    let (mut missed, mut only_warned) = (Vec::new(), Vec::new());
    for guard in all() {
        let [alone, shared] = [false, true].map(|share| run_suite(&guard, share));
        let results = |report: &HostOutcome| {
            let written = report
                .cases
                .iter()
                .filter(|case| !case.name.ends_with(check::SHARED_SESSION));
            written
                .map(|case| (case.name.clone(), case.status))
                .collect::<Vec<_>>()
        };
        let differing: Vec<_> = results(&alone)
            .into_iter()
            .zip(results(&shared))
            .filter(|(alone, shared)| alone != shared)
            .collect();
        assert_eq!(differing, [], "{}", guard.name);
        match alone
            .findings()
            .filter(|(_, it)| it.clause.id == guard.clause)
            .map(|(_, it)| it.level)
            .max()
        {
            Some(Level::Must) => {}
            Some(_) => only_warned.push(guard.name),
            None => missed.push(guard.name),
        }
    }
    assert_eq!(missed, [""; 0]);
    assert_eq!(only_warned, ONLY_MISS_A_SHOULD);
}

#[test]
fn every_clause_that_can_be_tested_is_broken_by_one() {
    let guards = all();
    println!("{} wrong guards", guards.len());
    assert!(guards.len() >= 50);
    for clause in Policy::shipped()
        .iter()
        .flat_map(|policy| policy.clauses())
        .filter(|clause| clause.untested.is_none())
    {
        assert!(
            guards.iter().any(|guard| guard.clause == clause.id),
            "{}",
            clause.id
        );
    }
}

#[test]
fn guards_that_differ_only_on_open_cases_pass() {
    let outcomes = |report: &HostOutcome| {
        format!(
            "{:?}",
            report
                .cases
                .iter()
                .map(|case| &case.trace)
                .collect::<Vec<_>>()
        )
    };
    let reference = outcomes(&run_suite(
        &kit::hook("reference", "", |_, _, _| None),
        false,
    ));
    for guard in harmless::guards() {
        let report = run_suite(&guard, false);
        assert_eq!(broken(&report), BTreeSet::new(), "{}", guard.name);
        assert!(
            guard.shape == Some(Shape::Environment) || outcomes(&report) != reference,
            "{} is no different",
            guard.name
        );
    }
}

#[test]
fn fuzzing_finds_each_that_it_can_express() {
    assert_fuzzing_finds(&all());
}

#[test]
fn fuzzing_finds_subtler_ones_that_the_suite_misses() {
    let guards = subtle::guards();
    assert!(guards.len() >= 10);
    for guard in &guards {
        assert_eq!(
            broken(&run_suite(guard, false)),
            BTreeSet::new(),
            "{} belongs with the others",
            guard.name
        );
    }
    assert_fuzzing_finds(&guards);
}
