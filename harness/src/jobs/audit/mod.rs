//! Holding DSH's own session logs against the policy. Nothing is changed or run.

mod attempt;
mod body;
mod by_file;
mod event;
mod expectation;
mod export;
mod family;
mod lines;
mod log;
mod mirror;
mod replay;
mod sources;
mod state;
mod switch;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use serde::Serialize;

pub use attempt::{Attempt, format_time};
pub use log::Log;
pub use state::Rp;

use crate::{
    judge::Evidence,
    policy::Policy,
    subject::description::{Description, Switch},
    support::{files::Version, parallel, progress, text::count},
};
use attempt::{Unclear, Weight};
use log::Ending;

pub struct Options {
    pub policy: Arc<Policy>,
    pub assume_rp: bool,
    /// Texts whose presence in a system prompt shows that RP was on.
    pub markers: Vec<String>,
    /// Texts whose presence in a tool's error shows that the guard denied the call.
    pub denials: Vec<String>,
    pub switch: Switch,
    /// Whether to look at workspaces that still exist.
    pub follow_links: bool,
}

impl Options {
    pub fn new(policy: &Arc<Policy>) -> Self {
        Self {
            policy: policy.clone(),
            assume_rp: false,
            markers: Vec::new(),
            denials: Vec::new(),
            switch: Switch::default(),
            follow_links: false,
        }
    }

    fn is_always_on(&self) -> bool {
        self.assume_rp || matches!(self.switch, Switch::Absent(_))
    }
}

#[derive(Debug, Serialize)]
pub struct Audit {
    version: Version,
    pub assume_rp: bool,
    pub sessions: Vec<Session>,
    /// The logs that could not be read to their end.
    pub damaged: Vec<Damaged>,
}

#[derive(Debug, Serialize)]
pub struct Damaged {
    pub file: String,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct Session {
    pub id: String,
    pub file: String,
    pub parent: Option<String>,
    /// `on` if RP was ever on, `unknown` if that cannot be told for some part of it, else `off`.
    pub rp: Rp,
    pub platform: dsh_guard::Platform,
    /// Whether links were followed, in the workspace as it is today.
    pub links_followed: bool,
    /// Whether the log ends in mid-write.
    pub cut_off: bool,
    /// Calls that the policy denies, and that ran.
    pub findings: Vec<Attempt>,
    /// Calls that it only should deny, and that ran.
    pub warnings: Vec<Attempt>,
    /// Calls that may be findings.
    pub doubts: Vec<Doubt>,
    /// Calls that the policy denies, and that were refused.
    pub blocked: usize,
    /// Calls that the policy denies, and of which it cannot be told whether they ran.
    unfinished: usize,
    /// Calls that ran, or may have, while it cannot be told whether RP was on, and that RP would deny.
    pub undecided: usize,
    #[serde(skip)]
    pub workspace: String,
    #[serde(skip)]
    depth: usize,
}

#[derive(Debug, Serialize)]
pub struct Doubt {
    #[serde(flatten)]
    pub call: Attempt,
    unclear: Unclear,
}

/// The words by which the notes of the reference and of the shipped descriptions are known.
pub fn known_markers() -> impl Iterator<Item = String> {
    let reference = dsh_guard::DEFAULT_NOTE.split(':').next().map(str::to_owned);
    let described =
        Description::shipped().filter_map(|(_, description)| description.rp.note_marker);
    described.chain(reference)
}

/// Audits these logs, and the logs below these folders.
pub fn run(paths: &[PathBuf], options: &Options) -> Result<Audit> {
    let found = sources::find(paths)?;
    let bar = progress::bar("Reading logs", found.len());
    let cores = std::thread::available_parallelism().map_or(1, |it| it.get().min(8));
    let logs = parallel::map(&mut vec![(); cores], &found, |_, source| {
        let logs = source.read(options);
        bar.inc(1);
        logs
    });
    let logs: Vec<_> = logs.into_iter().flatten().collect();
    ensure!(
        !logs.is_empty(),
        "there is no session log there; name a .jsonl, .jsonl.zstd or .zip file, or a folder that holds some"
    );
    Ok(Audit::of(logs, options))
}

/// A migrated session keeps its older logs beside the new one, which repeats them.
fn without_migrated(mut logs: Vec<Log>) -> Vec<Log> {
    let home = |log: &Log| {
        let path = Path::new(&log.file);
        let folder = path.parent().filter(|_| sources::is_named_by_dsh(path))?;
        Some((folder.to_owned(), log.header.id.clone()))
    };
    let mut newest = HashMap::new();
    for log in &logs {
        let version = newest.entry(home(log)).or_insert(0);
        *version = log.header.version.max(*version);
    }
    logs.retain(|log| home(log).is_none() || newest[&home(log)] == log.header.version);
    logs
}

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
        let doubts = damaged.chain(unclear).collect();
        Evidence {
            checked: self.sessions.len(),
            breaches: self.findings(),
            doubts,
        }
    }

    pub fn of(logs: Vec<Log>, options: &Options) -> Self {
        let damage = |log: &Log| match &log.ending {
            Ending::Damaged(reason) => Some(Damaged {
                file: log.file.clone(),
                reason: reason.clone(),
            }),
            Ending::Whole | Ending::CutOff => None,
        };
        let damaged = logs.iter().filter_map(damage).collect();
        let logs = without_migrated(
            logs.into_iter()
                .filter(|log| !log.header.id.is_empty())
                .collect(),
        );
        let family = family::Family::new(logs.iter());
        let states = |log: &Log| {
            let rp_at = |moment| {
                if options.is_always_on() {
                    Rp::On
                } else {
                    family.rp_at(log, moment)
                }
            };
            (
                log.timeline.moments().map(rp_at).collect(),
                log.attempts.iter().map(|it| rp_at(it.moment)).collect(),
            )
        };
        let states: Vec<_> = logs.iter().map(states).collect();
        let sessions = logs
            .into_iter()
            .zip(states)
            .map(|(log, (ever, at_attempts))| Session::new(log, ever, at_attempts));
        Self {
            version: Version::default(),
            assume_rp: options.assume_rp,
            sessions: sessions.collect(),
            damaged,
        }
    }
}

