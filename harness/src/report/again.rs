//! The command that repeats some cases.

use std::collections::HashSet;

use crate::{
    judge::{Case, Outcome},
    scenario::table_of,
    support::text,
};

/// More names than this give way to their tables, and then to their clauses.
const MOST_FILTERS: usize = 6;

pub(super) fn command(outcome: &Outcome, cases: &[&Case]) -> String {
    let names = distinct(cases.iter().flat_map(|case| case.to_select()));
    let has_history = cases.iter().any(|case| case.history.is_some());
    // Further cases would change what comes before a case that needs company.
    let filters = if names.len() <= MOST_FILTERS || cases.iter().any(|it| !it.needs.is_empty()) {
        names
    } else {
        let tables = distinct(names.iter().map(|name| table_of(name).unwrap_or(name)));
        let clauses = distinct(cases.iter().map(|case| &*case.clause.get().id));
        if tables.len() <= MOST_FILTERS.max(clauses.len()) {
            tables
        } else {
            clauses
        }
    };
    let mut command = outcome.command.clone();
    if has_history {
        command += " --jobs 1";
    }
    for filter in filters {
        command += &format!(" --only {}", text::shell_word(&globset::escape(filter)));
    }
    command
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    names.filter(|&name| seen.insert(name)).collect()
}
