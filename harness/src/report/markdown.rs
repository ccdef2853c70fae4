//! A comment for a pull request. Other people's text stands only in code, where nothing is markup.

use std::fmt::{self, Write};

use super::{Report, Status, text::untested};
use crate::text::{line, word};

pub fn render(report: &Report) -> Result<String, fmt::Error> {
    let mut out = format!("## dsh-conform\n\n**{}**\n\n", report.summary);
    for host in &report.hosts {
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
    let shown: Vec<_> = report
        .clauses
        .iter()
        .filter(|it| it.status != Status::Pass && !it.is_unselected())
        .collect();
    if !shown.is_empty() {
        let hosts: String = report
            .hosts
            .iter()
            .map(|host| format!(" {} |", span(&host.host).replace('|', "\\|")))
            .collect();
        writeln!(
            out,
            "\n| Clause |{hosts}\n|---|{}",
            "---|".repeat(report.hosts.len())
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
    for host in &report.hosts {
        for detail in report.digest(host) {
            writeln!(
                out,
                "\n### {} {} on {}\n\n{}",
                detail.label,
                span(&detail.title),
                span(&host.host),
                block(&detail.body())
            )?;
        }
        let exposure = host
            .exposure
            .iter()
            .flat_map(|exposure| exposure.lines())
            .collect();
        section(
            &mut out,
            &format!("Exposure on {}", span(&host.host)),
            exposure,
        )?;
    }
    section(&mut out, "Untested", untested(report))?;
    section(&mut out, "In doubt", report.doubts.clone())?;
    section(&mut out, "Also failing the check", report.remarks())?;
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
