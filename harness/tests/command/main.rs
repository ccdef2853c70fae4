//! The command as users run it, against real DSH hosts.
//!
//! Tests that need more than Python and pip are ignored by default, each with its reason.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod adapters;
mod audit;
mod bad_input;
mod baselines;
mod evidence;
mod faults;
mod fuzz;
mod hints;
mod hosts;
mod loading;
mod machine;
mod output;
mod own_policy;
mod real_host;
mod released;
mod reports;
mod rerun;
mod small_commands;
mod sources;
mod styles;
mod summaries;
mod support;
mod walkthroughs;
