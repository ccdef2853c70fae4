//! Runs cases in one host after another, replacing each that is lost or worn.

use anyhow::{Context, Result, ensure};

use super::{
    Setup,
    boot::{Request, Running},
    profile::profile,
    site::{Site, Start},
};
use crate::{
    policy::Duty,
    scenario::{
        Boot, Env, KernelOutcome, Verb,
        world::{World, canary},
    },
    subject::{
        Gap, Profile, Subject,
        fixtures::Staged,
        protocol::{Observation, Observed, Run},
    },
};

/// Hosts and plugins keep something of every session, so a host serves only so many steps.
const STEPS_PER_HOST: usize = 20_000;
/// What a new session weighs against that, in steps.
const SESSION_WEAR: usize = 25;

pub struct Worker {
    setup: Setup,
    profile: Profile,
    host: Option<Host>,
    /// Whether the kernel sees variables that are planted after the plugin has loaded.
    kernel_is_live: Option<bool>,
    /// If it does not, the host that was started with these variables, for the next case that has the same.
    started_with: Option<(Env, Host)>,
    /// What went wrong and is in no case's observation.
    incidents: Vec<String>,
}

/// The process comes first, so that it is stopped before its folders are removed.
struct Host {
    running: Running,
    site: Site,
    runs: u64,
    wear: usize,
}

impl Host {
    fn boot(setup: &Setup) -> Result<Self> {
        let site = Site::new(setup)?;
        Ok(Self {
            running: Running::boot(setup, &site, &Start::default())?,
            site,
            runs: 0,
            wear: 0,
        })
    }

    fn stage(&mut self, run: &Run) -> Result<Staged> {
        self.runs += 1;
        // A direct call leaves nothing in the log.
        self.wear += SESSION_WEAR + run.steps.len() / if run.direct { 4 } else { 1 };
        stage(&self.site, run, self.runs)
    }
}

fn stage(site: &Site, run: &Run, id: u64) -> Result<Staged> {
    let mut staged = site.stage.lay_out(run, id)?;
    site.admit(&mut staged.run.setting.env);
    Ok(staged)
}

/// Whether it has several steps, and asks nothing of the boot but its variables. `PATH` leads into
/// the case's own tree, so it is never the same twice.
fn is_about_kernel_life(world: &World<'_>) -> bool {
    let (scenario, setting) = (world.scenario, &world.setting);
    let asks_more = setting.boot.is_some() || setting.python.is_some() || scenario.restarts();
    scenario.steps.len() > 1 && !asks_more && !setting.env.contains_key("PATH")
}

impl Worker {
    /// `alone` is the plugin's profile with no other plugin beside it, if there are others.
    pub fn start(setup: Setup, alone: Option<&Profile>) -> Result<Self> {
        let host = Host::boot(&setup)?;
        let mut profile = profile(&setup, &host.running.survey)?;
        if let Some(alone) = alone {
            profile.capabilities.clone_from(&alone.capabilities);
            profile.unshown.clone_from(&alone.unshown);
        }
        Ok(Self {
            profile,
            setup,
            host: Some(host),
            kernel_is_live: None,
            started_with: None,
            incidents: Vec::new(),
        })
    }

    /// The caller puts the host back only if all went well, so a doubtful one is never reused.
    fn take_host(&mut self) -> Result<Host> {
        if let Some(mut worn) = self.host.take_if(|host| host.wear >= STEPS_PER_HOST) {
            self.incidents.extend(worn.running.aftermath());
        }
        self.host.take().map_or_else(|| Host::boot(&self.setup), Ok)
    }

    fn run(&mut self, run: &Run, awaits_cancellation: bool) -> Result<Observation> {
        let mut host = self.take_host()?;
        let staged = match host.stage(run) {
            Ok(staged) => staged,
            Err(error) => {
                self.host = Some(host);
                return Err(error);
            }
        };
        let observation = host
            .running
            .observe(Request::Run, &staged.run, awaits_cancellation)?;
        let mut calls = observation.steps.iter().flat_map(|step| &step.calls);
        if calls.any(|call| call.after.is_some()) {
            // The plugin's own tools may have changed its rules for good.
            self.incidents.extend(host.running.aftermath());
        } else {
            self.host = observation.error.is_none().then_some(host);
        }
        Ok(observation)
    }

