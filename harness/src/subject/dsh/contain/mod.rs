//! Keeping the host, and the plugin in it, away from the user's files and the network.
//!
//! Each system has a file that gives `IN_FORCE`, `command` and `enter`.

#[cfg(target_os = "linux")]
mod limits;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod system;

use std::{
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{scenario::Env, support::program};

/// The hidden subcommand that enters the containment.
pub const SUBCOMMAND: &str = "__contain";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Containment {
    /// All that this system offers.
    InForce,
    /// The user has agreed to do without.
    Waived,
}

/// A program to run, and all that it may touch.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    /// Empty to try the containment and run nothing.
    pub command: Vec<PathBuf>,
    pub env: Env,
    pub directory: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// An empty folder to build the new root on.
    pub mount_point: PathBuf,
}

impl Containment {
    /// This machine's containment, or why it has none.
    pub fn find(empty_folder: &Path) -> Result<Self> {
        let trial = Launch {
            mount_point: empty_folder.to_owned(),
            ..Launch::default()
        };
        program::output(&mut system::command(&trial)?, empty_folder).map(|_| Self::InForce)
    }

    pub fn command(self, launch: &Launch) -> Result<Command> {
        match self {
            Self::InForce => system::command(launch),
            Self::Waived => Ok(launch.bare()),
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::InForce => system::IN_FORCE,
            Self::Waived => "none: the plugin ran with your own rights, as you allowed",
        }
    }
}

impl Launch {
    fn bare(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.directory);
        command
    }
}

/// The body of [`SUBCOMMAND`].
pub fn enter(launch: &str) -> Result<ExitCode> {
    system::enter(&serde_json::from_str(launch)?)
}
