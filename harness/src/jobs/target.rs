//! What the user asked to check, turned into running subjects.

use std::{path::PathBuf, sync::Arc, time::Duration};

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

pub enum Guard {
    Reference,
    /// The command of an adapter.
    Adapter(String),
    Plugin(Plugin),
}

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

impl Target {
    /// Starts up to `most` subjects on each host in turn, and hands them to `work`.
    pub fn on_each_host(
        &self,
        most: usize,
        mut work: impl FnMut(&mut Subjects) -> Result<()>,
    ) -> Result<()> {
        let jobs = self.jobs.min(most).max(1);
        match &self.guard {
            Guard::Reference => work(&mut start(jobs, || Ok(Simulated::reference()))?),
            Guard::Adapter(command) => {
                let (description, scratch) = (
                    self.description.clone().unwrap_or_default(),
                    self.scratch()?,
                );
                work(&mut start(jobs, || {
                    Adapter::start(command, &description, self.timeout, &scratch)
                })?)
            }
            Guard::Plugin(plugin) => self
                .setups(plugin)?
                .into_iter()
                .try_for_each(|setup| work(&mut boot(setup, jobs)?)),
        }
    }

    fn scratch(&self) -> Result<Scratch> {
        let scratch = Scratch::new(self.keep.as_deref())?;
        if scratch.is_kept() {
            progress::say(&format!("Keeping this run in {}", scratch.path().display()));
        }
        Ok(scratch)
    }

    /// One for each host.
    fn setups(&self, plugin: &Plugin) -> Result<Vec<Setup>> {
        let scratch = Arc::new(self.scratch()?);
        let mut packages = vec![Arc::new(Package::prepare(
            &plugin.source,
            self.description.clone(),
            &scratch,
        )?)];
        for source in &plugin.neighbours {
            packages.push(Arc::new(Package::prepare(source, None, &scratch)?));
        }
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
                timeout: self.timeout,
                scratch: scratch.clone(),
            })
        };
        names.iter().map(setup).collect()
    }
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
