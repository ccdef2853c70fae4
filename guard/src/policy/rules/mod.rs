//! The entries of each subject, ready to match.

mod commands;
mod hosts;
mod paths;
mod pattern;
mod ranking;
mod tools;

pub(super) use commands::{CommandRules, Example};
pub(super) use hosts::{HostRules, Hosts};
pub(super) use paths::{PathRules, Roots};
pub(super) use pattern::Pattern;
pub(super) use tools::ToolRules;
