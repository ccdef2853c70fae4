//! One page that needs no other file. The template escapes every value.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{detail::details, text::untested};
use crate::judge::{Case, CaseStatus, Outcome};
use crate::support::text::{line, word};

pub fn render(outcome: &Outcome) -> String {
    let subject = outcome
        .hosts
        .first()
        .map(|host| line(&host.subject))
        .unwrap_or_default();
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
                p.summary.(word(&outcome.verdict)) { (outcome.summary) }
                ul {
                    @for host in &outcome.hosts {
                        li { (line(&host.host)) "; containment: " (host.containment) }
                        @for note in &host.notes { li { (line(note)) } }
                    }
                }
                (list("In doubt", outcome.doubts.clone()))
                (list("Also failing the check", super::remarks(outcome)))
                (cases(outcome))
                (clauses(outcome))
                (list("Untested", untested(outcome)))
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

fn cases(outcome: &Outcome) -> Markup {
    html! {
        h2 { "Cases" }
        form #filters {
            input #search type="search" placeholder="Case, clause or host" aria-label="Filter the cases";
            @for status in CaseStatus::ALL {
                label {
                    input type="checkbox" value=(word(&status)) checked[matches!(status, CaseStatus::Fail | CaseStatus::Warn | CaseStatus::Error)];
                    (word(&status)) " (" (outcome.count(status)) ")"
                }
            }
            output #shown {}
        }
        div #cases {
            @for host in &outcome.hosts {
                @for case in &host.cases { (one_case(outcome, case, &host.host)) }
            }
        }
    }
}

fn one_case(outcome: &Outcome, case: &Case, host: &str) -> Markup {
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
            @for detail in details(outcome, case) {
                h3 { (detail.label) " " (detail.title) }
                dl {
                    @for (key, value) in detail.fields.iter().skip_while(|(key, _)| !["call", "step", "cause"].contains(key)) {
                        dt { (key) }
                        dd { (value) }
                    }
                }
            }
        }
    }
}
