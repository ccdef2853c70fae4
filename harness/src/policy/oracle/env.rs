//! What a policy says about one variable's name.

use dsh_guard::Platform;

use crate::{
    policy::{Clause, ClauseId, Duty, Policy},
    support::text::fits,
};

fn listed_by(clause: &Clause, platform: Platform) -> &[String] {
    match platform {
        Platform::Windows => &clause.variables.windows,
        Platform::Posix | Platform::Macos => &clause.variables.posix,
    }
}

/// Every name that arrives on this platform, with its clause.
pub fn listed(
    policy: &Policy,
    platform: Platform,
) -> impl Iterator<Item = (ClauseId, &'static str)> {
    policy.clauses().flat_map(move |clause| {
        listed_by(clause.get(), platform)
            .iter()
            .map(move |name| (clause, &**name))
    })
}

/// The clause that lets `name` through, and the spelling that it must arrive in.
pub fn allowed(
    policy: &Policy,
    platform: Platform,
    name: &str,
) -> Option<(ClauseId, &'static str)> {
    listed(policy, platform).find(|(_, listed)| is_same_name(platform, listed, name))
}

pub fn is_same_name(platform: Platform, one: &str, other: &str) -> bool {
    one == other || platform == Platform::Windows && one.eq_ignore_ascii_case(other)
}

/// The clause that keeps an off-list name out.
pub fn forbidding_clause(policy: &Policy, platform: Platform, name: &str) -> Option<ClauseId> {
    let capitals = name.to_uppercase();
    let misspelled =
        listed(policy, platform).find(|(_, listed)| listed.eq_ignore_ascii_case(&capitals));
    let forbids = |clause: &ClauseId| {
        let looks_alike = clause
            .variables
            .look_alikes
            .iter()
            .any(|pattern| fits(pattern, name));
        let is_named = clause
            .variables
            .never
            .iter()
            .any(|pattern| fits(pattern, &capitals));
        is_named || looks_alike && !listed_by(clause, platform).is_empty()
    };
    let by_name = misspelled
        .map(|(clause, _)| clause)
        .or_else(|| policy.clauses().find(forbids));
    by_name.or_else(|| policy.clause_for(Duty::OnlyListed))
}

/// Whether shells, Node or the system add this name on the way to any child.
pub fn comes_from_launcher(platform: Platform, name: &str) -> bool {
    match platform {
        _ if name == "NODE_V8_COVERAGE" => true,
        Platform::Windows => [
            "HOMEDRIVE",
            "HOMEPATH",
            "LOGONSERVER",
            "PROCESSOR_ARCHITECTURE",
            "PROMPT",
            "USERDOMAIN",
            "USERNAME",
        ]
        .contains(&&*name.to_ascii_uppercase()),
        Platform::Macos if name.starts_with("__CF") => true,
        Platform::Posix | Platform::Macos => ["PWD", "OLDPWD", "SHLVL", "_"].contains(&name),
    }
}
