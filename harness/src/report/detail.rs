//! A failure or an error as labelled lines, the same in every format.

use crate::{
    judge::{Case, Finding, History},
    policy::{ClauseId, Level},
    support::text,
};

const MOST_LINES: usize = 8;

pub struct Detail {
    /// `FAIL`, `WARN`, `LIMIT`, `KNOWN` or `ERROR`.
    pub label: &'static str,
    pub title: String,
    /// Printable: see [`text::line`].
    pub fields: Vec<(&'static str, String)>,
}

impl Detail {
    /// `again` is the command that repeats the case.
    pub fn of_finding(case: &Case, finding: &Finding, again: &str) -> Self {
        Self::with_log(case, finding, &case.warnings, again)
    }

    /// `logged` is the part of the case's log that may have to do with it.
    pub(super) fn with_log(case: &Case, finding: &Finding, logged: &[String], again: &str) -> Self {
        let mut fields = vec![
            ("rule", finding.clause.rule.clone()),
            ("why", case.why.clone()),
        ];
        fields.extend(abridged("given", case.given.clone()));
        fields.extend(abridged(
            "after",
            case.trace[..finding.step]
                .iter()
                .map(|it| it.step.clone())
                .collect(),
        ));
        let traced = &case.trace[finding.step];
        fields.push((
            if traced.step.contains(" {") {
                "call"
            } else {
                "step"
            },
            traced.step.clone(),
        ));
        fields.extend([
            ("expected", finding.expected.clone()),
            ("observed", finding.observed.clone()),
        ]);
        fields.extend(abridged("logged", logged.to_vec()));
        fields.extend(
            case.history
                .map(|history| ("history", describe_history(history, case))),
        );
        let mut advice = finding.fix.lines();
        fields.extend(advice.next().map(|line| ("fix", line.to_owned())));
        fields.extend(advice.map(|code| ("fix", format!("  {code}"))));
        let label = match finding.level {
            _ if finding.known => "KNOWN",
            _ if finding.admitted => "LIMIT",
            Level::Must => "FAIL",
            Level::Should | Level::Open => "WARN",
        };
        Self::new(label, finding.clause, case, fields, again)
    }

    pub(super) fn of_error(case: &Case, logged: &[String], again: &str) -> Self {
        let mut fields: Vec<_> = case
            .reason
            .iter()
            .flat_map(|reason| reason.lines())
            .map(|line| ("cause", line.to_owned()))
            .collect();
        fields.extend(abridged("logged", logged.to_vec()));
        Self::new("ERROR", case.clause, case, fields, again)
    }

    fn new(
        label: &'static str,
        clause: ClauseId,
        case: &Case,
        mut fields: Vec<(&'static str, String)>,
        again: &str,
    ) -> Self {
        fields.push(("again", again.to_owned()));
        let mut previous = "";
        let fields = fields.into_iter().map(|(key, value)| {
            (
                if std::mem::replace(&mut previous, key) == key {
                    ""
                } else {
                    key
                },
                text::line(&value),
            )
        });
        Self {
            label,
            title: text::line(&format!("{clause}  {}", case.name)),
            fields: fields.collect(),
        }
    }

    pub(super) fn add(&mut self, key: &'static str, value: &str) {
        self.fields.push((key, text::line(value)));
    }

    pub fn body(&self) -> String {
        self.fields
            .iter()
            .map(|(key, value)| format!("  {key:<9} {value}\n"))
            .collect()
    }
}

fn describe_history(history: History, case: &Case) -> String {
    let earlier = text::count(case.needs.len().saturating_sub(1), "earlier case");
    match history {
        History::AfterOthers => {
            format!("it passes alone, and fails after {earlier} in the same host")
        }
        History::Untraced => {
            format!("it may need the {earlier} in the same host; they were not replayed")
        }
        History::SeenOnce => {
            format!("it was seen once, after {earlier}, and did not show again; it may be a race")
        }
    }
}

fn abridged(
    key: &'static str,
    mut lines: Vec<String>,
) -> impl Iterator<Item = (&'static str, String)> {
    if lines.len() > MOST_LINES {
        let left_out = lines
            .splice(
                MOST_LINES / 2..lines.len() - MOST_LINES / 2 + 1,
                ["…".into()],
            )
            .count();
        lines[MOST_LINES / 2] = format!("… {left_out} more");
    }
    lines.into_iter().map(move |line| (key, line))
}
