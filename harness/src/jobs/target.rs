//! What the user asked to check, turned into running subjects.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;

use crate::{
    policy::{Domain, Policy},
    subject::{
        Subject,
        adapter::Adapter,
        description::{Description, Rlm},
        dsh::{
            Setup, Worker,
            contain::Containment,
            hosts::{self, Host},
            interpreters,
            package::Package,
        },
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
            )?);
            for source in &plugin.neighbours {
                packages.push(Package::prepare(source, None, &scratch)?);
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
                let setups = setups(&plugin, packages, timeout, &scratch)?;
                setups
                    .into_iter()
                    .try_for_each(|setup| work(&mut boot(setup, jobs)?))
            }
            _ => work(&mut start(jobs, || Ok(Simulated::described(&description)))?),
        }
    }
}

/// One for each host.
fn setups(
    plugin: &Plugin,
    packages: Vec<Package>,
    timeout: Duration,
    scratch: &Arc<Scratch>,
) -> Result<Vec<Setup>> {
    let packages: Vec<_> = packages.into_iter().map(Arc::new).collect();
    let empty = scratch.folder("empty")?;
    let (suited, is_accepted) = hosts::choose(&packages[0].manifest.host_ranges());
    let names = if plugin.hosts.is_empty() {
        std::slice::from_ref(&suited.version)
    } else {
        &plugin.hosts
    };
    let python = interpreters::python(&empty);
    let setup = |name: &String| {
        Ok(Setup {
            host: Host::find(name, &empty)?,
            packages: packages.clone(),
            kernel_owner: 0,
            exempt: !is_accepted,
            containment: plugin.containment,
            python: python.clone(),
            preset: plugin.preset.clone(),
            timeout,
            scratch: scratch.clone(),
        })
    };
    names.iter().map(setup).collect()
}

fn boot(mut setup: Setup, jobs: usize) -> Result<Subjects> {
    let _spinner = progress::spinner(&format!("Starting {}", setup.host.label));
    if setup.packages.len() == 1 {
        return start(jobs, || Worker::start(setup.clone(), None));
    }
    // A plugin answers only for the policies that it shows with nothing beside it.
    let alone = Worker::start(
        Setup {
            packages: setup.packages[..1].into(),
            ..setup.clone()
        },
        None,
    )?
    .profile()
    .clone();
    if !alone.shows(Policy::shipped_for(Domain::Kernel)) {
        // Then the eval tool is a neighbour's, and is probed only for exposure.
        let describes_one = |package: &Arc<Package>| package.description.rlm != Rlm::default();
        setup.kernel_owner = setup.packages.iter().position(describes_one).unwrap_or(0);
    }
    start(jobs, || Worker::start(setup.clone(), Some(&alone)))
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
