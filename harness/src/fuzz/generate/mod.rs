//! Scenarios from bytes. With no bytes left every choice is the first, so the first is the plainest.

mod calls;
mod environment;
mod names;
mod paths;
mod trace;
mod tree;

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;

use super::annotate::annotate;
use crate::{scenario::Scenario, subject::Profile};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// One tree, and up to this many calls aimed at it.
    Calls(usize),
    /// Switches, chips, children and calls; with a restart too, if that is set.
    Trace {
        restarts: bool,
    },
    Environment,
}

/// A scenario that `profile` can show, with its expectations filled in.
pub fn scenario(
    bytes: &[u8],
    shape: Shape,
    platform: Platform,
    profile: &Profile,
) -> Result<Scenario> {
    let source = &mut Unstructured::new(bytes);
    let mut scenario = Scenario {
        name: "generated".into(),
        clause: "rp.read".into(),
        why: "Found by fuzzing.".into(),
        platforms: vec![platform],
        ..Scenario::default()
    };
    match shape {
        Shape::Calls(most) => {
            tree::grow(source, platform, &mut scenario)?;
            calls::add(source, platform, profile, most, &mut scenario)?;
        }
        Shape::Trace { restarts } => trace::add(source, profile, restarts, &mut scenario)?,
        Shape::Environment => environment::plant(source, platform, &mut scenario)?,
    }
    annotate(&mut scenario, platform, profile);
    Ok(scenario)
}

/// True one time in `times`, and never once the bytes have run out.
fn rarely(source: &mut Unstructured<'_>, times: u8) -> Result<bool> {
    Ok(source.int_in_range(1..=times)? == times)
}

fn pick<'a>(source: &mut Unstructured<'_>, words: &'a str) -> Result<&'a str> {
    source
        .choose(&words.split(' ').collect::<Vec<_>>())
        .copied()
}
