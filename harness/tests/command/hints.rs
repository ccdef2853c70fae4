//! The code in the hints, pasted into plugins as it is and run in the real host.

use dsh_conform::policy::Policy;
use serde_json::Value;

use crate::support::*;

const GUARD: &str = include_str!("../plugins/hinted-guard.js");
const KERNEL: &str = include_str!("../plugins/hinted-kernel.js");

fn code_of(fix: &str) -> Option<&str> {
    fix.split_once('\n').map(|(_, code)| code)
}

/// Replaces each `// HINT CLAUSE [WORD]` with the code of that hint.
fn paste(template: &str) -> String {
    let fill = |line: &str| {
        let Some(name) = line.trim().strip_prefix("// HINT ") else {
            return format!("{line}\n");
        };
        let (id, word) = name.split_once(' ').unwrap_or((name, ""));
        let (_, clause) = Policy::find(Policy::shipped(), id).unwrap();
        let fix = match word {
            "" => &clause.fix,
            _ => &clause.fix_when[word],
        };
        format!("{}\n", code_of(fix).unwrap())
    };
    template.lines().map(fill).collect()
}

fn plugin(example: &str, template: &str) -> Folder {
    let plugin = Folder::copy_of(example);
    plugin.write("index.js", paste(template));
    plugin
}

#[track_caller]
fn assert_clean(report: &Value, clauses: &str) {
    assert_eq!(report["mistakes"], serde_json::json!([]));
    assert!(clauses_that(report, "pass").is_superset(&set(clauses)));
}

#[test]
fn the_code_of_every_hint_is_in_a_plugin() {
    let pasted = paste(GUARD) + &paste(KERNEL);
    for clause in Policy::shipped().iter().flat_map(|policy| policy.clauses()) {
        for fix in clause.fix_when.values().chain([&clause.fix]) {
            assert!(pasted.contains(code_of(fix).unwrap_or_default()), "{fix}");
        }
    }
}

#[test]
fn a_guard_made_of_hints_passes() {
    let report = check(0, &[plugin("examples/textual-guard", GUARD).path()]);
    assert_clean(
        &report,
        "rp.write rp.escalation rp.workspace rp.secret rp.read rp.cancel rp.sandbox rp.chip \
         rp.restore rp.child.outlives",
    );
}

#[test]
fn a_kernel_made_of_hints_passes_with_either_way_to_start_it() {
    let plugin = plugin("examples/rlm-correct", KERNEL);
    let clauses = "rlm.posix rlm.locale rlm.python rlm.never rlm.only";
    assert_clean(
        &check(0, &[plugin.path()]),
        &format!("{clauses} rlm.custom rlm.resolve"),
    );
    plugin.edit("index.js", "starters.node(", "starters.host(");
    assert_clean(&check(0, &[plugin.path()]), clauses);
}

#[test]
fn a_guard_that_follows_links_is_told_only_of_the_dots() {
    let plugin = plugin("examples/textual-guard", GUARD);
    let folded = "targets = [realPaths(directory, path)[0]]";
    plugin.edit("index.js", "targets = realPaths(directory, path)", folded);
    let args = [plugin.path(), "--only", "*dots*"];
    let report = check(1, &args);
    assert_eq!(items(&report["mistakes"]).count(), 1);
    for finding in findings_of(&report) {
        assert!(finding["fix"].as_str().unwrap().contains("const readings"));
    }

    let both = "targets = readings.map(reading => realPaths('/', reading)[1])";
    plugin.edit("index.js", folded, both);
    assert_clean(
        &check(0, &[&args[..], &["--only", "link-out/file"]].concat()),
        "rp.workspace",
    );
}
