//! A plugin in a real DSH host.

mod boot;
pub mod contain;
pub mod hosts;
mod install;
pub mod interpreters;
pub mod package;
mod profile;
mod site;
mod source;
mod worker;

use std::{sync::Arc, time::Duration};

pub use worker::Worker;

use crate::support::scratch::Scratch;
use contain::Containment;

/// Everything that the hosts of one run have in common.
#[derive(Clone)]
pub struct Setup {
    pub host: hosts::Host,
    /// The plugin under test, then those loaded beside it.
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
