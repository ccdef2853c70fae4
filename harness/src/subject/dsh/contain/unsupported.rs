//! Windows and macOS, where no containment is written.

use std::process::{Command, ExitCode};

use anyhow::{Result, bail};

use super::Launch;

pub const IN_FORCE: &str = "none";

pub fn command(_: &Launch) -> Result<Command> {
    bail!("containment needs Linux")
}

pub fn enter(launch: &Launch) -> Result<ExitCode> {
    command(launch).map(|_| ExitCode::FAILURE)
}
