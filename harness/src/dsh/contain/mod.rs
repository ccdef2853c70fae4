//! Keeping the host, and the plugin in it, away from the user's files and the network.

#[cfg(target_os = "linux")]
mod linux;

use std::{
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{program, protocol::Env};

pub const IN_FORCE: &str = "Linux namespaces: no home folder, no network, writes only in scratch";
/// The hidden subcommand that enters the containment.
pub const SUBCOMMAND: &str = "__contain";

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

impl Launch {
    /// The variables travel as data: a plugin's `LD_PRELOAD` must not reach the helper that confines it.
    pub fn contained(&self) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([SUBCOMMAND, &serde_json::to_string(self)?])
            .env_clear();
        command.envs(dirs::home_dir().map(|home| ("HOME", home)));
        Ok(command)
    }

    pub fn bare(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.directory);
        command
    }
}

/// Whether this machine can contain a host, or why not.
pub fn available(empty_folder: &Path) -> Result<()> {
    let trial = Launch {
        mount_point: empty_folder.to_owned(),
        ..Launch::default()
    };
    program::output(&mut trial.contained()?, empty_folder).map(drop)
}

/// The body of [`SUBCOMMAND`].
#[cfg(target_os = "linux")]
pub fn enter(launch: &str) -> Result<ExitCode> {
    linux::enter(&serde_json::from_str(launch)?)
}

#[cfg(not(target_os = "linux"))]
pub fn enter(_launch: &str) -> Result<ExitCode> {
    anyhow::bail!("containment needs Linux")
}
