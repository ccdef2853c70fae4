//! A plugin in a real DSH host.

mod boot;
pub mod contain;
pub mod hosts;
mod install;
pub mod interpreters;
pub mod package;
mod site;
mod source;
mod worker;

use std::{sync::Arc, time::Duration};

pub use worker::Worker;

use crate::{config::Rlm, scratch::Scratch};

/// Everything that the hosts of one run have in common.
#[derive(Clone)]
pub struct Setup {
    pub host: hosts::Host,
    /// The plugin under test, then those loaded beside it.
    pub packages: Vec<Arc<package::Package>>,
    /// Whether to load the plugins although their peer ranges exclude the host.
    pub exempt: bool,
    pub contained: bool,
    pub python: Option<interpreters::Interpreter>,
    /// The eval tool to probe.
    pub rlm: Rlm,
    /// The agent preset of cases that name none.
    pub preset: String,
    pub timeout: Duration,
    pub scratch: Arc<Scratch>,
}
