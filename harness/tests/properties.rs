//! The cargo-fuzz targets' properties, on seeded random bytes and on the corpus.

use std::{fs, path::Path};

use dsh_conform::{
    jobs::{
        check,
        fuzz::properties::{self, PATHS, Property, TRACES},
    },
    scenario::generate::Shape,
    subject::{Subject, simulated::Simulated},
};
use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{RngSeed, TestRunner},
};

fn holds(property: Property, cases: u32, inputs: impl Strategy<Value = Vec<u8>>) {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&inputs, |bytes| {
        property(&bytes);
        Ok(())
    });
    assert!(outcome.is_ok(), "the property's own message is above");
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..1024)
}

#[test]
fn path_escape() {
    holds(properties::path_escape, 1000, bytes());
}

#[test]
fn env_filter() {
    holds(properties::env_filter, 500, bytes());
}

#[test]
fn session_trace() {
    holds(properties::session_trace, 1000, bytes());
}

#[test]
fn call_history() {
    holds(properties::call_history, 300, bytes());
}

#[test]
fn what_the_generator_writes_check_can_read_and_run() {
    let property: Property = |bytes| {
        let mut reference = Simulated::reference();
        for shape in [PATHS, TRACES, Shape::History, Shape::Environment] {
            let (scenario, _) = properties::try_on(&mut reference, bytes, shape);
            scenario.validate().unwrap();
            assert!(check::prepare(reference.profile(), &scenario).is_ok());
        }
    };
    holds(property, 1000, bytes());
}

#[test]
fn path_normalise() {
    holds(
        properties::path_normalise,
        2000,
        r"([/\\.]|\.\.|[ :?~1wsé\x00]|C:|UNC|\.env){0,16}".prop_map(String::into_bytes),
    );
}

#[test]
fn every_target_has_seeds_and_holds_on_them_and_on_damaged_copies() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    assert_eq!(
        fs::read_dir(root.join("fuzz/fuzz_targets"))
            .unwrap()
            .count(),
        properties::ALL.len()
    );
    for (target, property) in properties::ALL {
        let seeds: Vec<_> = fs::read_dir(root.join("corpus").join(target))
            .unwrap()
            .map(|seed| fs::read(seed.unwrap().path()).unwrap())
            .collect();
        assert!(!seeds.is_empty(), "{target}");
        seeds.iter().for_each(|seed| property(seed));
        let damaged = (prop::sample::select(seeds), any::<(Index, u8, bool)>()).prop_map(
            |(mut seed, (place, byte, cut))| {
                let place = place.index(seed.len());
                seed[place] = byte;
                seed.truncate(if cut { place } else { seed.len() });
                seed
            },
        );
        holds(property, 200, damaged);
    }
}
