//! One page that needs no other file. The template escapes every value.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{CAN_HAPPEN, COMMON_LOG, Detail, digest::Digest, untested};
use crate::judge::{Case, CaseStatus, Outcome};
use crate::support::text::{line, word};

pub fn render(outcome: &Outcome) -> String {
    let subject = outcome
        .hosts
        .first()
        .map(|host| line(&host.subject))
        .unwrap_or_default();
    let digests = Digest::all(outcome);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                title { "dsh-conform: " (subject) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (subject) }
                (list(CAN_HAPPEN, super::can_happen(outcome)))
                p.summary.(word(&outcome.verdict)) { (outcome.summary) }
                ul {
                    @for host in &outcome.hosts {
                        li { (line(&host.host)) "; containment: " (host.containment) }
                        @for note in &host.notes { li { (line(note)) } }
                    }
                }
                (list("In doubt", outcome.doubts.clone()))
                (list("Also failing the check", super::remarks(outcome)))
                @for digest in &digests {
                    (causes(digest))
                    (list(COMMON_LOG, digest.common_log.clone()))
                }
                (cases(outcome, &digests))
                (clauses(outcome))
                @for (title, lines) in untested::sections(outcome) { (list(title, lines)) }
                @for host in &outcome.hosts {
                    (list(&format!("Exposure on {}", host.host), super::exposure_lines(host)))
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

fn list(title: &str, lines: Vec<String>) -> Markup {
    html! {
        @if !lines.is_empty() {
            h2 { (line(title)) }
            ul { @for item in lines { li { (line(&item)) } } }
        }
    }
}

fn badge(status: &str) -> Markup {
    html! { span.badge.(status) { (status) } }
}

fn clauses(outcome: &Outcome) -> Markup {
    html! {
        h2 { "Clauses" }
        table {
            tr { th { "Clause" } @for host in &outcome.hosts { th { (line(&host.host)) } } th { "Rule" } }
            @for clause in &outcome.clauses {
                tr {
                    td { a href="#filters" data-clause=(clause.id) { code { (clause.id) } } }
                    @for status in &clause.by_host { td { (badge(&word(status))) } }
                    td { (clause.rule) }
                }
            }
        }
    }
}

fn causes(digest: &Digest<'_>) -> Markup {
    let blocks = digest.blocks();
    html! {
        @if !blocks.is_empty() { h2 { "What to fix on " (line(&digest.host.host)) } }
        @for block in &blocks { (detail(block, 0)) }
    }
}

/// Its fields from this one on.
fn detail(detail: &Detail, first: usize) -> Markup {
    html! {
        h3 { (detail.label) " " (detail.title) }
        dl { @for (key, value) in &detail.fields[first..] { dt { (key) } dd { (value) } } }
    }
}

/// The tree and the trace are shown already, so the fields about them are left out.
fn detail_of_case(block: &Detail) -> Markup {
    let is_first = |(key, _): &(&str, String)| ["call", "step", "cause"].contains(key);
    detail(block, block.fields.iter().position(is_first).unwrap_or(0))
}

fn cases(outcome: &Outcome, digests: &[Digest<'_>]) -> Markup {
    let mut cases: Vec<_> = digests
        .iter()
        .flat_map(|digest| digest.host.cases.iter().map(move |case| (digest, case)))
        .collect();
    cases.sort_by_key(|(_, case)| match case.status {
        CaseStatus::Fail => 0,
        CaseStatus::Error => 1,
        CaseStatus::Warn => 2,
        CaseStatus::Pass | CaseStatus::Open | CaseStatus::Untested => 3,
    });
    html! {
        h2 { "Cases" }
        form #filters {
            input #search type="search" placeholder="Case, clause or host" aria-label="Filter the cases";
            @for status in CaseStatus::ALL {
                label {
                    input type="checkbox" value=(word(&status)) checked[status.went_wrong()];
                    (word(&status)) " (" (outcome.count(status)) ")"
                }
            }
            output #shown {}
        }
        div #cases {
            @for (digest, case) in cases { (one_case(digest, case)) }
        }
    }
}

fn one_case(digest: &Digest<'_>, case: &Case) -> Markup {
    let host = &digest.host.host;
    let checked: Vec<_> = case.checked.iter().map(ToString::to_string).collect();
    let words = line(&format!(
        "{} {} {} {host}",
        case.name,
        case.clause,
        checked.join(" ")
    ));
    html! {
        details data-status=(word(&case.status)) data-words=(words.to_lowercase()) {
            summary { (badge(&word(&case.status))) " " code { (case.clause) } " " (line(&case.name)) small { (line(host)) } }
            p { (line(&case.why)) }
            @if let (CaseStatus::Untested, Some(reason)) = (case.status, &case.reason) { p { "Untested: " (line(reason)) } }
            div.columns {
                @if !case.given.is_empty() {
                    section { h3 { "Tree" } pre { @for given in &case.given { (line(given)) "\n" } } }
                }
                section { h3 { "Trace" } ol { @for it in &case.trace { li { code { (line(&it.step)) } " → " (it.outcome) } } } }
            }
            @for block in digest.details(case) { (detail_of_case(&block)) }
        }
    }
}
