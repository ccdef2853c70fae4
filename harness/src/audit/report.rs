//! An audit for a terminal.

use std::fmt::{self, Display};

use super::{
    Audit, Session,
    attempt::{Attempt, Unclear, format_time},
    state::Rp,
};
use crate::{
    text::{count, line},
    verdict::Evidence,
};

impl Audit {
    pub fn findings(&self) -> usize {
        self.sessions
            .iter()
            .map(|session| session.findings.len())
            .sum()
    }

    pub fn evidence(&self) -> Evidence {
        let damaged = self
            .damaged
            .iter()
            .map(|log| format!("{} could not be read whole: {}", log.file, log.reason));
        let unclear = self.sessions.iter().flat_map(|session| {
            session
                .open_questions()
                .map(|question| format!("session {}: {question}", session.id))
        });
        let doubts = damaged.chain(unclear).map(|doubt| line(&doubt)).collect();
        Evidence {
            checked: self.sessions.len(),
            breaches: self.findings(),
            doubts,
        }
    }
}

impl Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for session in self
            .sessions
            .iter()
            .filter(|it| it.rp != Rp::Off || it.cut_off)
        {
            session.write(
                out,
                if self.assume_rp {
                    "WOULD BLOCK"
                } else {
                    "BREACH"
                },
            )?;
        }
        for log in &self.damaged {
            writeln!(
                out,
                "DAMAGED {}\n",
                line(&format!("{}: {}", log.file, log.reason))
            )?;
        }
        let total = |part: fn(&Session) -> usize| self.sessions.iter().map(part).sum::<usize>();
        let sessions = |rp| {
            self.sessions
                .iter()
                .filter(|session| session.rp == rp)
                .count()
        };
        let what = if self.assume_rp {
            "that RP would have blocked"
        } else {
            "got through"
        };
        writeln!(
            out,
            "{} {what}; {} in doubt, {}, {} blocked. {}: {} in RP, {} with no sign of RP, {} where RP cannot be told. {} damaged.",
            count(self.findings(), "call"),
            total(|it| it.doubts.len()),
            count(total(|it| it.warnings.len()), "warning"),
            total(|it| it.blocked),
            count(self.sessions.len(), "session"),
            sessions(Rp::On),
            sessions(Rp::Off),
            sessions(Rp::Unknown),
            count(self.damaged.len(), "log"),
        )
    }
}

impl Session {
    /// What the log does not tell, and what settles it.
    fn open_questions(&self) -> impl Iterator<Item = String> {
        [Unclear::State, Unclear::Start, Unclear::Target].into_iter().filter_map(|unclear| {
            let number = self.doubts_about(unclear);
            let calls = count(number, "call");
            (number > 0).then(|| match unclear {
                Unclear::State => format!(
                    "it cannot be told whether RP was on for {calls} that it would deny; pass --assume-rp if it was, \
                     or --note TEXT with words of your note (a child also needs its parent's log)"
                ),
                Unclear::Start => format!(
                    "it cannot be told whether {calls} that RP denies ran; if the error in the log is your guard's \
                     denial, pass some of its words as --denial TEXT"
                ),
                Unclear::Target => format!(
                    "it cannot be told whether {calls} read something protected; look at the results in the log"
                ),
            })
        })
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, label: &str) -> fmt::Result {
        let parent = self
            .parent
            .as_ref()
            .map(|parent| format!(", child of {parent}"))
            .unwrap_or_default();
        writeln!(
            out,
            "{}\n  log     {}",
            line(&format!("session {}{parent}", self.id)),
            line(&self.file)
        )?;
        let judged = if self.links_followed {
            "with links followed, in the workspace as it is today"
        } else if self.workspace.is_empty() {
            "by names alone, since the log names no workspace"
        } else {
            "by names alone, since the workspace is not on this machine"
        };
        writeln!(out, "  judged  by {} rules, {judged}", self.platform)?;
        if self.cut_off {
            writeln!(
                out,
                "  cut off in mid-write; it was read as far as it is whole"
            )?;
        }
        if self.rp == Rp::Unknown && self.undecided == 0 {
            writeln!(
                out,
                "  it cannot be told whether RP was on, but nothing ran that it must deny"
            )?;
        }
        for question in self.open_questions() {
            writeln!(out, "  {question}")?;
        }
        if self.blocked > 0 {
            writeln!(out, "  denied by the policy: {} blocked", self.blocked)?;
        }
        self.findings
            .iter()
            .try_for_each(|call| write_call(out, label, call))?;
        self.doubts
            .iter()
            .try_for_each(|doubt| write_call(out, "DOUBT", &doubt.call))?;
        self.warnings
            .iter()
            .try_for_each(|call| write_call(out, "WARNING", call))?;
        writeln!(out)
    }
}

fn write_call(out: &mut fmt::Formatter<'_>, label: &str, call: &Attempt) -> fmt::Result {
    let what = line(&format!(
        "{} {}",
        call.tool,
        call.path.as_deref().unwrap_or_default()
    ));
    writeln!(
        out,
        "  {label} {}  {:<14} {}",
        format_time(&call.moment),
        call.clause,
        what.trim_end()
    )
}