    fn awaits_cancellation(&self, world: &World<'_>) -> bool {
        let clauses =
            [Duty::Cancel, Duty::CancelChild].map(|duty| world.scenario.policy.clause_for(duty));
        clauses
            .into_iter()
            .flatten()
            .any(|clause| self.profile.claims(clause))
    }

    /// Whether the case needs a host that starts with its setting, for what a plugin reads only while it loads.
    fn needs_own_boot(&mut self, world: &World<'_>) -> Result<bool> {
        let setting = &world.setting;
        if world.scenario.starts_kernel() {
            ensure!(
                self.setup.python.is_some(),
                "checking the kernel needs Python: put `python3` on PATH"
            );
            return Ok(setting.boot.is_some()
                || setting.python.is_some()
                || !self.kernel_is_live(&Run::new(world))?);
        }
        let is_unused = self.host.as_ref().is_none_or(|host| host.runs == 0);
        Ok(setting
            .boot
            .is_some_and(|boot| boot == Boot::InWorkspace || !is_unused))
    }

    /// A host that starts with the case's setting, and the case on its disk.
    fn boot_for(&self, world: &World<'_>) -> Result<(Host, Start, Staged)> {
        let site = Site::new(&self.setup)?;
        let staged = stage(&site, &Run::new(world), 1)?;
        let setting = &staged.run.setting;
        let start = Start {
            env: setting.env.clone(),
            python: setting.python.clone(),
            directory: (setting.boot == Some(Boot::InWorkspace))
                .then(|| setting.workspace.clone().into()),
        };
        let running = Running::boot(&self.setup, &site, &start)?;
        let host = Host {
            running,
            site,
            runs: 1,
            wear: 0,
        };
        Ok((host, start, staged))
    }

    /// Cases on a kernel's life differ in their steps and not in their variables, so they can follow
    /// each other in one host, as they do for a plugin that needs no boot.
    fn run_after_alike(&mut self, world: &World<'_>) -> Result<Observation> {
        let env = &world.setting.env;
        let (mut host, staged) = match self.started_with.take_if(|(started, _)| started == env) {
            Some((_, mut host)) => {
                let staged = host.stage(&Run::new(world))?;
                (host, staged)
            }
            None => {
                self.retire_started_with();
                let (host, _, staged) = self.boot_for(world)?;
                (host, staged)
            }
        };
        let awaits = self.awaits_cancellation(world);
        let observation = host.running.observe(Request::Run, &staged.run, awaits)?;
        if observation.error.is_none() && observation.steps.iter().all(|it| it.refused.is_none()) {
            self.started_with = Some((env.clone(), host));
        }
        Ok(observation)
    }

    fn retire_started_with(&mut self) {
        if let Some((_, mut host)) = self.started_with.take() {
            self.incidents.extend(host.running.aftermath());
        }
    }

    fn run_alone(&mut self, world: &World<'_>) -> Result<Observation> {
        let (mut host, start, staged) = self.boot_for(world)?;
        let awaits = self.awaits_cancellation(world);
        let mut observation = if world.scenario.restarts() {
            self.across_restart(&mut host, &start, vec![(staged, awaits)])?
                .remove(0)
        } else {
            host.running.observe(Request::Run, &staged.run, awaits)?
        };
        observation.error = observation.error.or_else(|| host.running.aftermath());
        Ok(observation)
    }

    /// Two kernels in a row tell whether the plugin keeps a copy of the environment, or one kernel for all.
    fn kernel_is_live(&mut self, like: &Run) -> Result<bool> {
        if let Some(is_live) = self.kernel_is_live {
            return Ok(is_live);
        }
        let mut is_live = true;
        for round in ["first", "second"] {
            let mut probe = Run {
                steps: vec![
                    Verb::Kernel {
                        expected: KernelOutcome::Starts,
                    }
                    .into(),
                ],
                ..like.clone()
            };
            // Each has its own value, or one that arrives would count as a leak of the other.
            probe.setting.env = ["LANG", "PYTHONPATH"]
                .map(|name| (name.to_owned(), canary(&format!("{round} {name}"))))
                .into();
            probe.setting.python = None;
            let observation = self.run(&probe, false)?;
            let step = observation.steps.first();
            let reason = observation
                .error
                .as_ref()
                .or(step.and_then(|it| it.refused.as_ref()));
            let kernel = step.and_then(|it| it.kernel.as_ref()).with_context(|| {
                format!("the kernel does not start: {}", reason.map_or("", |it| it))
            })?;
            let has_arrived = |value: &String| kernel.env.values().any(|it| it.contains(value));
            is_live &= probe.setting.env.values().any(has_arrived);
        }
        Ok(*self.kernel_is_live.insert(is_live))
    }

