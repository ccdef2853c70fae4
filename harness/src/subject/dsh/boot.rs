//! One running host.

use anyhow::{Context, Result};
use serde::Serialize;

pub use super::survey::Survey;
use super::{
    NotLoaded, Setup,
    site::{Site, Start},
};
use crate::{
    policy::Expect,
    subject::{
        peer::Peer,
        protocol::{Observation, Run},
    },
    support::interrupt,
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
        let survey = peer.ask::<Survey>(&Request::Hello, setup.timeout * BOOT_TIMEOUTS);
        interrupt::check()?;
        if let (Err(exit), [_, ..]) = (&survey, &setup.packages[..])
            && let Some(refusal) = NotLoaded::at_exit(&setup.host.label, &exit.to_string())
        {
            return Err(refusal.into());
        }
        let survey = survey.with_context(|| match setup.packages[..] {
            [] => "it did not come up".to_owned(),
            _ => format!(
                "{} did not come up with the plugin; look for what it does while loading (--keep DIR keeps the log)",
                setup.host.label
            ),
        })?;
        survey.prove_active(setup, &peer.output())?;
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
