//! The report for a terminal. Whoever prints it strips the colours where they are unwanted.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};

use super::{CAN_HAPPEN, COMMON_LOG, Detail, digest::Digest, untested};
use crate::judge::{Outcome, Status, Verdict};
use crate::support::text::{line, word};

fn paint(text: &str, colour: Option<AnsiColor>) -> String {
    let style = Style::new().bold().fg_color(colour.map(Into::into));
    format!("{style}{text}{style:#}")
}

impl Detail {
    pub fn to_text(&self, host: &str) -> String {
        let colour = if matches!(self.label, "WARN" | "LIMIT") {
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

pub fn render(outcome: &Outcome) -> Result<String, fmt::Error> {
    let mut out = String::new();
    section(&mut out, CAN_HAPPEN, super::can_happen(outcome))?;
    for digest in Digest::all(outcome) {
        let host = digest.host;
        writeln!(
            out,
            "\n{}",
            paint(&line(&format!("{} on {}", host.subject, host.host)), None)
        )?;
        writeln!(out, "containment: {}", host.containment)?;
        for note in &host.notes {
            writeln!(out, "note: {}", line(note))?;
        }
        for detail in digest.blocks() {
            write!(out, "\n{}", detail.to_text(&host.host))?;
        }
        section(&mut out, COMMON_LOG, digest.common_log)?;
        let exposure = super::exposure_lines(host);
        section(
            &mut out,
            "Exposure: open under the policy itself, and no failure of the plugin",
            exposure,
        )?;
        writeln!(out)?;
    }
    table(&mut out, outcome)?;
    for (title, lines) in untested::sections(outcome) {
        section(&mut out, title, lines)?;
    }
    section(&mut out, "In doubt", outcome.doubts.clone())?;
    section(&mut out, "Also failing the check", super::remarks(outcome))?;
    let colour = match outcome.verdict {
        Verdict::Pass => None,
        Verdict::Fail | Verdict::Error => Some(AnsiColor::Red),
    };
    Ok(format!(
        "{}\n\n{}\n",
        out.trim().replace("\n\n\n", "\n\n"),
        paint(&outcome.summary, colour)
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
fn table(out: &mut String, outcome: &Outcome) -> fmt::Result {
    let compares = outcome.hosts.len() > 1;
    let names: Vec<_> = outcome.hosts.iter().map(|host| line(&host.host)).collect();
    if compares {
        writeln!(out, "{:<20}{}", "", names.join("  "))?;
    }
    for clause in outcome.clauses.iter().filter(|it| {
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
