//! A guard in any language, behind a command that speaks the protocol.

use std::{fs, process::Command, time::Duration};

use anyhow::{Context, Result, bail, ensure};

use super::{
    Kind, Profile, Subject,
    description::Description,
    dsh::interpreters,
    fixtures::{self, Stage},
    peer::Peer,
    protocol::{Observation, Ready, Reply, Request, Run},
};
use crate::{
    scenario::{Capability, world::World},
    support::{files::Version, scratch::Scratch},
};

pub struct Adapter {
    words: Vec<String>,
    timeout: Duration,
    peer: Option<Peer>,
    profile: Profile,
    stage: Stage,
    runs: u64,
}

impl Adapter {
    pub fn start(
        command: &str,
        description: &Description,
        timeout: Duration,
        scratch: &Scratch,
    ) -> Result<Self> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words = words
            .context("--adapter is empty or has an open quote; write it as in a POSIX shell")?;
        let private = scratch.folder("adapter")?;
        let mut stage = Stage {
            visible: private.join("fixtures"),
            private,
            python: None,
            keep: scratch.is_kept(),
        };
        fs::create_dir(&stage.visible)?;
        let (peer, mut ready) = greet(&words, timeout, &stage)?;
        if ready.capabilities.contains(&Capability::Python) {
            stage.python = interpreters::python(&stage.private).map(|python| python.program);
        }
        if ready.capabilities.contains(&Capability::Switch) {
            ready.capabilities.insert(Capability::Sessions);
        }
        let profile = Profile {
            platforms: ready.platforms,
            capabilities: ready.capabilities,
            claimed: description.claimed()?,
            pins_late: description.rp.late_pin,
            declared: description.declared.clone(),
            ..Profile::new(
                &ready.name,
                Kind::Adapter,
                "adapter",
                "none: an adapter is a command of your own",
            )
        };
        Ok(Self {
            words,
            timeout,
            peer: Some(peer),
            profile,
            stage,
            runs: 0,
        })
    }
}

fn greet(words: &[String], timeout: Duration, stage: &Stage) -> Result<(Peer, Ready)> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let mut peer = Peer::spawn(command, None, stage.keep.then_some(&stage.private))?;
    let hello = Request::Hello {
        protocol: Version::default(),
    };
    match peer
        .ask(&hello, timeout)
        .context("the adapter did not start; docs/adapters.md has the protocol")?
    {
        Reply::Ready(ready) => Ok((peer, ready)),
        Reply::Observed(_) => bail!("the adapter must answer `hello` with `ready`"),
    }
}

impl Subject for Adapter {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn start_afresh(&mut self) -> bool {
        self.peer = None;
        true
    }

    fn observe(&mut self, world: &World<'_>) -> Result<Observation> {
        let mut peer = match self.peer.take() {
            Some(peer) => peer,
            None => greet(&self.words, self.timeout, &self.stage)?.0,
        };
        self.runs += 1;
        let plain = Run {
            id: self.runs,
            ..Run::new(world)
        };
        let on_disk = self.profile.can(Capability::Disk) && fixtures::fits_on_disk(world);
        let staged = on_disk
            .then(|| self.stage.lay_out(&plain, self.runs))
            .transpose()?;
        let run = staged.as_ref().map_or(&plain, |staged| &staged.run);
        let Reply::Observed(mut observation) = peer
            .ask(&Request::Run(run), self.timeout)
            .context("the adapter failed")?
        else {
            bail!("the adapter must answer `run` with `observed`");
        };
        ensure!(
            observation.id == run.id,
            "the adapter answered run {} with the id {}",
            run.id,
            observation.id
        );
        for kernel in observation
            .steps
            .iter_mut()
            .flat_map(|step| step.kernel.iter_mut().chain(&mut step.python_runs))
        {
            kernel
                .host_env
                .get_or_insert_with(|| run.setting.env.clone());
        }
        self.peer = Some(peer);
        Ok(observation)
    }
}
