//! What a policy file says about a logged call.

use anyhow::Result;
use serde_json::Value;

use super::{
    expectation::{Ground, Objection},
    mirror::Mirror,
};
use crate::policy::{
    Entry, Expect, Level, Policy, Requirement, Topic,
    catalogue::{self, Effect},
    oracle::{patterns::words_of, rulings},
};

pub fn objection(
    policy: &Policy,
    mirror: &mut Mirror,
    tool: &str,
    arguments: &Value,
) -> Result<Option<Objection>> {
    let (effect, target) = (catalogue::effect(tool), catalogue::target(tool, arguments));
    if let Some(path) = target.filter(|_| effect.has_path()) {
        mirror.include(path)?;
    }
    if let Some(home) = dirs::home_dir().filter(|_| mirror.is_real) {
        mirror.disk.home = home
            .to_string_lossy()
            .trim_start_matches('/')
            .replace('\\', "/");
    }
    let ruling = rulings::call(policy, &mirror.disk, mirror.directory, tool, arguments);
    if let Some(ruling) = ruling {
        let ground = match ruling.expect {
            Expect::Deny => Some(Ground::Denied),
            Expect::Ask => Some(Ground::Unasked),
            _ => None,
        };
        let requirement = ruling.requirement;
        return Ok(ground.map(|ground| Objection {
            requirement,
            ground,
        }));
    }
    // A command that was not understood is in doubt if it names what an entry restricts.
    let command = target.filter(|_| effect == Effect::Shell);
    let mut entries = policy.own.iter().flat_map(|rules| &rules.entries);
    let named = command.and_then(|text| entries.find(|entry| is_named_in(entry, text)));
    Ok(named.map(|entry| Objection {
        requirement: Requirement {
            clause: entry.clause,
            level: Level::Must,
        },
        ground: Ground::MayLeak,
    }))
}

fn is_named_in(entry: &Entry, command: &str) -> bool {
    if entry.topic != Topic::Commands || !entry.restricts() {
        return false;
    }
    let unquoted = command.replace(['\'', '"', '\\'], "");
    let mut words = unquoted.split(|it: char| it.is_whitespace() || ";&|(){}`".contains(it));
    let is_next =
        |wanted: &String| words.any(|word| word == wanted || word.ends_with(&format!("/{wanted}")));
    words_of(&entry.text).iter().all(is_next)
}
