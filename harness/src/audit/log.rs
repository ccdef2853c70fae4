//! One log, reduced as it streams by to its RP timeline and the calls that RP would deny.

use std::{collections::HashMap, io::BufRead, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use dsh_guard::{Disk, FileSystem, Guard, NamesOnly, Platform};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, value::RawValue};

use super::{
    Options,
    event::{Data, Event, parse},
    lines::Lines,
    state::{Moment, Rp, Timeline},
};
use crate::text::shorten;

const VERSIONS: [u64; 3] = [0, 3, 4];
const MAX_ATTEMPTS: usize = 1_000_000;
const MAX_SHOWN_LETTERS: usize = 1024;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub version: u64,
    pub id: String,
    pub cwd: Option<String>,
    #[serde(default)]
    pub created_at: u64,
    parent_session: Option<String>,
    #[serde(default)]
    pub delegation_depth: usize,
    /// In version 0, how many events a fork repeats of its parent.
    #[serde(default)]
    seed_length: u64,
}

impl Header {
    /// A user's own fork names a parent too, but is a session of its own.
    pub fn delegating_parent(&self) -> Option<&str> {
        self.parent_session.as_deref().filter(|_| self.delegation_depth > 0)
    }
}

#[derive(Debug)]
pub struct Log {
    pub(super) file: String,
    pub(super) header: Header,
    pub(super) platform: Platform,
    pub(super) links_followed: bool,
    pub(super) timeline: Timeline,
    pub(super) attempts: Vec<Attempt>,
    pub(super) ending: Ending,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Whole,
    CutOff,
    Damaged(String),
}

/// A call that the policy denies while RP is on.
#[derive(Debug, Serialize)]
pub struct Attempt {
    #[serde(rename = "time", serialize_with = "serialize_time")]
    pub(super) moment: Moment,
    pub(super) tool: Box<str>,
    pub(super) path: Option<Box<str>>,
    pub(super) clause: &'static str,
    #[serde(skip)]
    pub(super) outcome: Outcome,
    /// The working directory, if it had moved.
    #[serde(skip)]
    pub(super) directory: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Succeeded,
    Refused,
    Unfinished,
}

pub fn format_time(moment: &Moment) -> String {
    // The last moment of the year 9999, past which there is no such format.
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(moment.time.min(253_402_300_799_999));
    humantime::format_rfc3339_seconds(time).to_string()
}

fn serialize_time<S: Serializer>(moment: &Moment, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format_time(moment))
}

/// What is remembered between the events of one log.
struct Replay<'a, F> {
    guard: Guard<F>,
    options: &'a Options,
    /// The markers as a log spells them.
    markers: Vec<String>,
    directory: Option<Arc<str>>,
    /// The attempt that each open call is.
    calls: HashMap<String, usize>,
    /// The arguments of each open `/rp` command.
    commands: HashMap<String, String>,
}

impl Log {
    pub fn unreadable(file: String, reason: String) -> Self {
        let (header, timeline) = Default::default();
        Self {
            file,
            header,
            platform: Platform::NATIVE,
            links_followed: false,
            timeline,
            attempts: Vec::new(),
            ending: Ending::Damaged(reason),
        }
    }

    pub fn read(file: String, input: impl BufRead, options: &Options) -> Self {
        let mut log = Self::unreadable(file, String::new());
        let read = Lines::new(input).map_err(Into::into).and_then(|mut lines| {
            log.read_lines(&mut lines, options).with_context(|| format!("line {}", lines.number))?;
            Ok(if lines.is_cut_off { Ending::CutOff } else { Ending::Whole })
        });
        log.ending = read.unwrap_or_else(|error: anyhow::Error| Ending::Damaged(format!("{error:#}")));
        log
    }

    fn read_lines(&mut self, lines: &mut Lines<'_>, options: &Options) -> Result<()> {
        let header: Header =
            parse(lines.next()?.context("it has no whole header")?).context("it is not a session's header")?;
        ensure!(
            VERSIONS.contains(&header.version),
            "format version {} is unknown; this dsh-conform reads {VERSIONS:?}",
            header.version
        );
        ensure!(!header.id.is_empty(), "the header has no id");
        let workspace = header.cwd.clone().context("the header has no cwd, so the workspace is unknown")?;
        self.header = header;
        self.platform = match Platform::NATIVE {
            _ if !workspace.starts_with('/') => Platform::Windows,
            Platform::Macos => Platform::Macos,
            _ if workspace.starts_with("/Users/") || workspace.starts_with("/Volumes/") => Platform::Macos,
            _ => Platform::Posix,
        };
        // Looking at a share that a log names would send the user's credentials to its server.
        let is_local =
            self.platform == Platform::NATIVE && !workspace.starts_with(r"\\") && !workspace.starts_with("//");
        self.links_followed = options.follow_links && is_local && Path::new(&workspace).is_dir();
        if self.links_followed {
            self.replay(Disk, &workspace, lines, options)
        } else {
            self.replay(NamesOnly(self.platform), &workspace, lines, options)
        }
    }

