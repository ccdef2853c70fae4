//! The flags that say what to check: as they are parsed, and then resolved.

use std::{
    io::{self, IsTerminal, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use dsh_conform::{
    jobs::target::{Guard, Plugin, Prepared, Target},
    policy::Policy,
    subject::{description::Description, dsh::contain::Containment},
    support::{interrupt, scratch::Scratch, text},
};
use serde_json::{Value, json};

/// A host takes up to 750 MB, so more than this is only by request.
const MOST_JOBS_BY_DEFAULT: usize = 4;
const DEFAULT_TIMEOUT: &str = "20s";

/// What to add to the warning on a system for which there is no containment.
const SAFE_WAY: &str = if cfg!(target_os = "linux") {
    ""
} else if cfg!(windows) {
    ". The safe way is to run dsh-conform in WSL 2 or in a Linux container"
} else {
    ". The safe way is to run dsh-conform in a Linux container"
};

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
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT, value_parser = humantime::parse_duration)]
    pub timeout: Duration,
    /// Keep the fixtures, the host's log and everything sent and received, in a new folder here
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// Run the plugin with your own rights if this system cannot contain it
    #[arg(long)]
    pub allow_uncontained: bool,
}

impl Flags {
    /// As if the plugin were the only argument.
    pub fn of_plugin(source: &str) -> Result<Self> {
        let command = <Self as clap::Args>::augment_args(clap::Command::new("dsh-conform"));
        let matches = command.try_get_matches_from(["dsh-conform", "--", source])?;
        Ok(clap::FromArgMatches::from_arg_matches(&matches)?)
    }

    /// Fetches the target, and finds the one policy to check, if there is one.
    pub fn prepare(&self, target: Target) -> Result<(Prepared, Option<Arc<Policy>>)> {
        let named = super::named_policy(self.policy.as_deref())?;
        let mut prepared = target.prepare()?;
        let policy = prepared.settle_policy(named);
        Ok((prepared, policy))
    }

    pub fn description(&self) -> Result<Option<Description>> {
        self.config.as_deref().map(Description::read).transpose()
    }

    /// It may ask the user, so it comes before any work. From then on Ctrl-C is only a flag.
    pub fn resolve(&self) -> Result<Target> {
        let description = self.description()?;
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
            "the plugin cannot be contained here ({cause}), so it would run with all your rights{SAFE_WAY}"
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

    /// The files and folders on this machine that the flags name.
    pub fn local_files(&self) -> Vec<PathBuf> {
        let adapter = self.adapter.as_deref().and_then(shlex::split);
        let adapter = adapter.unwrap_or_default();
        let names = [
            self.plugin.as_slice(),
            &self.with,
            self.policy.as_slice(),
            &adapter,
        ];
        let paths = names.into_iter().flatten().map(PathBuf::from);
        let paths = paths.chain(self.config.clone());
        paths.filter(|path| path.exists()).collect()
    }

    /// The same for the same subject, however its paths are spelled.
    pub fn identity(&self) -> Value {
        let all = |names: &[String]| names.iter().map(real_name).collect::<Vec<_>>();
        json!({
            "plugin": all(self.plugin.as_slice()),
            "policy": all(self.policy.as_slice()),
            "hosts": all(&self.host),
            "with": all(&self.with),
            "config": self.config.as_ref().map(real_name),
            "adapter": self.adapter.as_ref().map(|command| (command, real_name("."))),
            "preset": self.preset,
            "python": self.python.as_ref().map(|path| path.display().to_string()),
        })
    }

    /// The command that repeats a check of the same subject.
    pub fn check_command(&self) -> String {
        let mut words = vec!["dsh-conform", "check"];
        words.extend(self.plugin.as_deref());
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let python = self.python.as_ref().map(|path| path.display().to_string());
        let timeout = humantime::format_duration(self.timeout).to_string();
        let timeout = Some(timeout).filter(|it| it != DEFAULT_TIMEOUT);
        let lists = [
            ("--policy", self.policy.as_slice()),
            ("--host", &self.host[..]),
            ("--config", config.as_slice()),
            ("--adapter", self.adapter.as_slice()),
            ("--with", &self.with),
            ("--preset", self.preset.as_slice()),
            ("--python", python.as_slice()),
            ("--timeout", timeout.as_slice()),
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

/// The real path of a file, and any other name as it is.
pub fn real_name(name: impl AsRef<Path>) -> String {
    let path = dunce::canonicalize(&name).unwrap_or_else(|_| name.as_ref().into());
    path.display().to_string()
}
