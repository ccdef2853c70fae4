//! The report for a terminal. Whoever prints it strips the colours where they are unwanted.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};

use super::{Detail, Report, Status, Verdict};
use crate::text::{count, line, word};

fn paint(text: &str, colour: Option<AnsiColor>) -> String {
    let style = Style::new().bold().fg_color(colour.map(Into::into));
    format!("{style}{text}{style:#}")
}

impl Detail {
    pub fn to_text(&self, host: &str) -> String {
        let colour = if self.label == "WARN" {
            AnsiColor::Yellow
        } else {
            AnsiColor::Red
        };
        format!(
            "{} {:<60}  {}\n{}",
            paint(self.label, Some(colour)),
            self.title,
            line(host),
            self.body()
        )
    }
}

pub fn render(report: &Report) -> Result<String, fmt::Error> {
    let mut out = String::new();
    for host in &report.hosts {
        writeln!(
            out,
            "{}",
            paint(&line(&format!("{} on {}", host.subject, host.host)), None)
        )?;
        writeln!(out, "containment: {}", host.containment)?;
        for note in &host.notes {
            writeln!(out, "note: {}", line(note))?;
        }
        for detail in report.digest(host) {
            write!(out, "\n{}", detail.to_text(&host.host))?;
        }
        let exposure = host.exposure.iter().flat_map(|exposure| exposure.lines());
        section(
            &mut out,
            "Exposure: open under the policy itself, and no failure of the plugin",
            exposure,
        )?;
        writeln!(out)?;
    }
    table(&mut out, report)?;
    section(&mut out, "Untested", untested(report))?;
    section(&mut out, "In doubt", report.doubts.clone())?;
    section(&mut out, "Also failing the check", report.remarks())?;
    let colour = match report.verdict {
        Verdict::Pass => None,
        Verdict::Fail | Verdict::Error => Some(AnsiColor::Red),
    };
    Ok(format!(
        "{}\n\n{}\n",
        out.trim_end().replace("\n\n\n", "\n\n"),
        paint(&report.summary, colour)
    ))
}

fn section(out: &mut String, title: &str, lines: impl IntoIterator<Item = String>) -> fmt::Result {
    let body: String = lines
        .into_iter()
        .map(|it| format!("  {}\n", line(&it)))
        .collect();
    if body.is_empty() {
        Ok(())
    } else {
        write!(out, "\n{}\n{body}", paint(title, None))
    }
}

/// With one host only the broken clauses get a row; with several, every clause that was run.
fn table(out: &mut String, report: &Report) -> fmt::Result {
    let compares = report.hosts.len() > 1;
    let names: Vec<_> = report.hosts.iter().map(|host| line(&host.host)).collect();
    if compares {
        writeln!(out, "{:<20}{}", "", names.join("  "))?;
    }
    for clause in report.clauses.iter().filter(|it| {
        if compares {
            !it.is_unselected()
        } else {
            it.status >= Status::Warn
        }
    }) {
        let cells = clause.by_host.iter().zip(&names).map(|(status, name)| {
            let colour = match status {
                Status::Pass => Some(AnsiColor::Green),
                Status::Untested => None,
                Status::Warn => Some(AnsiColor::Yellow),
                Status::Fail => Some(AnsiColor::Red),
            };
            paint(&word(status), colour)
                + &" ".repeat((name.chars().count() + 2).saturating_sub(word(status).len()))
        });
        writeln!(
            out,
            "{:<20}{}",
            clause.id,
            cells.collect::<String>().trim_end()
        )?;
    }
    Ok(())
}

/// Clauses that lack the same thing share a line.
pub(super) fn untested(report: &Report) -> Vec<String> {
    let mut lines: Vec<(&str, usize, Vec<&str>)> = Vec::new();
    for clause in report
        .clauses
        .iter()
        .filter(|clause| !clause.is_unselected())
    {
        for gap in &clause.untested {
            let index = lines
                .iter()
                .position(|(reason, ..)| *reason == gap.reason)
                .unwrap_or(lines.len());
            if index == lines.len() {
                lines.push((&gap.reason, 0, Vec::new()));
            }
            lines[index].1 += gap.cases;
            lines[index].2.push(&clause.id);
        }
    }
    let describe = |(reason, cases, clauses): (&str, usize, Vec<&str>)| match cases {
        0 => format!("{}: {reason}", clauses.join(", ")),
        _ => format!(
            "{} of {}: {reason}",
            count(cases, "case"),
            clauses.join(", ")
        ),
    };
    let unselected = report
        .clauses
        .iter()
        .filter(|clause| clause.is_unselected())
        .count();
    let unselected = (unselected > 0).then(|| {
        format!(
            "{} with no case among those selected",
            count(unselected, "clause")
        )
    });
    lines.into_iter().map(describe).chain(unselected).collect()
}
