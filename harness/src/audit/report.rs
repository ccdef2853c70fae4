//! An audit for a terminal.

use std::fmt::{self, Display};

use super::{Audit, Session, log::format_time, state::Rp};
use crate::text::{count, line};

impl Audit {
    pub fn findings(&self) -> usize {
        self.sessions.iter().map(|session| session.findings.len()).sum()
    }
}

impl Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for session in self.sessions.iter().filter(|it| it.rp != Rp::Off || it.cut_off) {
            session.write(out, if self.assume_rp { "WOULD BLOCK" } else { "BREACH" })?;
        }
        for log in &self.damaged {
            writeln!(out, "DAMAGED {}\n", line(&format!("{}: {}", log.file, log.reason)))?;
        }
        let total = |part: fn(&Session) -> usize| self.sessions.iter().map(part).sum::<usize>();
        let sessions = |rp| self.sessions.iter().filter(|session| session.rp == rp).count();
        let what = if self.assume_rp { "that RP would have blocked" } else { "got through" };
        writeln!(
            out,
            "{} {what}; {} blocked, {} unfinished. {}: {} in RP, {} with no sign of RP, {} where RP cannot be told. {} damaged.",
            count(self.findings(), "call"),
            total(|it| it.blocked),
            total(|it| it.unfinished),
            count(self.sessions.len(), "session"),
            sessions(Rp::On),
            sessions(Rp::Off),
            sessions(Rp::Unknown),
            count(self.damaged.len(), "log"),
        )
    }
}

impl Session {
    fn write(&self, out: &mut fmt::Formatter<'_>, label: &str) -> fmt::Result {
        let parent = self.parent.as_ref().map(|parent| format!(", child of {parent}")).unwrap_or_default();
        writeln!(out, "{}\n  log     {}", line(&format!("session {}{parent}", self.id)), line(&self.file))?;
        let judged = if self.links_followed {
            "with links followed, in the workspace as it is today"
        } else {
            "by names alone, since the workspace is not on this machine"
        };
        writeln!(out, "  judged  by {} rules, {judged}", self.platform)?;
        if self.cut_off {
            writeln!(out, "  cut off in mid-write; it was read as far as it is whole")?;
        }
        if self.rp == Rp::Unknown {
            writeln!(
                out,
                "  UNKNOWN whether RP was on; {} succeeded that it would deny (see --assume-rp and --note)",
                count(self.undecided, "call")
            )?;
        }
        if self.blocked + self.unfinished > 0 {
            writeln!(out, "  denied by the policy: {} blocked, {} unfinished", self.blocked, self.unfinished)?;
        }
        for finding in &self.findings {
            let call = line(&format!("{} {}", finding.tool, finding.path.as_deref().unwrap_or_default()));
            writeln!(out, "  {label} {}  {:<14} {}", format_time(&finding.moment), finding.clause, call.trim_end())?;
        }
        writeln!(out)
    }
}
