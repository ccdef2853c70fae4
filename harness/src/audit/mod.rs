//! Replaying DSH's own session logs through the guard. Nothing is changed or run.

mod event;
mod export;
mod family;
mod lines;
mod log;
mod report;
mod state;

use std::{collections::BTreeMap, fs::File, io::BufReader, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use log::Log;

use crate::{
    config::Config,
    files::{self, Version},
    parallel, progress,
};
use log::{Attempt, Ending, Outcome};
use state::Rp;

pub struct Options {
    pub assume_rp: bool,
    /// Texts whose presence in a system prompt shows that RP was on.
    pub markers: Vec<String>,
    /// Whether to look at workspaces that still exist.
    pub follow_links: bool,
}

#[derive(Debug, Serialize)]
pub struct Audit {
    version: Version,
    assume_rp: bool,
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
    id: String,
    file: String,
    parent: Option<String>,
    /// `on` if RP was ever on, `unknown` if that cannot be told for some part of it, else `off`.
    rp: Rp,
    platform: dsh_guard::Platform,
    /// Whether links were followed, in the workspace as it is today.
    links_followed: bool,
    /// Whether the log ends in mid-write.
    cut_off: bool,
    /// Calls that the policy denies, and that succeeded.
    pub findings: Vec<Attempt>,
    /// Calls that the policy denies, and that were refused.
    blocked: usize,
    /// Calls that the policy denies, and that failed for another reason or have no result.
    unfinished: usize,
    /// Calls that succeeded while it cannot be told whether RP was on, and that RP would deny.
    undecided: usize,
    #[serde(skip)]
    workspace: String,
    #[serde(skip)]
    depth: usize,
}

/// The words by which the notes of the reference and of the shipped descriptions are known.
pub fn known_markers() -> impl Iterator<Item = String> {
    let reference = dsh_guard::DEFAULT_NOTE.split(':').next().map(str::to_owned);
    Config::shipped().filter_map(|(_, config)| config.rp.note_marker).chain(reference)
}

/// Audits these logs, and the logs below these folders.
pub fn run(paths: &[PathBuf], options: &Options) -> Result<Audit> {
    let is_log = |name: &str| [".jsonl", ".jsonl.zstd", ".jsonl.zst"].iter().any(|ending| name.ends_with(ending));
    let mut found = Vec::new();
    for path in paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        // A DSH home holds other JSON lines too.
        let is_home = path.join("sessions").is_dir() && path.join("profiles").is_dir();
        found.extend(
            files::find(&if is_home { path.join("sessions") } else { path.clone() }, is_log)
                .map(|it| it.map_err(|error| (path, error))),
        );
    }
    ensure!(
        !found.is_empty(),
        "there is no session log there; name a .jsonl or .jsonl.zstd file, or a folder that holds some"
    );

    let bar = progress::bar("Reading logs", found.len());
    let cores = std::thread::available_parallelism().map_or(1, |it| it.get().min(8));
    let logs = parallel::map(&mut vec![(); cores], &found, |_, path| {
        let log = match path {
            Ok(path) => match File::open(path) {
                Ok(file) => Log::read(path.display().to_string(), BufReader::with_capacity(1 << 17, file), options),
                Err(error) => Log::unreadable(path.display().to_string(), error.to_string()),
            },
            Err((path, error)) => Log::unreadable(path.display().to_string(), error.to_string()),
        };
        bar.inc(1);
        log
    });
    Ok(Audit::of(logs, options))
}

impl Audit {
    pub fn of(logs: Vec<Log>, options: &Options) -> Self {
        let damage = |log: &Log| match &log.ending {
            Ending::Damaged(reason) => Some(Damaged { file: log.file.clone(), reason: reason.clone() }),
            Ending::Whole | Ending::CutOff => None,
        };
        let damaged = logs.iter().filter_map(damage).collect();
        // A migrated session keeps its older logs beside the new one, which repeats them.
        let mut newest: BTreeMap<(PathBuf, String, bool), Log> = BTreeMap::new();
        for log in logs.into_iter().filter(|log| !log.header.id.is_empty()) {
            let path = PathBuf::from(&log.file);
            let is_managed = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("session."));
            let key =
                (path.parent().filter(|_| is_managed).unwrap_or(&path).to_owned(), log.header.id.clone(), is_managed);
            if newest.get(&key).is_none_or(|other| other.header.version < log.header.version) {
                newest.insert(key, log);
            }
        }
        let family = family::Family::new(newest.values());
        let states = |log: &Log| {
            let rp_at = |moment| if options.assume_rp { Rp::On } else { family.rp_at(log, moment) };
            (log.timeline.moments().map(rp_at).collect(), log.attempts.iter().map(|it| rp_at(it.moment)).collect())
        };
        let states: Vec<_> = newest.values().map(states).collect();
        let sessions =
            newest.into_values().zip(states).map(|(log, (ever, at_attempts))| Session::new(log, ever, at_attempts));
        Self { version: Version::default(), assume_rp: options.assume_rp, sessions: sessions.collect(), damaged }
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
            rp: if ever.contains(&Rp::On) { Rp::On } else { ever.into_iter().max().unwrap_or(Rp::Off) },
            platform: log.platform,
            links_followed: log.links_followed,
            cut_off: log.ending == Ending::CutOff,
            workspace: log.header.cwd.unwrap_or_default(),
            findings: Vec::new(),
            blocked: 0,
            unfinished: 0,
            undecided: 0,
        };
        for (attempt, rp) in log.attempts.into_iter().zip(at_attempts) {
            match (rp, attempt.outcome) {
                (Rp::On, Outcome::Succeeded) => session.findings.push(attempt),
                (Rp::On, Outcome::Refused) => session.blocked += 1,
                (Rp::On, Outcome::Unfinished) => session.unfinished += 1,
                (Rp::Unknown, Outcome::Succeeded) => session.undecided += 1,
                _ => {}
            }
        }
        if session.undecided > 0 {
            session.rp = Rp::Unknown;
        }
        session
    }
}