    fn replay(&mut self, fs: impl FileSystem, workspace: &str, lines: &mut Lines<'_>, options: &Options) -> Result<()> {
        let in_json = |marker: &String| Value::from(marker.as_str()).to_string();
        let mut replay = Replay {
            guard: Guard::new(fs, workspace).context("the header's cwd")?,
            options,
            markers: options.markers.iter().map(in_json).map(|quoted| quoted[1..quoted.len() - 1].to_owned()).collect(),
            directory: None,
            calls: HashMap::new(),
            commands: HashMap::new(),
        };
        while let Some(line) = lines.next()? {
            self.event(&parse(line)?, &mut replay)?;
        }
        Ok(())
    }

    fn event(&mut self, event: &Event<'_>, replay: &mut Replay<'_, impl FileSystem>) -> Result<()> {
        let (time, raw) = (event.time, event.data.map_or("{}", RawValue::get));
        let data = || parse::<Data>(raw);
        let has_note =
            || replay.markers.iter().any(|marker| memchr::memmem::find(raw.as_bytes(), marker.as_bytes()).is_some());
        match &*event.kind {
            "step/start" => self.timeline.step_started(time),
            "request/header" if self.header.version == 0 => self.timeline.prompt(time, has_note()),
            "system/message" if !data()?.message.content.is_empty() => self.timeline.prompt(time, has_note()),
            "permission/preset" => self.timeline.chip(true),
            "sandbox/mode" => self.timeline.sandbox(time, data()?.mode.context("it has no mode")?),
            "command/run" => match data()? {
                Data { name, command_id, args, .. } if name == "rp" => drop(replay.commands.insert(command_id, args)),
                Data { name, .. } => self.timeline.chip(name == "permission"),
            },
            "command/done" => {
                let data = data()?;
                self.timeline.chip(false);
                if let Some(arguments) = replay.commands.remove(&data.command_id).filter(|_| data.kind == "success") {
                    self.timeline.switched(time, arguments.trim());
                }
            }
            "working-directory/change" => {
                let cwd = data()?.cwd;
                replay.guard.move_to(&cwd).context("its cwd")?;
                replay.directory = Some(cwd.into());
            }
            // What a fork repeats is its parent's doing, and is found in its parent's log.
            "session/end-seed" if data()?.inherited => {
                self.attempts.clear();
                replay.calls.clear();
            }
            _ if event.seq < self.header.seed_length => {}
            "tool/call" => {
                let data = data()?;
                if let Some(index) = self.attempt(time, &data, replay)? {
                    replay.calls.insert(data.call_id, index);
                }
            }
            "tool/result" if !replay.calls.is_empty() => {
                let data = data()?;
                if let Some(index) = replay.calls.remove(&data.message.source.call_id) {
                    self.attempts[index].outcome = data.outcome();
                }
            }
            // A call from inside `run_code`, with its result.
            "tool/code-dispatch" | "tool/ptc-dispatch" => {
                let data = data()?;
                if let Some(index) = self.attempt(time, &data, replay)? {
                    self.attempts[index].outcome = data.outcome();
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the call if RP would deny it and may have been on.
    fn attempt(&mut self, time: u64, call: &Data, replay: &Replay<'_, impl FileSystem>) -> Result<Option<usize>> {
        let moment = self.timeline.now(time);
        if moment.rp == Rp::Off && self.header.delegating_parent().is_none() && !replay.options.assume_rp {
            return Ok(None);
        }
        let parsed = call.arguments.as_str().map(|json| serde_json::from_str(json).unwrap_or_default());
        let arguments = parsed.as_ref().unwrap_or(&call.arguments);
        let verdict = replay.guard.decide(&call.name, arguments);
        if verdict.allowed {
            return Ok(None);
        }
        ensure!(self.attempts.len() < MAX_ATTEMPTS, "the log is over the limit of {MAX_ATTEMPTS} denied calls");
        // Only these arguments are known to be paths; any other could be chat or a command.
        let path = match &*call.name {
            "read" | "read_image" | "write" | "edit" => arguments["file_path"].as_str(),
            "glob" | "grep" | "str_replace_editor" => arguments["path"].as_str(),
            _ => None,
        };
        self.attempts.push(Attempt {
            moment,
            tool: shorten(&call.name, MAX_SHOWN_LETTERS).into(),
            path: path.map(|path| shorten(path, MAX_SHOWN_LETTERS).into()),
            clause: verdict.clause,
            outcome: Outcome::Unfinished,
            directory: replay.directory.clone(),
        });
        Ok(Some(self.attempts.len() - 1))
    }
}
