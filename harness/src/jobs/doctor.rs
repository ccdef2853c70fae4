//! What this machine offers a check: containment, a cache, interpreters, and hosts that work.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use crate::{
    subject::dsh::{
        Setup,
        contain::Containment,
        hosts::{self, Host},
        install,
        interpreters::{self, Interpreter},
        machine, proof,
    },
    support::{files, interrupt, scratch::Scratch},
};

pub struct Options {
    /// Empty for the cached ones, or else the newest known.
    pub hosts: Vec<String>,
    pub preset: String,
    pub python: Option<PathBuf>,
    /// Whether to prove a host whose proof is cached.
    pub again: bool,
}

pub struct Examination {
    pub containment: Result<Containment>,
    pub scratch: Result<PathBuf>,
    pub cache: PathBuf,
    pub python: Option<Interpreter>,
    pub node: Result<Interpreter>,
    /// By the name that `--host` takes.
    pub hosts: Vec<(String, Result<Host>)>,
}

pub fn examine(options: &Options) -> Result<Examination> {
    let scratch = Arc::new(Scratch::new(None)?);
    let empty = scratch.folder("empty")?;
    let containment = Containment::find(&empty);
    let python = interpreters::python_for(options.python.as_deref(), &empty)?;
    let prove = |name: &str| {
        machine::ensure_scratch_runs_programs(scratch.path())?;
        let mut setup = Setup {
            host: Host::find(name, &empty)?,
            packages: Vec::new(),
            exempt: false,
            // No stranger's code runs here.
            containment: *containment.as_ref().unwrap_or(&Containment::Waived),
            python: python.clone(),
            kernel_owner: 0,
            preset: options.preset.clone(),
            timeout: proof::LEAST_TIMEOUT,
            scratch: scratch.clone(),
        };
        proof::establish(&mut setup, options.again)?;
        Ok(setup.host)
    };
    let mut hosts = Vec::new();
    for name in host_names(options)? {
        let host = prove(&name);
        interrupt::check()?;
        hosts.push((name, host));
    }
    Ok(Examination {
        scratch: machine::ensure_scratch_runs_programs(scratch.path())
            .map(|()| std::env::temp_dir()),
        cache: files::cache()?,
        node: interpreters::node(&empty),
        containment,
        python,
        hosts,
    })
}

fn host_names(options: &Options) -> Result<Vec<String>> {
    let mut names = options.hosts.clone();
    if names.is_empty() {
        names = install::cached()?;
    }
    if names.is_empty() {
        names.push(hosts::known()[0].version.clone());
    }
    Ok(names)
}

impl Examination {
    /// Whether a check can run, contained, on each host. Only some checks need Python or Node.
    pub fn is_ready(&self) -> bool {
        let hosts_work = self.hosts.iter().all(|(_, host)| host.is_ok());
        self.containment.is_ok() && self.scratch.is_ok() && hosts_work
    }
}
