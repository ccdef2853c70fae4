use std::{io, process::ExitCode};

use anyhow::{Context, Result, ensure};
use dsh_conform::jobs::decide;
use dsh_guard::{Disk, FileSystem, Guard, NamesOnly, Platform, policy::PolicyGuard};

/// Answer JSON lines with the reference guard's verdicts, for RP or a policy file
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"name":"read","arguments":{"file_path":".env"}}' | dsh-conform decide --workspace .
  echo '{"env":{"Path":"C:\\bin","X_TOKEN":"1"}}' | dsh-conform decide --workspace 'C:\w' --platform windows"#)]
pub struct Args {
    /// The session's folder
    #[arg(long, value_name = "DIR")]
    workspace: String,
    /// Whose rules apply; for another platform than this machine's, names alone are judged
    #[arg(long, value_name = "posix|windows|macos", default_value_t = Platform::NATIVE)]
    platform: Platform,
    /// Decide calls by this policy file [default: rp]
    #[arg(long, value_name = "rp|FILE")]
    policy: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if self.platform != Platform::NATIVE {
            return self.serve(NamesOnly(self.platform), &self.workspace);
        }
        let workspace = std::path::absolute(&self.workspace).context("--workspace")?;
        ensure!(
            workspace.is_dir(),
            "--workspace {} is not a folder",
            self.workspace
        );
        self.serve(
            Disk,
            workspace.to_str().context("--workspace is not UTF-8")?,
        )
    }

    fn serve(&self, fs: impl FileSystem, workspace: &str) -> Result<ExitCode> {
        let named = super::named_policy(self.policy.as_deref())?;
        let place = || format!("--workspace {workspace} on {}", self.platform);
        match named.as_ref().and_then(|policy| policy.own.as_ref()) {
            Some(rules) => self.answer_with(
                &PolicyGuard::new(fs, workspace, &rules.compiled).with_context(place)?,
            ),
            None => self.answer_with(&Guard::new(fs, workspace).with_context(place)?),
        }
    }

    fn answer_with(&self, guard: &impl decide::Decides) -> Result<ExitCode> {
        let mut status = ExitCode::SUCCESS;
        let served = decide::serve(
            guard,
            self.platform,
            io::stdin().lock(),
            io::stdout().lock(),
            |error| status = super::complain(error),
        );
        super::ignore_closed_pipe(served).map(|()| status)
    }
}
