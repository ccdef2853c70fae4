//! What the user asked to check, turned into running subjects.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;

use super::hosting::Hosting;
use crate::{
    policy::Policy,
    subject::{
        Subject,
        adapter::Adapter,
        description::Description,
        dsh::{contain::Containment, package::Package},
        simulated::Simulated,
    },
    support::{parallel, progress, scratch::Scratch},
};

#[derive(Clone)]
pub struct Target {
    pub guard: Guard,
    /// In place of the guard's own.
    pub description: Option<Description>,
    /// How many subjects may work at once.
    pub jobs: usize,
    pub timeout: Duration,
    /// Where to keep what the run leaves.
    pub keep: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Guard {
    Reference,
    /// The command of an adapter.
    Adapter(String),
    Plugin(Plugin),
}

#[derive(Clone)]
pub struct Plugin {
    pub source: String,
    /// The sources of other plugins to load beside it.
    pub neighbours: Vec<String>,
    /// Empty for the one that suits the plugin best.
    pub hosts: Vec<String>,
    pub preset: String,
    /// In place of the one on `PATH`.
    pub python: Option<PathBuf>,
    pub containment: Containment,
}

pub type Subjects = Vec<Box<dyn Subject>>;

/// A target whose files are at hand, so that its description is known.
pub struct Prepared {
    target: Target,
    scratch: Option<Arc<Scratch>>,
    /// The plugin, then its neighbours.
    packages: Vec<Package>,
}

impl Target {
    pub fn prepare(self) -> Result<Prepared> {
        if matches!(self.guard, Guard::Reference) {
            return Ok(Prepared {
                target: self,
                scratch: None,
                packages: Vec::new(),
            });
        }
        let scratch = Scratch::new(self.keep.as_deref())?;
        if scratch.is_kept() {
            progress::say(&format!("Keeping this run in {}", scratch.path().display()));
        }
        let mut packages = Vec::new();
        if let Guard::Plugin(plugin) = &self.guard {
            packages.push(Package::prepare(
                &plugin.source,
                self.description.clone(),
                &scratch,
                plugin.containment,
            )?);
            for source in &plugin.neighbours {
                packages.push(Package::prepare(
                    source,
                    None,
                    &scratch,
                    plugin.containment,
                )?);
            }
        }
        Ok(Prepared {
            target: self,
            scratch: Some(Arc::new(scratch)),
            packages,
        })
    }
}

impl Prepared {
    /// The description in force, which a job may still adapt to its policy.
    pub fn description(&mut self) -> &mut Description {
        match self.packages.first_mut() {
            Some(package) => &mut package.description,
            None => self.target.description.get_or_insert_default(),
        }
    }

    /// How many subjects may work at once.
    pub fn jobs(&mut self) -> &mut usize {
        &mut self.target.jobs
    }

    /// The policy to check: the one that was named, or else the description's own.
    pub fn settle_policy(&mut self, named: Option<Arc<Policy>>) -> Option<Arc<Policy>> {
        let description = self.description();
        let policy = named.or(description.policy.take())?;
        description.adopt(&policy);
        Some(policy)
    }

    /// Our copy of the plugin's files, if the guard is one.
    pub fn plugin_folder(&self) -> Option<&Path> {
        self.packages.first().map(|package| package.root.as_path())
    }

    /// Starts up to `most` subjects on each host in turn, and hands them to `work`.
    pub fn on_each_host(
        self,
        most: usize,
        mut work: impl FnMut(&mut Subjects) -> Result<()>,
    ) -> Result<()> {
        let Self {
            target,
            scratch,
            packages,
        } = self;
        let (jobs, timeout) = (target.jobs.min(most).max(1), target.timeout);
        let description = target.description.unwrap_or_default();
        match (target.guard, scratch) {
            (Guard::Adapter(command), Some(scratch)) => work(&mut start(jobs, || {
                Adapter::start(&command, &description, timeout, &scratch)
            })?),
            (Guard::Plugin(plugin), Some(scratch)) => {
                Hosting::new(&plugin, packages, timeout, scratch)?.on_each_host(jobs, work)
            }
            _ => work(&mut start(jobs, || Ok(Simulated::described(&description)))?),
        }
    }
}

pub(super) fn start<S: Subject + 'static>(
    jobs: usize,
    make: impl Fn() -> Result<S> + Sync,
) -> Result<Subjects> {
    parallel::map(&mut vec![(); jobs], &vec![(); jobs], |_, _| {
        Ok(Box::new(make()?) as _)
    })
    .into_iter()
    .collect()
}
