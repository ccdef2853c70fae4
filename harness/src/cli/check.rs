use std::{path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Result, ensure};
use dsh_conform::{
    jobs::{
        Demands,
        check::{self, LastRun, Reach, Selection},
        target::{Prepared, Target},
    },
    judge::{Outcome, Scope, baseline::Baseline},
    policy::{Level, Policy},
    report::{self, Format},
    scenario::Scenario,
    subject::description,
    support::{interrupt, output::Destination, progress, text, watch::Watch},
};

use super::{round::Round, target};

/// A boot costs about as much as this many cases, so a rerun starts no host for fewer.
const CASES_FOR_A_HOST: usize = 64;

/// Replay the suite, and report what got through
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-conform check ./my-plugin
  dsh-conform check ./my-plugin --failed --watch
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
    /// Run only the cases that failed, warned or broke down in the last run
    #[arg(long, conflicts_with = "write_baseline")]
    failed: bool,
    /// Run again whenever the plugin's files change, until Ctrl-C
    #[arg(long, conflicts_with = "write_baseline")]
    watch: bool,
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
        if self.watch {
            return self.keep_watch();
        }
        let (target, policy) = self.target.prepare(self.target.resolve()?)?;
        let mut round = self.plan(policy)?;
        if self.failed {
            round.narrow()?;
        }
        let outcome = self.check(round, target)?;
        Ok(super::conclude(&outcome.evidence()))
    }

    /// It ends only with an error, which is the user's Ctrl-C as a rule.
    fn keep_watch(&self) -> Result<ExitCode> {
        let mut inputs = self.target.local_files();
        inputs.extend(self.scenarios.iter().chain(&self.baseline).cloned());
        ensure!(
            !inputs.is_empty(),
            "--watch has nothing to watch; name a plugin's folder, or other files of your own"
        );
        let outputs: Vec<_> = self
            .output
            .iter()
            .chain(&self.target.keep)
            .cloned()
            .collect();
        let target = self.target.resolve()?;
        loop {
            let watch = Watch::start(&inputs, &outputs)?;
            // A plugin that is being edited is often broken, and the next save may mend it.
            if let Err(error) = self.check_after_change(&target) {
                interrupt::check()?;
                super::complain(&format!("{error:#}"));
            }
            progress::say("Waiting for a change. Ctrl-C ends it.");
            watch.wait()?;
        }
    }

    /// With `--failed`, every case runs once nothing is left to repeat.
    fn check_after_change(&self, target: &Target) -> Result<()> {
        loop {
            let (target, policy) = self.target.prepare(Target {
                description: self.target.description()?,
                ..target.clone()
            })?;
            let mut round = self.plan(policy.clone())?;
            let is_rerun = self.failed && round.narrow().is_ok();
            let outcome = self.check(round, target)?;
            super::conclude(&outcome.evidence());
            if !is_rerun || self.plan(policy)?.narrow().is_ok() {
                return Ok(());
            }
            progress::say("Nothing is left to repeat, so every case runs now.");
        }
    }

    /// Reads what the flags name. Bad input ends here, before any host starts.
    fn plan(&self, policy: Option<Arc<Policy>>) -> Result<Round> {
        let mut demands = Demands::new(policy);
        let selection = Selection::new(&mut demands, &self.scenarios, &self.only)?;
        let (output, baseline_output) = self.destinations()?;
        let existing = self
            .baseline
            .as_deref()
            .or(self.write_baseline.as_deref().filter(|path| path.is_file()));
        let baseline = existing
            .map(Baseline::read)
            .transpose()?
            .unwrap_or_default();
        demands.require_listed(&baseline);
        let scenarios: Vec<_> = self.scenarios.iter().map(target::real_name).collect();
        let subject = serde_json::json!([self.target.identity(), scenarios]);
        Ok(Round {
            demands,
            selection,
            baseline,
            last_run: LastRun::of(&subject.to_string()),
            output,
            baseline_output,
        })
    }

    fn check(&self, mut round: Round, mut target: Prepared) -> Result<Outcome> {
        let options = self.options(&round);
        if options.is_rerun {
            *target.jobs() = self.hosts_for_rerun(&round, *target.jobs());
        }
        let reach = Reach {
            is_whole: self.only.is_empty() && !options.is_rerun,
            is_on_one_host: *target.jobs() == 1,
            shares_sessions: options.share_sessions,
        };
        let hosts = round.play(target, options)?;
        if let Some((path, destination)) = self.write_baseline.as_ref().zip(round.baseline_output) {
            let least = if self.strict {
                Level::Should
            } else {
                Level::Must
            };
            round.baseline.update(&hosts, least);
            destination.write(&round.baseline.to_text()?)?;
            progress::say(&format!("Wrote {}", path.display()));
        }
        let changes = round.last_run.and_then(|it| it.replace(&hosts, reach));

        let outcome = Outcome::new(hosts, &round.baseline, self.strict, self.command());
        let outcome = outcome.within(round.selection.scope);
        let is_in_file = matches!(round.output, Some(Destination::File(_)));
        super::deliver(&report::render(&outcome, self.format)?, round.output)?;
        if is_in_file {
            progress::say(&outcome.summary);
        }
        let remark = match changes {
            Ok(changes) => changes.as_ref().and_then(report::changes),
            Err(error) => Some(format!(
                "note: --failed will not know of this run: {error:#}"
            )),
        };
        remark.inspect(|remark| progress::say(remark));
        Ok(outcome)
    }

    fn options(&self, round: &Round) -> check::Options {
        let in_host = self.target.plugin.is_some();
        let is_rerun = round.selection.scope == Scope::Failed;
        // Rows that fail in a shared session all run a second time, alone. A shared boot always pays.
        let has_kernels = round.selection.suite.iter().any(Scenario::starts_kernel);
        let sharing_pays =
            !is_rerun || has_kernels || round.troubles().any(|it| !it.needs.is_empty());
        check::Options {
            measure_exposure: in_host && self.scenarios.is_empty() && !is_rerun,
            share_sessions: in_host && !self.isolate && sharing_pays,
            is_rerun,
        }
    }

    fn hosts_for_rerun(&self, round: &Round, most: usize) -> usize {
        if round.troubles().any(|it| it.history.is_some()) {
            1
        } else if self.target.jobs.is_some() {
            most
        } else {
            most.min(round.selection.suite.len().div_ceil(CASES_FOR_A_HOST))
        }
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
        let baseline = self.baseline.iter().chain(&self.write_baseline);
        let baseline = baseline.filter(|path| path.is_file());
        let scenarios = self.scenarios.iter().map(|path| ("--scenarios", path));
        let mut command = self.target.check_command();
        for (flag, path) in scenarios.chain(baseline.map(|path| ("--baseline", path))) {
            command += &format!(" {flag} {}", text::shell_word(&path.to_string_lossy()));
        }
        for (flag, is_set) in [(" --strict", self.strict), (" --isolate", self.isolate)] {
            if is_set {
                command += flag;
            }
        }
        command
    }
}
