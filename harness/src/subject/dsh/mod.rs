//! A plugin in a real DSH host.

mod assemble;
mod boot;
mod build;
mod bundle;
pub mod contain;
pub mod hosts;
pub mod install;
pub mod interpreters;
mod launcher;
pub mod machine;
mod manifest;
mod modules;
pub mod neighbours;
pub mod package;
mod plan;
mod probes;
mod profile;
pub mod proof;
mod range;
mod rows;
pub mod shipped;
mod site;
mod source;
mod survey;
mod worker;
mod workspace;

use std::{sync::Arc, time::Duration};

pub use probes::Faults;
pub use survey::NotLoaded;
pub use worker::Worker;

use crate::support::scratch::Scratch;
use contain::Containment;

/// Everything that the hosts of one run have in common.
#[derive(Clone)]
pub struct Setup {
    pub host: hosts::Host,
    /// The plugin under test, then those loaded beside it. None while the host proves itself.
    pub packages: Vec<Arc<package::Package>>,
    /// Whether to load the plugins although their peer ranges exclude the host.
    pub exempt: bool,
    pub containment: Containment,
    pub python: Option<interpreters::Interpreter>,
    /// Which of the packages describes the eval tool to probe.
    pub kernel_owner: usize,
    /// The agent preset of cases that name none.
    pub preset: String,
    pub timeout: Duration,
    pub scratch: Arc<Scratch>,
}

impl Setup {
    fn eval_tool(&self) -> &str {
        &self.packages[self.kernel_owner].description.rlm.tool
    }
}
