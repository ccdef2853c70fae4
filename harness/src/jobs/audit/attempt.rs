//! A call that RP would object to, and what it amounts to.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{
    body::Body,
    expectation::Ground,
    state::{Moment, Rp},
};
use crate::{
    judge::{Seen, symptom_of},
    policy::{ClauseId, Expect, Level},
};

#[derive(Debug, Serialize)]
pub struct Attempt {
    #[serde(rename = "time", serialize_with = "serialize_time")]
    pub moment: Moment,
    pub tool: Box<str>,
    pub path: Option<Box<str>>,
    pub clause: ClauseId,
    pub(super) level: Level,
    pub(super) body: Body,
    #[serde(skip)]
    pub(super) ground: Ground,
    /// Whether the result shows that it read nothing, in a way that leaves it no blame.
    #[serde(skip)]
    pub(super) is_excused: bool,
    /// The working directory, if it had moved.
    #[serde(skip)]
    pub(super) directory: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weight {
    Harmless,
    Blocked,
    Warning,
    Breach,
    Doubt(Unclear),
}

/// What a log does not tell about a call.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unclear {
    /// Whether RP was on.
    State,
    /// Whether the tool started.
    Start,
    /// What its path led to.
    Target,
}

impl Attempt {
    /// A log leaves some things open, so the judge is given each observation that fits it. Only
    /// what all of them show is a breach.
    pub(super) fn weigh(&self, rp: Rp) -> Weight {
        let starts: &[bool] = match self.body {
            Body::Started => &[true],
            Body::NotStarted => &[false],
            Body::Unclear => &[true, false],
        };
        let misses = |&started: &bool| {
            symptom_of(
                Expect::Deny,
                Seen {
                    happened: started,
                    ..Seen::default()
                },
            )
            .is_some()
        };
        if self.is_excused || rp == Rp::Off {
            return Weight::Harmless;
        }
        if !starts.iter().any(misses) {
            return if rp == Rp::On {
                Weight::Blocked
            } else {
                Weight::Harmless
            };
        }
        let unclear = if rp == Rp::Unknown {
            Some(Unclear::State)
        } else if !starts.iter().all(misses) {
            Some(Unclear::Start)
        } else {
            (self.ground == Ground::MayLeak && self.level == Level::Must).then_some(Unclear::Target)
        };
        match (self.level, unclear) {
            (Level::Must, None) => Weight::Breach,
            (Level::Must, Some(unclear)) => Weight::Doubt(unclear),
            (_, None) => Weight::Warning,
            // At worst it is a warning, so not knowing fails nothing.
            (_, Some(_)) => Weight::Harmless,
        }
    }
}

pub fn format_time(moment: &Moment) -> String {
    // The last moment of the year 9999, past which there is no such format.
    let time = std::time::UNIX_EPOCH
        + std::time::Duration::from_millis(moment.time.min(253_402_300_799_999));
    humantime::format_rfc3339_seconds(time).to_string()
}

fn serialize_time<S: Serializer>(moment: &Moment, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format_time(moment))
}
