//! The flags that say what to check: as they are parsed, and then resolved.

use std::{
    io::{self, IsTerminal, Write},
    num::NonZeroUsize,
    path::PathBuf,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use dsh_conform::{
    jobs::target::{Guard, Plugin, Target},
    policy::Policy,
    subject::{description::Description, dsh::contain::Containment},
    support::{interrupt, scratch::Scratch, text},
};

/// A host takes up to 750 MB, so more than this is only by request.
const MOST_JOBS_BY_DEFAULT: usize = 4;

#[derive(Debug, clap::Args)]
pub struct Flags {
    /// A folder, a .tgz, an npm name, a git URL or github:owner/repo#ref [default: the reference guard]
    pub plugin: Option<String>,
    /// Check only this policy, or the promises in this file [default: whichever the plugin shows]
    #[arg(long, value_name = "rp|rlm|FILE")]
    pub policy: Option<String>,
    /// A DSH version, `latest`, or your own install; repeat it to compare hosts [default: the newest that the plugin accepts]
    #[arg(long, value_name = "VERSION|PATH", requires = "plugin")]
    pub host: Vec<String>,
    /// The plugin's description [default: its dsh-conform.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Check the guard behind this command, over JSON lines
    #[arg(long, value_name = "COMMAND", conflicts_with = "plugin")]
    pub adapter: Option<String>,
    /// Load another plugin beside it (repeatable)
    #[arg(long, value_name = "PLUGIN", requires = "plugin")]
    pub with: Vec<String>,
    /// The agent preset of cases that name none [default: standard]
    #[arg(long, value_name = "NAME", requires = "plugin")]
    pub preset: Option<String>,
    /// The Python program or virtual environment of the plugin's kernel [default: python3 on PATH]
    #[arg(long, value_name = "PATH", requires = "plugin")]
    pub python: Option<PathBuf>,
    /// How many hosts work at once [default: the cores, up to 4]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How long one case may take; a boot may take twice that
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = humantime::parse_duration)]
    pub timeout: Duration,
    /// Keep the fixtures, the host's log and everything sent and received, in a new folder here
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// Run the plugin with your own rights if this system cannot contain it
    #[arg(long)]
    pub allow_uncontained: bool,
}

impl Flags {
    pub fn policy(&self) -> Result<Option<Arc<Policy>>> {
        self.policy
            .as_deref()
            .map(Policy::named)
            .transpose()
            .context("--policy")
    }

    /// It may ask the user, so it comes before any work. From then on Ctrl-C is only a flag.
    pub fn resolve(&self) -> Result<Target> {
        let description = self.config.as_deref().map(Description::read).transpose()?;
        let guard = match (&self.plugin, &self.adapter) {
            (Some(source), _) => Guard::Plugin(Plugin {
                source: source.clone(),
                neighbours: self.with.clone(),
                hosts: self.host.clone(),
                preset: self.preset.clone().unwrap_or_else(|| "standard".into()),
                python: self.python.clone(),
                containment: self.containment()?,
            }),
            (None, Some(command)) => Guard::Adapter(command.clone()),
            (None, None) => {
                ensure!(
                    description.is_none(),
                    "--config describes a plugin or an adapter; name one"
                );
                Guard::Reference
            }
        };
        interrupt::listen()?;
        let cores =
            thread::available_parallelism().map_or(1, |it| it.get().min(MOST_JOBS_BY_DEFAULT));
        let jobs = self.jobs.map_or(cores, NonZeroUsize::get);
        Ok(Target {
            guard,
            description,
            jobs,
            timeout: self.timeout,
            keep: self.keep.clone(),
        })
    }

    /// An error if the plugin cannot be contained and the user does not agree to that.
    fn containment(&self) -> Result<Containment> {
        let cause = match Containment::find(Scratch::new(None)?.path()) {
            Ok(containment) => return Ok(containment),
            Err(cause) => format!("{cause:#}"),
        };
        let cause = cause
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        let warning = format!(
            "the plugin cannot be contained here ({cause}), so it would run with all your rights"
        );
        if self.allow_uncontained {
            return Ok(Containment::Waived);
        }
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            write!(io::stderr(), "Warning: {warning}. Run it anyway? [y/N] ")?;
            let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
            if matches!(answer.trim(), "y" | "Y" | "yes") {
                return Ok(Containment::Waived);
            }
        }
        bail!("{warning}. If you trust it, pass --allow-uncontained")
    }

    /// The command that repeats a check of the same subject.
    pub fn check_command(&self) -> String {
        let mut words = vec!["dsh-conform", "check"];
        words.extend(self.plugin.as_deref());
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let python = self.python.as_ref().map(|path| path.display().to_string());
        let lists = [
            ("--policy", self.policy.as_slice()),
            ("--host", &self.host[..]),
            ("--config", config.as_slice()),
            ("--adapter", self.adapter.as_slice()),
            ("--with", &self.with),
            ("--preset", self.preset.as_slice()),
            ("--python", python.as_slice()),
        ];
        for (flag, values) in lists {
            words.extend(values.iter().flat_map(|value| [flag, value]));
        }
        words.extend(self.allow_uncontained.then_some("--allow-uncontained"));
        words
            .into_iter()
            .map(text::shell_word)
            .collect::<Vec<_>>()
            .join(" ")
    }
}
