//! One run of `check`, with what it knows of the run before.

use anyhow::{Context, Result, bail};
use dsh_conform::{
    jobs::{
        Demands,
        check::{self, LastRun, Selection},
        target::Prepared,
    },
    judge::{HostOutcome, baseline::Baseline},
    support::output::Destination,
};

pub struct Round {
    pub demands: Demands,
    pub selection: Selection,
    pub baseline: Baseline,
    /// An error if the user has no cache folder.
    pub last_run: Result<LastRun>,
    pub output: Option<Destination>,
    pub baseline_output: Option<Destination>,
}

impl Round {
    pub fn troubles(&self) -> impl Iterator<Item = &check::Trouble> {
        self.last_run.iter().filter_map(LastRun::troubles).flatten()
    }

    /// Leaves only what went wrong in the last run. If nothing did, it changes nothing.
    pub fn narrow(&mut self) -> Result<()> {
        let troubles = self.last_run.as_ref().ok().and_then(LastRun::troubles);
        let troubles = troubles.context(
            "--failed: no earlier run of this subject is known; run it without --failed",
        )?;
        if !self.selection.narrow_to(troubles, &mut self.demands) {
            bail!("--failed: the last run left no case to repeat; run it without --failed");
        }
        Ok(())
    }

    pub fn play(&self, target: Prepared, options: check::Options) -> Result<Vec<HostOutcome>> {
        let Self {
            demands, selection, ..
        } = self;
        let mut hosts = Vec::new();
        target.on_each_host(selection.suite.len(), |subjects| {
            let doubts = demands.doubts_about(subjects[0].profile())?;
            let mut host = check::run(subjects, &demands.policies, &selection.suite, options)?;
            host.doubts.extend(doubts);
            host.doubts.extend(selection.doubts_about(&self.baseline));
            if let Some(last_run) = self.last_run.as_ref().ok().filter(|_| options.is_rerun) {
                last_run.restore_histories(&mut host);
            }
            hosts.push(host);
            Ok(())
        })?;
        Ok(hosts)
    }
}
