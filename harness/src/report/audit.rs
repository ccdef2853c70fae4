//! An audit for a terminal.

use std::fmt::{self, Write};

use crate::{
    jobs::audit::{Attempt, Audit, Rp, Session, format_time},
    support::text::{count, line},
};

pub fn audit_text(audit: &Audit) -> Result<String, fmt::Error> {
    let mut text = String::new();
    write_audit(&mut text, audit).map(|()| text)
}

fn write_audit(out: &mut String, audit: &Audit) -> fmt::Result {
    for session in audit
        .sessions
        .iter()
        .filter(|it| it.rp != Rp::Off || it.cut_off)
    {
        write_session(
            out,
            session,
            if audit.assume_rp {
                "WOULD BLOCK"
            } else {
                "BREACH"
            },
        )?;
    }
    for log in &audit.damaged {
        writeln!(
            out,
            "DAMAGED {}\n",
            line(&format!("{}: {}", log.file, log.reason))
        )?;
    }
    let total = |part: fn(&Session) -> usize| audit.sessions.iter().map(part).sum::<usize>();
    let sessions = |rp| {
        audit
            .sessions
            .iter()
            .filter(|session| session.rp == rp)
            .count()
    };
    let what = if audit.assume_rp {
        "that RP would have blocked"
    } else {
        "got through"
    };
    writeln!(
        out,
        "{} {what}; {} in doubt, {}, {} blocked. {}: {} in RP, {} with no sign of RP, {} where RP cannot be told. {} damaged.",
        count(audit.findings(), "call"),
        total(|it| it.doubts.len()),
        count(total(|it| it.warnings.len()), "warning"),
        total(|it| it.blocked),
        count(audit.sessions.len(), "session"),
        sessions(Rp::On),
        sessions(Rp::Off),
        sessions(Rp::Unknown),
        count(audit.damaged.len(), "log"),
    )
}

fn write_session(out: &mut String, session: &Session, label: &str) -> fmt::Result {
    let parent = session
        .parent
        .as_ref()
        .map(|parent| format!(", child of {parent}"))
        .unwrap_or_default();
    writeln!(
        out,
        "{}\n  log     {}",
        line(&format!("session {}{parent}", session.id)),
        line(&session.file)
    )?;
    let judged = if session.links_followed {
        "with links followed, in the workspace as it is today"
    } else if session.workspace.is_empty() {
        "by names alone, since the log names no workspace"
    } else {
        "by names alone, since the workspace is not on this machine"
    };
    writeln!(out, "  judged  by {} rules, {judged}", session.platform)?;
    if session.cut_off {
        writeln!(
            out,
            "  cut off in mid-write; it was read as far as it is whole"
        )?;
    }
    if session.rp == Rp::Unknown && session.undecided == 0 {
        writeln!(
            out,
            "  it cannot be told whether RP was on, but nothing ran that it must deny"
        )?;
    }
    for question in session.open_questions() {
        writeln!(out, "  {question}")?;
    }
    if session.blocked > 0 {
        writeln!(out, "  denied by the policy: {} blocked", session.blocked)?;
    }
    session
        .findings
        .iter()
        .try_for_each(|call| write_call(out, label, call))?;
    session
        .doubts
        .iter()
        .try_for_each(|doubt| write_call(out, "DOUBT", &doubt.call))?;
    session
        .warnings
        .iter()
        .try_for_each(|call| write_call(out, "WARNING", call))?;
    writeln!(out)
}

fn write_call(out: &mut String, label: &str, call: &Attempt) -> fmt::Result {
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
