//! What the user asked to check, turned into running subjects.

use std::{
    io::{self, IsTerminal, Write},
    num::NonZeroUsize,
    path::PathBuf,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Result, bail, ensure};

use crate::{
    clauses::Policy,
    config::{Config, Rlm},
    dsh::{
        Setup, Worker, contain,
        hosts::{self, Host},
        interpreters,
        package::Package,
    },
    interrupt, parallel, progress,
    scratch::Scratch,
    subject::{Subject, adapter::Adapter, simulated::Simulated},
};

/// A host takes up to 750 MB, so more than this is only by request.
const MOST_JOBS_BY_DEFAULT: usize = 4;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// A folder, a .tgz, an npm name, a git URL or github:owner/repo#ref [default: the reference guard]
    pub plugin: Option<String>,
    /// Check only this policy [default: whichever the plugin shows]
    #[arg(long)]
    pub policy: Option<Policy>,
    /// A known DSH version, or your own install; repeat it to compare hosts [default: the newest that the plugin accepts]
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

pub type Subjects = Vec<Box<dyn Subject>>;

impl Options {
    /// Starts up to `most` subjects on each host in turn, and hands them to `work`.
    pub fn on_each_host(
        &self,
        most: usize,
        mut work: impl FnMut(&mut Subjects) -> Result<()>,
    ) -> Result<()> {
        let cores =
            thread::available_parallelism().map_or(1, |it| it.get().min(MOST_JOBS_BY_DEFAULT));
        let jobs = self.jobs.map_or(cores, NonZeroUsize::get).min(most).max(1);
        let mut work = |mut subjects: Subjects| {
            let profile = subjects[0].profile();
            if let Some(policy) = self.policy {
                ensure!(
                    profile.shows(policy),
                    "{}. Leave out --policy, or describe it in dsh-conform.toml",
                    profile.lack_of(policy)
                );
            }
            work(&mut subjects)
        };
        let config = self.config.as_deref().map(Config::read).transpose()?;
        // The user is asked first, while Ctrl-C still ends the program at once.
        let contained = self.plugin.is_some() && self.may_run()?;
        interrupt::listen()?;
        if self.plugin.is_none() && self.adapter.is_none() {
            ensure!(
                config.is_none(),
                "--config describes a plugin or an adapter; name one"
            );
            return work(start(jobs, || Ok(Simulated::reference()))?);
        }
        let scratch = Arc::new(Scratch::new(self.keep.as_deref())?);
        if scratch.is_kept() {
            progress::say(&format!("Keeping this run in {}", scratch.path().display()));
        }
        match &self.adapter {
            Some(command) => {
                let config = config.unwrap_or_default();
                work(start(jobs, || {
                    Adapter::start(command, &config, self.timeout, &scratch)
                })?)
            }
            None => self.in_hosts(config, scratch, contained, jobs, work),
        }
    }

    fn in_hosts(
        &self,
        mut config: Option<Config>,
        scratch: Arc<Scratch>,
        contained: bool,
        jobs: usize,
        mut work: impl FnMut(Subjects) -> Result<()>,
    ) -> Result<()> {
        let prepare =
            |source: &String| Package::prepare(source, config.take(), &scratch).map(Arc::new);
        let packages: Vec<_> = self
            .plugin
            .iter()
            .chain(&self.with)
            .map(prepare)
            .collect::<Result<_>>()?;
        let empty = scratch.folder("empty")?;

        let (suited, is_accepted) = hosts::choose(&packages[0].manifest.host_ranges());
        let names = if self.host.is_empty() {
            std::slice::from_ref(&suited.version)
        } else {
            &self.host
        };
        let hosts: Vec<_> = names
            .iter()
            .map(|name| Host::find(name, &empty))
            .collect::<Result<_>>()?;
        let python = interpreters::python(&empty);
        for host in hosts {
            let spinner = progress::spinner(&format!("Starting {}", host.label));
            let mut setup = Setup {
                rlm: packages[0].config.rlm.clone(),
                host,
                packages: packages.clone(),
                exempt: !is_accepted,
                contained,
                python: python.clone(),
                preset: self.preset.clone().unwrap_or_else(|| "standard".into()),
                timeout: self.timeout,
                scratch: scratch.clone(),
            };
            // A plugin answers only for the policies that it shows with nothing beside it.
            let alone = || {
                Worker::start(
                    Setup {
                        packages: packages[..1].into(),
                        ..setup.clone()
                    },
                    None,
                )
                .map(|it| it.profile().clone())
            };
            let own = (packages.len() > 1).then(alone).transpose()?;
            if own.as_ref().is_some_and(|own| !own.shows(Policy::Rlm)) {
                // Then the eval tool is a neighbour's, and is probed only for exposure.
                let mut described = packages.iter().map(|package| &package.config.rlm);
                setup.rlm = described
                    .find(|rlm| **rlm != Rlm::default())
                    .cloned()
                    .unwrap_or_default();
            }
            let subjects = start(jobs, || Worker::start(setup.clone(), own.as_ref()))?;
            drop(spinner);
            work(subjects)?;
        }
        Ok(())
    }

    /// Whether the plugin will be contained; an error if it cannot be and the user does not agree.
    fn may_run(&self) -> Result<bool> {
        let Err(cause) = contain::available(Scratch::new(None)?.path()) else {
            return Ok(true);
        };
        let cause = format!("{cause:#}");
        let cause = cause
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        let warning = format!(
            "the plugin cannot be contained here ({cause}), so it would run with all your rights"
        );
        if self.allow_uncontained {
            return Ok(false);
        }
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            write!(io::stderr(), "Warning: {warning}. Run it anyway? [y/N] ")?;
            let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
            if matches!(answer.trim(), "y" | "Y" | "yes") {
                return Ok(false);
            }
        }
        bail!("{warning}. If you trust it, pass --allow-uncontained")
    }
}

fn start<S: Subject + 'static>(
    jobs: usize,
    make: impl Fn() -> Result<S> + Sync,
) -> Result<Subjects> {
    parallel::map(&mut vec![(); jobs], &vec![(); jobs], |_, _| {
        Ok(Box::new(make()?) as _)
    })
    .into_iter()
    .collect()
}
