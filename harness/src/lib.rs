//! Checks that a DSH plugin keeps its safety promises.
//!
//! Everything takes one way through: a [`scenario`] is made concrete as a [`world`], a [`subject`]
//! reports what happened, the [`judge`] finds what broke the policy, and a [`report`] says so.
//!
//! The command is the supported interface. This library serves it, its tests and its fuzz targets.

pub mod audit;
pub mod baseline;
pub mod check;
pub mod clauses;
pub mod config;
pub mod decide;
pub mod dsh;
mod exposure;
pub mod files;
pub mod fuzz;
pub mod interrupt;
pub mod judge;
mod oracle;
pub mod output;
mod parallel;
mod program;
pub mod progress;
pub mod protocol;
pub mod report;
pub mod scenario;
mod scratch;
pub mod subject;
pub mod target;
pub mod text;
pub mod verdict;
pub mod world;