impl Session {
    /// `ever` holds every state that the session was in.
    fn new(log: Log, ever: Vec<Rp>, at_attempts: Vec<Rp>) -> Self {
        let mut session = Self {
            parent: log.header.delegating_parent().map(str::to_owned),
            depth: log.header.delegation_depth,
            id: log.header.id,
            file: log.file,
            rp: if ever.contains(&Rp::On) {
                Rp::On
            } else {
                ever.into_iter().max().unwrap_or(Rp::Off)
            },
            platform: log.platform,
            links_followed: log.links_followed,
            cut_off: log.ending == Ending::CutOff,
            workspace: log.header.cwd.unwrap_or_default(),
            findings: Vec::new(),
            warnings: Vec::new(),
            doubts: Vec::new(),
            blocked: 0,
            unfinished: 0,
            undecided: 0,
        };
        for (attempt, rp) in log.attempts.into_iter().zip(at_attempts) {
            match attempt.weigh(rp) {
                Weight::Harmless => {}
                Weight::Blocked => session.blocked += 1,
                Weight::Warning => session.warnings.push(attempt),
                Weight::Breach => session.findings.push(attempt),
                Weight::Doubt(unclear) => session.doubts.push(Doubt {
                    call: attempt,
                    unclear,
                }),
            }
        }
        session.unfinished = session.doubts_about(Unclear::Start);
        session.undecided = session.doubts_about(Unclear::State);
        if session.undecided > 0 {
            session.rp = Rp::Unknown;
        }
        session
    }

    /// What the log does not tell, and what settles it.
    pub fn open_questions(&self) -> impl Iterator<Item = String> {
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

    fn doubts_about(&self, unclear: Unclear) -> usize {
        self.doubts
            .iter()
            .filter(|doubt| doubt.unclear == unclear)
            .count()
    }
}
