//! A failure or an error as labelled lines, the same in every format.

use super::{Case, CaseStatus, HostReport, Report};
use crate::{
    clauses::{self, Level},
    judge::Finding,
    text,
};

const MOST_LINES: usize = 8;
const MOST_NAMES: usize = 4;

pub struct Detail {
    /// `FAIL`, `WARN`, `KNOWN` or `ERROR`.
    pub label: &'static str,
    pub title: String,
    /// Printable: see [`text::line`].
    pub fields: Vec<(&'static str, String)>,
}

impl Detail {
    /// `again` is the command that repeats the case.
    pub fn of_finding(case: &Case, finding: &Finding, again: &str) -> Self {
        let mut fields = vec![
            (
                "rule",
                clauses::find(&finding.clause)
                    .map_or("", |it| &it.rule)
                    .to_owned(),
            ),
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
        fields.extend(abridged("logged", case.warnings.clone()));
        fields.push(("fix", finding.fix.clone()));
        let label = match finding.level {
            _ if finding.known => "KNOWN",
            Level::Must => "FAIL",
            Level::Should | Level::Open => "WARN",
        };
        Self::new(label, &finding.clause, case, fields, again)
    }

    pub fn of_error(case: &Case, again: &str) -> Self {
        let mut fields: Vec<_> = case
            .reason
            .iter()
            .flat_map(|reason| reason.lines())
            .map(|line| ("cause", line.to_owned()))
            .collect();
        fields.extend(abridged("logged", case.warnings.clone()));
        Self::new("ERROR", &case.clause, case, fields, again)
    }

    fn new(
        label: &'static str,
        clause: &str,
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

    pub fn body(&self) -> String {
        self.fields
            .iter()
            .map(|(key, value)| format!("  {key:<9} {value}\n"))
            .collect()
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

impl Report {
    fn again(&self, case: &Case) -> String {
        let names = if case.needs.is_empty() {
            std::slice::from_ref(&case.name)
        } else {
            &case.needs
        };
        let filters = names
            .iter()
            .map(|name| format!(" --only {}", text::shell_word(&globset::escape(name))));
        self.command.clone() + &filters.collect::<String>()
    }

    /// Everything that went wrong in one case.
    pub(super) fn details(&self, case: &Case) -> Vec<Detail> {
        let findings = case
            .findings
            .iter()
            .map(|finding| Detail::of_finding(case, finding, &self.again(case)));
        findings
            .chain(
                (case.status == CaseStatus::Error)
                    .then(|| Detail::of_error(case, &self.again(case))),
            )
            .collect()
    }

    /// One example of each new kind of trouble on a host, naming the other cases of that kind.
    pub(super) fn digest(&self, host: &HostReport) -> Vec<Detail> {
        let findings = host
            .findings()
            .filter(|(_, finding)| !finding.known)
            .map(|(case, finding)| (case, Some(finding)));
        let errors = host
            .cases
            .iter()
            .filter(|case| case.status == CaseStatus::Error)
            .map(|case| (case, None));
        let mut all: Vec<(&Case, Option<&Finding>)> = findings.chain(errors).collect();
        let kind = |(case, finding): &(&Case, Option<&Finding>)| match finding {
            Some(it) => (Some(it.level), it.clause.clone(), it.kind.clone()),
            None => (
                None,
                String::new(),
                case.reason
                    .as_deref()
                    .and_then(|it| it.lines().next())
                    .unwrap_or_default()
                    .to_owned(),
            ),
        };
        // The best example is a case that is about the broken clause.
        all.sort_by_cached_key(|it| {
            (
                std::cmp::Reverse(kind(it).0),
                kind(it),
                it.0.clause != kind(it).1,
            )
        });
        let describe = |group: &[(&Case, Option<&Finding>)]| {
            let (case, finding) = group[0];
            let mut detail = finding.map_or_else(
                || Detail::of_error(case, &self.again(case)),
                |it| Detail::of_finding(case, it, &self.again(case)),
            );
            let mut others: Vec<_> = group
                .iter()
                .map(|(other, _)| other.name.as_str())
                .filter(|name| *name != case.name)
                .collect();
            others.dedup();
            let more = Some(others.len().saturating_sub(MOST_NAMES))
                .filter(|&more| more > 0)
                .map(|more| format!(" and {more} more"));
            others.truncate(MOST_NAMES);
            detail.fields.extend((!others.is_empty()).then(|| {
                (
                    "also",
                    text::line(&(others.join(", ") + &more.unwrap_or_default())),
                )
            }));
            detail
        };
        all.chunk_by(|left, right| kind(left) == kind(right))
            .map(describe)
            .collect()
    }
}
