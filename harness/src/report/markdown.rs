//! A comment for a pull request. Other people's text stands only in code, where nothing is markup.

use std::fmt::{self, Write};

use super::{CAN_HAPPEN, COMMON_LOG, digest::Digest, untested};
use crate::judge::{Outcome, Status};
use crate::support::text::{line, word};

pub fn render(outcome: &Outcome) -> Result<String, fmt::Error> {
    let mut out = "## dsh-conform\n".to_owned();
    section(&mut out, CAN_HAPPEN, super::can_happen(outcome))?;
    writeln!(out, "\n**{}**\n", outcome.summary)?;
    for host in &outcome.hosts {
        writeln!(
            out,
            "- {} on {}; containment: {}",
            span(&host.subject),
            span(&host.host),
            host.containment
        )?;
        for note in &host.notes {
            writeln!(out, "  - {}", span(note))?;
        }
    }
    let shown: Vec<_> = outcome
        .clauses
        .iter()
        .filter(|it| it.status != Status::Pass && !it.is_unselected())
        .collect();
    if !shown.is_empty() {
        let hosts: String = outcome
            .hosts
            .iter()
            .map(|host| format!(" {} |", span(&host.host).replace('|', "\\|")))
            .collect();
        writeln!(
            out,
            "\n| Clause |{hosts}\n|---|{}",
            "---|".repeat(outcome.hosts.len())
        )?;
        for clause in shown {
            writeln!(
                out,
                "| `{}` |{}",
                clause.id,
                clause
                    .by_host
                    .iter()
                    .map(|it| format!(" {} |", word(it)))
                    .collect::<String>()
            )?;
        }
    }
    for digest in Digest::all(outcome) {
        let host = digest.host;
        for detail in digest.blocks() {
            writeln!(
                out,
                "\n### {} {} on {}\n\n{}",
                detail.label,
                span(&detail.title),
                span(&host.host),
                block(&detail.body())
            )?;
        }
        section(&mut out, COMMON_LOG, digest.common_log)?;
        let exposure = super::exposure_lines(host);
        section(
            &mut out,
            &format!("Exposure on {}", span(&host.host)),
            exposure,
        )?;
    }
    for (title, lines) in untested::sections(outcome) {
        section(&mut out, title, lines)?;
    }
    section(&mut out, "In doubt", outcome.doubts.clone())?;
    section(&mut out, "Also failing the check", super::remarks(outcome))?;
    Ok(out)
}

fn section(out: &mut String, title: &str, lines: Vec<String>) -> fmt::Result {
    let body: String = lines.iter().map(|it| line(it) + "\n").collect();
    if body.is_empty() {
        Ok(())
    } else {
        writeln!(out, "\n### {title}\n\n{}", block(&body))
    }
}

/// A run of backticks that is longer than any in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|it| it != '`')
            .map(|run| run.len() + 1)
            .max()
            .unwrap_or(0)
            .max(least),
    )
}

fn span(text: &str) -> String {
    format!("{0} {1} {0}", fence(text, 1), line(text))
}

fn block(text: &str) -> String {
    format!("{0}text\n{text}{0}", fence(text, 3))
}
