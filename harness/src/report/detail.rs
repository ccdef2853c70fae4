//! A failure or an error as labelled lines, the same in every format.

use std::cmp::Reverse;

use crate::{
    judge::{Case, CaseStatus, Finding, History, HostOutcome, Outcome},
    policy::{ClauseId, Level},
    support::text,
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
        fields.extend(abridged("logged", case.warnings.clone()));
        fields.extend(
            case.history
                .map(|history| ("history", describe_history(history, case))),
        );
        fields.push(("fix", finding.fix.clone()));
        let label = match finding.level {
            _ if finding.known => "KNOWN",
            Level::Must => "FAIL",
            Level::Should | Level::Open => "WARN",
        };
        Self::new(label, finding.clause, case, fields, again)
    }

    pub fn of_error(case: &Case, again: &str) -> Self {
        let mut fields: Vec<_> = case
            .reason
            .iter()
            .flat_map(|reason| reason.lines())
            .map(|line| ("cause", line.to_owned()))
            .collect();
        fields.extend(abridged("logged", case.warnings.clone()));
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

/// The command that repeats this case.
fn again(outcome: &Outcome, case: &Case) -> String {
    let names = if case.needs.is_empty() {
        std::slice::from_ref(&case.name)
    } else {
        &case.needs
    };
    let filters = names
        .iter()
        .map(|name| format!(" --only {}", text::shell_word(&globset::escape(name))));
    let one_host = if case.history.is_some() {
        " --jobs 1"
    } else {
        ""
    };
    outcome.command.clone() + one_host + &filters.collect::<String>()
}

/// A finding, or else the error of its case.
#[derive(Clone, Copy)]
struct Trouble<'a> {
    case: &'a Case,
    finding: Option<&'a Finding>,
}

impl<'a> Trouble<'a> {
    fn all_in(case: &'a Case) -> impl Iterator<Item = Self> {
        let error = (case.status == CaseStatus::Error).then_some(None);
        case.findings
            .iter()
            .map(Some)
            .chain(error)
            .map(move |finding| Self { case, finding })
    }

    /// What troubles of one kind have in common. The worst kind sorts first.
    fn kind(self) -> (Reverse<Option<Level>>, Option<ClauseId>, String) {
        match self.finding {
            Some(finding) => (
                Reverse(Some(finding.level)),
                Some(finding.clause),
                finding.kind.to_string(),
            ),
            None => {
                let first_line = self
                    .case
                    .reason
                    .as_deref()
                    .and_then(|reason| reason.lines().next());
                (
                    Reverse(None),
                    None,
                    first_line.unwrap_or_default().to_owned(),
                )
            }
        }
    }

    fn detail(self, outcome: &Outcome) -> Detail {
        match self.finding {
            Some(finding) => Detail::of_finding(self.case, finding, &again(outcome, self.case)),
            None => Detail::of_error(self.case, &again(outcome, self.case)),
        }
    }
}

/// Everything that went wrong in one case.
pub(super) fn details(outcome: &Outcome, case: &Case) -> Vec<Detail> {
    Trouble::all_in(case)
        .map(|trouble| trouble.detail(outcome))
        .collect()
}

/// One example of each new kind of trouble on a host, naming the other cases of that kind.
pub(super) fn digest(outcome: &Outcome, host: &HostOutcome) -> Vec<Detail> {
    let mut troubles: Vec<_> = host.cases.iter().flat_map(Trouble::all_in).collect();
    troubles.retain(|trouble| trouble.finding.is_none_or(|finding| !finding.known));
    // The best example is a case that is about the broken clause.
    let is_aside = |trouble: &Trouble<'_>| {
        trouble
            .finding
            .is_some_and(|it| it.clause != trouble.case.clause)
    };
    let length = |trouble: &Trouble<'_>| {
        trouble
            .case
            .history
            .map(|history| (history, trouble.case.needs.len()))
    };
    troubles.sort_by_cached_key(|trouble| (trouble.kind(), length(trouble), is_aside(trouble)));
    let describe = |group: &[Trouble<'_>]| {
        let mut detail = group[0].detail(outcome);
        detail
            .fields
            .extend(other_cases(group).map(|names| ("also", text::line(&names))));
        detail
    };
    troubles
        .chunk_by(|left, right| left.kind() == right.kind())
        .map(describe)
        .collect()
}

fn other_cases(group: &[Trouble<'_>]) -> Option<String> {
    let mut names: Vec<_> = group
        .iter()
        .map(|trouble| trouble.case.name.as_str())
        .collect();
    names.dedup();
    match names[1..].split_at(MOST_NAMES.min(names.len() - 1)) {
        ([], _) => None,
        (shown, []) => Some(shown.join(", ")),
        (shown, more) => Some(format!("{} and {} more", shown.join(", "), more.len())),
    }
}
