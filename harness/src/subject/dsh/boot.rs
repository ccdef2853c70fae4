//! One running host, and the proof that the plugin is active in it.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{
    Setup,
    site::{Site, Start},
};
use crate::{
    policy::Expect,
    subject::{
        peer::Peer,
        protocol::{Observation, Run},
    },
};

/// Booting takes longer than any case.
const BOOT_TIMEOUTS: u32 = 2;

/// The driver's lines: the adapter protocol's `run`, and what only a host needs.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request<'a> {
    Hello,
    Run(Order<'a>),
    /// Runs the steps, and leaves the sessions stored.
    Suspend(Order<'a>),
    /// Resumes the sessions that `suspend` left, and runs the steps.
    Resume(Order<'a>),
    /// Answered once what the cases left running has had time to go wrong.
    Linger,
    Exit,
}

#[derive(Serialize)]
pub struct Order<'a> {
    #[serde(flatten)]
    run: &'a Run,
    /// The steps after which the driver waits for a cancellation.
    awaited: Vec<usize>,
    /// The steps whose bodies need not run.
    settled: Vec<usize>,
}

/// What the driver found once the host was up.
#[derive(Deserialize)]
pub struct Survey {
    error: Option<String>,
    rows: Vec<Row>,
    /// What the rows load in their turn, and is not running.
    parts: Vec<Row>,
    warnings: Vec<String>,
    pub tools: Vec<String>,
    pub commands: Vec<String>,
    pub moves_directory: bool,
}

#[derive(Deserialize)]
struct Row {
    id: String,
    module: String,
    disabled: bool,
    fault: Option<String>,
}

pub struct Running {
    peer: Peer,
    timeout: std::time::Duration,
    /// The host writes its session logs late, so killing it would cut short the ones that are kept.
    owes_logs: bool,
    pub survey: Survey,
}

impl Running {
    pub fn boot(setup: &Setup, site: &Site, start: &Start) -> Result<Self> {
        let launch = site.launch(setup, start)?;
        let command = setup.containment.command(&launch)?;
        let mut peer = Peer::spawn(
            command,
            Some(site.tag.clone()),
            site.stage.keep.then_some(&site.stage.private),
        )?;
        let survey: Survey = peer.ask(&Request::Hello, setup.timeout * BOOT_TIMEOUTS).with_context(|| {
            format!(
                "{} did not come up with the plugin; look for what it does while loading (--keep DIR keeps the log)",
                setup.host.label
            )
        })?;
        let output = peer.output();
        if let Err(error) = survey.prove_active(setup) {
            let context = setup
                .packages
                .iter()
                .flat_map(|package| &package.notes)
                .chain(&survey.warnings);
            bail!(
                "{error}{}{output}",
                context.map(|line| format!("\n{line}")).collect::<String>()
            );
        }
        Ok(Self {
            peer,
            timeout: setup.timeout,
            owes_logs: site.stage.keep,
            survey,
        })
    }

    /// With `awaits_cancellation`, the driver waits for one after each denial that is expected.
    pub fn observe<'a>(
        &mut self,
        request: fn(Order<'a>) -> Request<'a>,
        run: &'a Run,
        awaits_cancellation: bool,
    ) -> Result<Observation> {
        let expects_denial = |&step: &usize| {
            run.steps[step]
                .calls()
                .iter()
                .any(|call| call.expect == Expect::Deny)
        };
        let awaited =
            (0..run.steps.len()).filter(|step| awaits_cancellation && expects_denial(step));
        // The limit is for a usual case; a long one gets it again for each hundred steps.
        let limit = self.timeout * (1 + run.steps.len() as u32 / 100);
        self.ask(
            &request(Order {
                run,
                awaited: awaited.collect(),
                settled: run.settled_steps(),
            }),
            limit,
        )
    }

    /// What went wrong after the last case was answered, if anything did.
    pub fn aftermath(&mut self) -> Option<String> {
        let trouble = match self.ask(&Request::Linger, self.timeout) {
            Ok(observation) => observation.error?,
            Err(error) => format!("{error:#}"),
        };
        Some(format!("after its last case, {trouble}"))
    }

    fn ask(&mut self, request: &Request<'_>, limit: std::time::Duration) -> Result<Observation> {
        let observation = self.peer.ask(request, limit).context("the host was lost");
        self.peer.output();
        observation
    }

    /// Lets the host shut down as it does for a user, so that plugins can save their state.
    pub fn exit(&mut self) {
        self.owes_logs = false;
        // It answers by exiting, which `ask` takes for a failure.
        let _ = self.peer.ask::<()>(&Request::Exit, self.timeout);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.owes_logs {
            self.exit();
        }
    }
}

impl Row {
    fn is_of(&self, package: &str) -> bool {
        self.module == package || self.module.contains(&format!("{package}/"))
    }
}

impl Survey {
    /// The parts of this package that did not start, each with the reason.
    pub fn stuck_parts(&self, package: &str) -> Vec<String> {
        let describe = |part: &Row| {
            let name = if part.id.is_empty() {
                "a part".to_owned()
            } else {
                format!("the part `{}`", part.id)
            };
            Some(format!("{name} of {package} {}", part.fault.as_ref()?))
        };
        self.parts
            .iter()
            .filter(|part| part.is_of(package))
            .filter_map(describe)
            .collect()
    }

    /// DSH only warns about a plugin that does not load, and a run without it would prove nothing.
    fn prove_active(&self, setup: &Setup) -> Result<()> {
        let host = &setup.host.label;
        for package in setup.packages.iter() {
            let name = &package.manifest.name;
            let is_own = |row: &&Row| row.is_of(name);
            if let Some((row, fault)) = self
                .rows
                .iter()
                .filter(is_own)
                .find_map(|row| Some((row, row.fault.as_ref()?)))
            {
                bail!(
                    "{name} did not load in {host}: its row `{}` {fault}\nFix that, or give it the settings it needs in dsh-conform.toml.",
                    row.id
                );
            }
            ensure!(
                self.rows.iter().filter(is_own).any(|row| !row.disabled),
                "{name} is disabled in {host}, or its bundle adds no row that loads it. If its peer range excludes this host, leave out --host"
            );
            for id in package.description.rows.keys() {
                ensure!(
                    self.rows.iter().any(|row| row.id == *id),
                    "the description of {name} changes the row `{id}`, which {host} does not have"
                );
            }
        }
        match &self.error {
            Some(error) => bail!("{host} does not work with the plugin loaded: {error}"),
            None => Ok(()),
        }
    }
}
