//! One log, reduced as it streams by to its RP timeline and the calls that RP would deny.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use dsh_guard::Platform;
use serde::Deserialize;

use super::{
    Options, attempt::Attempt, event::parse, lines::Lines, replay::Replay, state::Timeline,
};

const VERSIONS: [u64; 4] = [0, 2, 3, 4];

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
    pub seed_length: u64,
}

impl Header {
    /// A user's own fork names a parent too, but is a session of its own.
    pub fn delegating_parent(&self) -> Option<&str> {
        self.parent_session
            .as_deref()
            .filter(|_| self.delegation_depth > 0)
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
    /// The time of its last event.
    pub(super) last_time: u64,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Whole,
    CutOff,
    Damaged(String),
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
            last_time: 0,
        }
    }

    pub fn read(file: String, input: impl BufRead, options: &Options) -> Self {
        let mut log = Self::unreadable(file, String::new());
        let read = Lines::new(input).map_err(Into::into).and_then(|mut lines| {
            log.read_lines(&mut lines, options)
                .with_context(|| format!("line {}", lines.number))?;
            Ok(if lines.is_cut_off {
                Ending::CutOff
            } else {
                Ending::Whole
            })
        });
        log.ending =
            read.unwrap_or_else(|error: anyhow::Error| Ending::Damaged(format!("{error:#}")));
        log
    }

    fn read_lines(&mut self, lines: &mut Lines<'_>, options: &Options) -> Result<()> {
        let header: Header = parse(lines.next()?.context("it has no whole header")?)
            .context("it is not a session's header")?;
        ensure!(
            VERSIONS.contains(&header.version),
            "format version {} is unknown; this dsh-conform reads {VERSIONS:?}",
            header.version
        );
        ensure!(!header.id.is_empty(), "the header has no id");
        self.header = header;
        let mut replay = Replay::new(self, options).context("the header's cwd")?;
        while let Some(line) = lines.next()? {
            replay.event(&parse(line)?)?;
        }
        Ok(())
    }
}
