//! Runs cases in one host after another, replacing each that is lost or worn.

use anyhow::{Context, Result, anyhow, ensure};
use dsh_guard::Platform;

use super::{
    Setup,
    boot::{Request, Running, Survey},
    contain,
    site::Site,
};
use crate::{
    clauses::Policy,
    config,
    protocol::{Action, Capability, Env, Observation, Observed, Run, Verb},
    scenario::MAIN,
    subject::{Gap, Kind, Profile, Subject, fixtures::Staged},
    world::{World, canary},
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
            running: Running::boot(setup, &site, &Env::new(), None)?,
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
    site.admit(&mut staged.run.env);
    Ok(staged)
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

    fn run(&mut self, run: &Run) -> Result<Observation> {
        let mut host = self.take_host()?;
        let staged = match host.stage(run) {
            Ok(staged) => staged,
            Err(error) => {
                self.host = Some(host);
                return Err(error);
            }
        };
        let observation = host.running.observe(Request::Run, &staged.run)?;
        self.host = observation.error.is_none().then_some(host);
        Ok(observation)
    }

    /// A host of its own, for what a plugin reads only while it loads.
    fn run_alone(&self, run: &Run) -> Result<Observation> {
        let site = Site::new(&self.setup)?;
        let staged = stage(&site, run, 1)?;
        let mut running = Running::boot(
            &self.setup,
            &site,
            &staged.run.env,
            staged.run.python.as_deref(),
        )?;
        let mut observation = running.observe(Request::Run, &staged.run)?;
        observation.error = observation.error.or_else(|| running.aftermath());
        Ok(observation)
    }

    /// Two kernels in a row tell whether the plugin keeps a copy of the environment, or one kernel for all.
    fn kernel_is_live(&mut self, like: &Run) -> Result<bool> {
        if let Some(is_live) = self.kernel_is_live {
            return Ok(is_live);
        }
        ensure!(
            self.setup.python.is_some(),
            "checking the kernel needs Python: put `python3` on PATH"
        );
        let mut is_live = true;
        for value in ["first", "second"].map(canary) {
            let env = ["LANG", "PYTHONPATH"]
                .map(|name| (name.to_owned(), value.clone()))
                .into();
            let steps = vec![Action {
                agent: MAIN.into(),
                verb: Verb::Kernel,
                awaits_cancellation: false,
            }];
            let observation = self.run(&Run {
                env,
                python: None,
                steps,
                ..like.clone()
            })?;
            let step = observation.steps.first();
            let reason = observation
                .error
                .as_ref()
                .or(step.and_then(|it| it.refused.as_ref()));
            let kernel = step.and_then(|it| it.kernel.as_ref()).with_context(|| {
                format!("the kernel does not start: {}", reason.map_or("", |it| it))
            })?;
            is_live &= kernel.env.values().any(|arrived| arrived.contains(&value));
        }
        Ok(*self.kernel_is_live.insert(is_live))
    }

    /// Runs every case up to its restart, restarts once, and runs the rest of each.
    fn share_restart(&mut self, worlds: &[&World<'_>]) -> Result<Vec<Observation>> {
        let mut host = self.take_host()?;
        let mut halves = Vec::new();
        for world in worlds {
            let mut staged = host.stage(&world.run)?;
            let restart = staged
                .run
                .steps
                .iter()
                .position(|it| matches!(it.verb, Verb::Restart))
                .context("no restart")?;
            let rest = staged.run.steps.split_off(restart).split_off(1);
            let before = host.running.observe(Request::Suspend, &staged.run)?;
            let goes_on = before.error.is_none() && before.steps.len() == restart;
            staged.run.steps = rest;
            halves.push((staged, before, goes_on));
        }
        self.incidents.extend(host.running.aftermath());
        host.running.exit();
        host.running = Running::boot(&self.setup, &host.site, &Env::new(), None)?;
        let mut observations = Vec::new();
        for (staged, mut whole, goes_on) in halves {
            if goes_on {
                let after = host.running.observe(Request::Resume, &staged.run)?;
                whole
                    .steps
                    .extend([Observed::default()].into_iter().chain(after.steps));
                whole.warnings.extend(after.warnings);
                whole.error = after.error;
            }
            observations.push(whole);
        }
        self.host = observations
            .iter()
            .all(|it| it.error.is_none())
            .then_some(host);
        Ok(observations)
    }
}

impl Subject for Worker {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn observe(&mut self, world: &World<'_>) -> Result<Observation> {
        let run = &world.run;
        if world.scenario.restarts() {
            self.share_restart(&[world])?
                .pop()
                .ok_or_else(|| anyhow!("no observation"))
        } else if world.scenario.starts_kernel()
            && (!self.kernel_is_live(run)? || run.python.is_some())
        {
            self.run_alone(run)
        } else {
            self.run(run)
        }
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
        self.incidents.extend(
            self.host
                .take()
                .and_then(|mut host| host.running.aftermath()),
        );
        std::mem::take(&mut self.incidents)
    }
}

fn profile(setup: &Setup, survey: &Survey) -> Result<Profile> {
    use Capability::*;
    let package = &setup.packages[0];
    let (manifest, config) = (&package.manifest, &package.config);
    let has_rp = match &config.rp.switch {
        config::Switch::Commands { on, .. } => survey
            .commands
            .iter()
            .any(|name| on.split(' ').next() == Some(&format!("/{name}"))),
        config::Switch::Absent(_) => true,
    };
    let has_kernel = survey.tools.contains(&setup.rlm.tool);
    let stuck = survey.stuck_parts(&manifest.name);
    ensure!(
        has_rp || has_kernel,
        "{} loads, but shows neither policy: it has no command that enters RP and no `{}` tool. If it has another switch, \
         none, or another tool, say so in dsh-conform.toml (`dsh-conform init` writes one){}",
        manifest.name,
        config.rlm.tool,
        stuck
            .iter()
            .map(|part| format!("\n{part}"))
            .collect::<String>()
    );
    let lacks = |what: String| {
        [what]
            .into_iter()
            .chain(stuck.clone())
            .collect::<Vec<_>>()
            .join("; ")
    };
    let mut unshown = Vec::new();
    unshown
        .extend((!has_rp).then(|| (Policy::Rp, lacks("it has no command that enters RP".into()))));
    unshown.extend((!has_kernel).then(|| {
        (
            Policy::Rlm,
            lacks(format!("it has no `{}` tool", setup.rlm.tool)),
        )
    }));
    let mut capabilities = config.capabilities();
    capabilities.extend([Disk, Turns, Sandbox, Children, Presets, Restart]);
    capabilities.extend(
        [
            (Calls, has_rp),
            (Kernel, has_kernel),
            (Directory, survey.moves_directory),
        ]
        .iter()
        .filter(|it| it.1)
        .map(|it| it.0),
    );
    let exempt = setup.exempt.then(|| {
        format!(
            "its peer range accepts no known host, so the nearest was tried: {}",
            setup.host.label
        )
    });
    let beside = setup.packages[1..]
        .iter()
        .map(|other| format!("{} is loaded beside it", other.manifest.name));
    Ok(Profile {
        name: format!("{} {}", manifest.name, manifest.version)
            .trim_end()
            .to_owned(),
        kind: Kind::Plugin,
        host: setup.host.label.clone(),
        containment: if setup.contained {
            contain::IN_FORCE
        } else {
            "none: the plugin ran with your own rights, as you allowed"
        }
        .into(),
        platforms: vec![Platform::NATIVE],
        capabilities,
        claimed: config.claimed()?,
        declared: config.declared.clone(),
        unshown,
        tools: survey.tools.clone(),
        eval_tool: has_kernel.then(|| setup.rlm.tool.clone()),
        notes: setup
            .packages
            .iter()
            .flat_map(|package| package.notes.clone())
            .chain(exempt)
            .chain(beside)
            .chain(stuck.into_iter().filter(|_| has_rp && has_kernel))
            .collect(),
    })
}