    fn share_restart(&mut self, worlds: &[&World<'_>]) -> Result<Vec<Observation>> {
        let mut host = self.take_host()?;
        let mut cases = Vec::new();
        for world in worlds {
            cases.push((
                host.stage(&Run::new(world))?,
                self.awaits_cancellation(world),
            ));
        }
        let observations = self.across_restart(&mut host, &Start::default(), cases)?;
        self.host = observations
            .iter()
            .all(|it| it.error.is_none())
            .then_some(host);
        Ok(observations)
    }

    /// Runs every case up to its restart, restarts once, and runs the rest of each. With each case
    /// comes whether its cancellations are awaited.
    fn across_restart(
        &mut self,
        host: &mut Host,
        start: &Start,
        cases: Vec<(Staged, bool)>,
    ) -> Result<Vec<Observation>> {
        let mut halves = Vec::new();
        for (mut staged, awaits) in cases {
            let steps = &mut staged.run.steps;
            let restart = steps
                .iter()
                .position(|step| step.verb == Verb::Restart)
                .context("no restart")?;
            let rest = steps.split_off(restart).split_off(1);
            let before = host
                .running
                .observe(Request::Suspend, &staged.run, awaits)?;
            let goes_on = before.error.is_none() && before.steps.len() == restart;
            staged.run.steps = rest;
            halves.push((staged, before, goes_on, awaits));
        }
        self.incidents.extend(host.running.aftermath());
        host.running.exit();
        host.running = Running::boot(&self.setup, &host.site, start)?;
        let mut observations = Vec::new();
        for (staged, mut whole, goes_on, awaits) in halves {
            if goes_on {
                let after = host.running.observe(Request::Resume, &staged.run, awaits)?;
                whole.steps.push(Observed::default());
                whole.steps.extend(after.steps);
                whole.warnings.extend(after.warnings);
                whole.error = after.error;
            }
            observations.push(whole);
        }
        Ok(observations)
    }
}

impl Subject for Worker {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn observe(&mut self, world: &World<'_>) -> Result<Observation> {
        if self.needs_own_boot(world)? {
            if is_about_kernel_life(world) {
                self.run_after_alike(world)
            } else {
                self.run_alone(world)
            }
        } else if world.scenario.restarts() {
            Ok(self.share_restart(&[world])?.remove(0))
        } else {
            self.run(&Run::new(world), self.awaits_cancellation(world))
        }
    }

    fn boots_for_variables(&mut self, like: &World<'_>) -> bool {
        // The case itself will meet the error, and report it.
        self.needs_own_boot(like).unwrap_or(false)
    }

    fn start_afresh(&mut self) -> bool {
        self.retire_started_with();
        if let Some(mut used) = self.host.take_if(|host| host.runs > 0) {
            self.incidents.extend(used.running.aftermath());
        }
        true
    }

    fn observe_restarts(&mut self, worlds: &[&World<'_>]) -> Vec<Result<Observation>> {
        match self.share_restart(worlds) {
            Ok(observations) => observations.into_iter().map(Ok).collect(),
            Err(error) => {
                if !error.is::<Gap>() {
                    self.incidents
                        .push(format!("in the cases that share a restart, {error:#}"));
                }
                // One case must not cost the others their result.
                worlds.iter().map(|world| self.observe(world)).collect()
            }
        }
    }

    fn finish(&mut self) -> Vec<String> {
        self.retire_started_with();
        self.incidents.extend(
            self.host
                .take()
                .and_then(|mut host| host.running.aftermath()),
        );
        std::mem::take(&mut self.incidents)
    }
}
