//! Choosing the hosts for a plugin, and starting workers in them.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};

use super::target::{Plugin, Subjects, start};
use crate::{
    policy::{Domain, Policy},
    subject::{
        description::Rlm,
        dsh::{
            NotLoaded, Setup, Worker,
            hosts::{self, Host},
            install,
            interpreters::{self, Interpreter},
            neighbours,
            package::Package,
            proof,
        },
    },
    support::{interrupt, progress, scratch::Scratch},
};

pub struct Hosting<'a> {
    plugin: &'a Plugin,
    packages: Vec<Arc<Package>>,
    python: Option<Interpreter>,
    timeout: Duration,
    scratch: Arc<Scratch>,
    empty: PathBuf,
}

impl<'a> Hosting<'a> {
    pub fn new(
        plugin: &'a Plugin,
        packages: Vec<Package>,
        timeout: Duration,
        scratch: Arc<Scratch>,
    ) -> Result<Self> {
        let empty = scratch.folder("empty")?;
        Ok(Self {
            packages: packages.into_iter().map(Arc::new).collect(),
            python: interpreters::python_for(plugin.python.as_deref(), &empty)?,
            plugin,
            timeout,
            scratch,
            empty,
        })
    }

    /// Starts `jobs` workers on each host in turn, and hands them to `work`.
    pub fn on_each_host(
        &self,
        jobs: usize,
        mut work: impl FnMut(&mut Subjects) -> Result<()>,
    ) -> Result<()> {
        if self.plugin.hosts.is_empty() {
            return work(&mut self.on_default_host(jobs)?);
        }
        // A wrong name is refused before any host has worked.
        let setups = self.plugin.hosts.iter().map(|name| self.setup(name));
        for setup in setups.collect::<Result<Vec<_>>>()? {
            work(&mut boot(setup, jobs)?)?;
        }
        Ok(())
    }

    /// The newest host that the plugin accepts and loads in.
    fn on_default_host(&self, jobs: usize) -> Result<Subjects> {
        let ranges = self.packages[0].manifest.host_ranges();
        let accepted = hosts::accepted(&ranges);
        if let Some(version) = install::npm_fallback(&accepted, &self.empty) {
            let mut setup = self.setup(version)?;
            let note = "this host comes from npm; a newer one needs pip or uv";
            setup.host.notes.push(note.into());
            return boot(setup, jobs);
        }
        let first = accepted.first().copied().unwrap_or(hosts::nearest(&ranges));
        let error = match boot(self.setup(first)?, jobs) {
            Err(error) if error.is::<NotLoaded>() => error,
            outcome => return outcome,
        };
        let mut failures = vec![first_line(&error)];
        for version in accepted.iter().skip(1) {
            progress::say(&format!("The plugin did not load; trying DSH {version}"));
            let failure = match self.setup(version) {
                Ok(mut setup) => {
                    let tried = "this host was tried because the plugin accepts it, and";
                    let notes = failures.iter().map(|it| format!("{tried} {it}"));
                    setup.host.notes.extend(notes);
                    match boot(setup, jobs) {
                        Err(error) if error.is::<NotLoaded>() => error,
                        outcome => return outcome.map_err(|it| also_tried(&it, &failures)),
                    }
                }
                // This machine may lack what that host needs.
                Err(error) => error,
            };
            interrupt::check()?;
            failures.push(first_line(&failure));
        }
        Err(also_tried(&error, &failures[1..]))
    }

    fn setup(&self, host: &str) -> Result<Setup> {
        let host = Host::find(host, &self.empty)?;
        let ranges = self.packages[0].manifest.host_ranges();
        let mut setup = Setup {
            exempt: hosts::accepted(&ranges).is_empty() && !hosts::accepts(&ranges, &host.version),
            host,
            packages: self.packages.clone(),
            kernel_owner: 0,
            containment: self.plugin.containment,
            python: self.python.clone(),
            preset: self.plugin.preset.clone(),
            timeout: self.timeout,
            scratch: self.scratch.clone(),
        };
        proof::establish(&mut setup, false)?;
        Ok(setup)
    }
}

fn boot(mut setup: Setup, jobs: usize) -> Result<Subjects> {
    let _spinner = progress::spinner(&format!("Starting {}", setup.host.label));
    if setup.packages.len() == 1 {
        return start(jobs, || Worker::start(setup.clone(), None));
    }
    let own = neighbours::own_profile(&mut setup)?;
    if !own.shows(Policy::shipped_for(Domain::Kernel)) {
        // Then the eval tool is a neighbour's, and is probed only for exposure.
        let describes_one = |package: &Arc<Package>| package.description.rlm != Rlm::default();
        setup.kernel_owner = setup.packages.iter().position(describes_one).unwrap_or(0);
    }
    start(jobs, || Worker::start(setup.clone(), Some(&own)))
}

fn also_tried(error: &anyhow::Error, failures: &[String]) -> anyhow::Error {
    let lines = failures.iter().map(|it| format!("\nAlso tried: {it}"));
    anyhow!("{error:#}{}", lines.collect::<String>())
}

fn first_line(error: &anyhow::Error) -> String {
    let message = format!("{error:#}");
    message.lines().next().unwrap_or_default().to_owned()
}
