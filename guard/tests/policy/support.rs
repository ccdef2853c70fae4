use dsh_guard::{
    FileSystem, MemoryTree, Platform,
    policy::{CompiledPolicy, PolicyGuard},
};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

pub fn compile(policy: &str) -> CompiledPolicy {
    let file = toml::from_str(policy).expect("the policy is valid");
    CompiledPolicy::new(&file).expect("the policy compiles")
}

/// A guard for `/w`. An entry is a file, or `link -> target`.
pub fn guard(policy: &str, entries: &[&str]) -> PolicyGuard<MemoryTree> {
    guard_on(Platform::Posix, "/w", policy, entries)
}

pub fn guard_on(
    platform: Platform,
    workspace: &str,
    policy: &str,
    entries: &[&str],
) -> PolicyGuard<MemoryTree> {
    let mut tree = MemoryTree::new(platform);
    if platform == Platform::Posix {
        tree.set_home("/home/me");
    }
    for entry in entries {
        let added = match entry.split_once(" -> ") {
            Some((link, target)) => tree.add_link(link, target),
            None => tree.add_file(entry),
        };
        added.expect("the path is absolute");
    }
    PolicyGuard::new(tree, workspace, &compile(policy)).expect("the workspace resolves")
}

/// Checks the clause that decides each value of the tool's main argument.
#[track_caller]
pub fn assert_clause(
    guard: &PolicyGuard<impl FileSystem>,
    tool: &str,
    clause: &str,
    values: &[&str],
) {
    let argument = match tool {
        "bash" | "pwsh" => "command",
        "web_fetch" => "url",
        "grep" | "glob" | "str_replace_editor" => "path",
        _ => "file_path",
    };
    let decided = values
        .iter()
        .map(|value| (value, guard.decide(tool, &json!({argument: value})).clause));
    let wrong: Vec<_> = decided.filter(|(_, found)| *found != clause).collect();
    assert!(wrong.is_empty(), "{tool}: expected {clause}, but {wrong:?}");
}

pub fn seeded(cases: u32) -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(cases)
    }
}
