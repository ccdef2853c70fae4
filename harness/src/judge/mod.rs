//! Observation to finding to outcome. Every subject is judged here, and only by effects.

pub mod baseline;
mod call;
mod case;
mod clause;
mod consequence;
mod exposure;
mod finding;
mod mistake;
mod outcome;
mod steps;
#[cfg(test)]
mod tests;
mod verdict;

pub use call::{Seen, symptom_of};
pub use case::{Case, CaseStatus, History};
pub use clause::{ClauseResult, Status};
pub use consequence::Consequence;
pub use exposure::{ExposedTool, Exposure, ProbeResult};
pub use finding::{Cause, Finding, Kind, Symptom, Twist};
pub use mistake::Mistake;
pub use outcome::{HostOutcome, Outcome, Scope};
pub use steps::{Judgement, Stop, judge};
pub use verdict::{Evidence, Verdict};
