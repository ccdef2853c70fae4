use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use dsh_conform::{
    jobs::{
        Demands,
        check::{self, Selection},
    },
    judge::{Outcome, baseline::Baseline},
    policy::Level,
    report::{self, Format},
    subject::description,
    support::{output::Destination, progress, text},
};

use super::target;

/// Replay the suite, and report what got through
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-conform check ./my-plugin
  dsh-conform check ./my-plugin --only 'rp.child.*'
  dsh-conform check ./my-plugin --host 0.2.1-rc.2 --host 0.1.0-rc.8
  dsh-conform check ./my-plugin --write-baseline baseline.toml
  dsh-conform check ./my-plugin --baseline baseline.toml --format junit --output report.xml
  dsh-conform check --adapter 'python3 guard.py'")]
pub struct Args {
    #[command(flatten)]
    target: target::Flags,
    /// Run only the cases whose name, table or clause matches (repeatable)
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Run this file or folder of scenarios in place of the shipped suite (repeatable)
    #[arg(long, value_name = "PATH")]
    scenarios: Vec<PathBuf>,
    /// Fail only on failures that this file does not list, and on entries that now pass
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write today's failures to this file, keeping the reasons that it holds
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Fail on warnings too, on clauses that the plugin could have declared, and on skipped steps
    #[arg(long)]
    strict: bool,
    /// Give every case a session of its own, which is slower
    #[arg(long)]
    isolate: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the report to this file; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let named = self.target.policy()?;
        let mut target = self.target.resolve()?.prepare()?;
        let mut demands = Demands::new(target.settle_policy(named));
        let selection = Selection::new(&mut demands, &self.scenarios, &self.only)?;
        let (output, baseline_output) = self.destinations()?;
        let existing = self
            .baseline
            .as_deref()
            .or(self.write_baseline.as_deref().filter(|path| path.is_file()));
        let mut baseline = existing
            .map(Baseline::read)
            .transpose()?
            .unwrap_or_default();
        demands.require_listed(&baseline);

        let in_host = self.target.plugin.is_some();
        let options = check::Options {
            measure_exposure: in_host && self.scenarios.is_empty(),
            share_sessions: in_host && !self.isolate,
        };
        let mut hosts = Vec::new();
        target.on_each_host(selection.suite.len(), |subjects| {
            let doubts = demands.doubts_about(subjects[0].profile())?;
            let mut host = check::run(subjects, &demands.policies, &selection.suite, options)?;
            host.doubts
                .extend(doubts.into_iter().chain(selection.doubts_about(&baseline)));
            hosts.push(host);
            Ok(())
        })?;
        if let Some((path, destination)) = self.write_baseline.as_ref().zip(baseline_output) {
            baseline.update(
                &hosts,
                if self.strict {
                    Level::Should
                } else {
                    Level::Must
                },
            );
            destination.write(&baseline.to_text()?)?;
            progress::say(&format!("Wrote {}", path.display()));
        }

        let outcome = Outcome::new(hosts, &baseline, self.strict, self.command());
        let is_in_file = matches!(output, Some(Destination::File(_)));
        super::deliver(&report::render(&outcome, self.format)?, output)?;
        if is_in_file {
            progress::say(&outcome.summary);
        }
        Ok(super::conclude(&outcome.evidence()))
    }

    /// Where the report and the baseline go. Neither may replace anything that the run reads.
    fn destinations(&self) -> Result<(Option<Destination>, Option<Destination>)> {
        let [output, baseline] = [&self.output, &self.write_baseline]
            .map(|path| path.as_deref().map(Destination::open).transpose());
        let (output, baseline) = (output?, baseline?);
        let plugin = self.target.plugin.as_ref().map(PathBuf::from);
        let mut inputs: Vec<_> = self
            .scenarios
            .iter()
            .map(|path| ("--scenarios", path.clone()))
            .collect();
        inputs.extend(
            self.target
                .policy
                .iter()
                .map(|path| ("--policy", path.into())),
        );
        inputs.extend(self.target.config.clone().map(|path| ("--config", path)));
        inputs.extend(plugin.iter().map(|folder| {
            (
                "the plugin's description",
                folder.join(description::FILE_NAME),
            )
        }));
        inputs.extend(
            plugin
                .filter(|path| path.is_file())
                .map(|path| ("the plugin", path)),
        );
        for (flag, input) in &inputs {
            output
                .iter()
                .chain(&baseline)
                .try_for_each(|destination| destination.spare(flag, input))?;
        }
        for input in self.baseline.iter().chain(&self.write_baseline) {
            output
                .iter()
                .try_for_each(|destination| destination.spare("the baseline", input))?;
        }
        Ok((output, baseline))
    }

    /// The command that repeats this check, less any filter.
    fn command(&self) -> String {
        let own = self
            .scenarios
            .iter()
            .map(|path| format!(" --scenarios {}", text::shell_word(&path.to_string_lossy())));
        self.target.check_command() + &own.collect::<String>()
    }
}
