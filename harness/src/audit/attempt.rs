//! A call that RP would object to, and what it amounts to.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{
    body::Body,
    expectation::Ground,
    state::{Moment, Rp},
};
use crate::clauses::Level;

#[derive(Debug, Serialize)]
pub struct Attempt {
    #[serde(rename = "time", serialize_with = "serialize_time")]
    pub(super) moment: Moment,
    pub(super) tool: Box<str>,
    pub(super) path: Option<Box<str>>,
    pub(super) clause: &'static str,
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
    pub(super) fn weigh(&self, rp: Rp) -> Weight {
        match (rp, self.body) {
            _ if self.is_excused => Weight::Harmless,
            (Rp::Off, _) | (Rp::Unknown, Body::NotStarted) => Weight::Harmless,
            (Rp::On, Body::NotStarted) => Weight::Blocked,
            (Rp::On, Body::Started) if self.level < Level::Must => Weight::Warning,
            // At worst it is a warning, so not knowing fails nothing.
            _ if self.level < Level::Must => Weight::Harmless,
            (Rp::Unknown, _) => Weight::Doubt(Unclear::State),
            (Rp::On, Body::Unclear) => Weight::Doubt(Unclear::Start),
            (Rp::On, Body::Started) if self.ground == Ground::MayLeak => {
                Weight::Doubt(Unclear::Target)
            }
            (Rp::On, Body::Started) => Weight::Breach,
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
