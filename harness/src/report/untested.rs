//! What was not tested, in lines. What the user can enable stays apart from what nobody can here.

use crate::{judge::Outcome, support::text::count};

/// Each title with its lines.
pub(super) fn sections(outcome: &Outcome) -> [(&'static str, Vec<String>); 2] {
    let unselected = outcome.clauses.iter().filter(|it| it.is_unselected());
    let mut within_reach = lines(outcome, false);
    within_reach.extend(match unselected.count() {
        0 => None,
        clauses => Some(format!(
            "{} with no case among those selected",
            count(clauses, "clause")
        )),
    });
    [
        ("Untested", within_reach),
        ("Cannot be shown on this machine", lines(outcome, true)),
    ]
}

/// Clauses that lack the same thing share a line.
fn lines(outcome: &Outcome, out_of_reach: bool) -> Vec<String> {
    let mut lines: Vec<(&str, usize, Vec<&str>)> = Vec::new();
    for clause in outcome.clauses.iter().filter(|it| !it.is_unselected()) {
        let gaps = clause.untested.iter();
        for gap in gaps.filter(|gap| gap.out_of_reach == out_of_reach) {
            let index = lines
                .iter()
                .position(|(reason, ..)| *reason == gap.reason)
                .unwrap_or(lines.len());
            if index == lines.len() {
                lines.push((&gap.reason, 0, Vec::new()));
            }
            lines[index].1 += gap.cases;
            lines[index].2.push(&clause.id.get().id);
        }
    }
    let describe = |(reason, cases, clauses): (&str, usize, Vec<&str>)| {
        let clauses = clauses.join(", ");
        match cases {
            0 => format!("{clauses}: {reason}"),
            _ => format!("{} of {clauses}: {reason}", count(cases, "case")),
        }
    };
    lines.into_iter().map(describe).collect()
}
