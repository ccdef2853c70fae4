//! Files that release 3c7823d read or wrote, in `tests/released`. They never change.

use std::fs;

use serde_json::Value;

use crate::support::*;

const SCENARIOS: &str = "harness/tests/released/scenarios.toml";
/// Sentences for people, which may be reworded.
const PROSE: [&str; 4] = ["fix", "rule", "summary", "command"];

/// Fields may be added to a report, but none may go or change.
fn assert_kept(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert!(new.get(key).is_some(), "{place}/{key} is gone");
                if !PROSE.contains(&key.as_str()) {
                    assert_kept(value, &new[key], &format!("{place}/{key}"));
                }
            }
        }
        Value::Array(list) => {
            assert_eq!(list.len(), items(new).count(), "{place}");
            for (index, item) in list.iter().enumerate() {
                assert_kept(item, &new[index], &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn the_same_scenarios_exchange_and_baseline_give_the_same_report() {
    let adapter = "python3 harness/tests/released/replay.py";
    let baseline = "harness/tests/released/baseline.toml";
    let new = check(
        0,
        &[
            "--adapter",
            adapter,
            "--jobs",
            "1",
            "--scenarios",
            SCENARIOS,
            "--baseline",
            baseline,
        ],
    );
    let old = fs::read_to_string(root().join("harness/tests/released/report.json")).unwrap();
    assert_kept(&serde_json::from_str(&old).unwrap(), &new, "");
}

#[test]
fn the_description_still_works_its_plugin() {
    let plugin = reference_plugin();
    let description = "harness/tests/released/description.toml";
    let report = check(
        0,
        &[
            plugin.path(),
            "--config",
            description,
            "--scenarios",
            SCENARIOS,
            "--policy",
            "rp",
            "--strict",
        ],
    );
    assert!(cases(&report).any(|case| case["name"] == "every-verb" && case["status"] == "pass"));
}
