use std::{collections::HashSet, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail};
use dsh_conform::{
    baseline::Baseline,
    check,
    clauses::{Level, Policy},
    config,
    output::Destination,
    progress,
    report::{Format, Report},
    scenario::{self, Scenario},
    target, text,
};
use globset::Glob;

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
    target: target::Options,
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
        let (suite, mut asked) = self.suite()?;
        let (output, baseline_output) = self.destinations()?;
        let existing = self
            .baseline
            .as_deref()
            .or(self.write_baseline.as_deref().filter(|path| path.is_file()));
        let mut baseline = existing
            .map(Baseline::read)
            .transpose()?
            .unwrap_or_default();
        let listed = |policy| {
            baseline
                .entries()
                .iter()
                .any(|entry| Policy::of(&entry.clause) == policy)
        };
        let listed = Policy::ALL.into_iter().filter(|&policy| listed(policy));
        asked.extend(
            listed.map(|policy| (policy, "the baseline lists that policy's cases".to_owned())),
        );
        let unknown_cases = self.unknown_cases(&baseline)?;

        let in_host = self.target.plugin.is_some();
        let options = check::Options {
            policy: self.target.policy,
            measure_exposure: in_host && self.scenarios.is_empty(),
            share_sessions: in_host && !self.isolate,
        };
        let mut hosts = Vec::new();
        self.target.on_each_host(suite.len(), |subjects| {
            let mut host = check::run(subjects, &suite, options)?;
            host.doubts
                .extend(subjects[0].profile().doubts_about(options.policy, &asked));
            host.doubts.extend(unknown_cases.clone());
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

        let own = self
            .scenarios
            .iter()
            .map(|path| format!(" --scenarios {}", text::shell_word(&path.to_string_lossy())));
        let report = Report::new(
            hosts,
            &baseline,
            self.strict,
            super::check_command(&self.target) + &own.collect::<String>(),
        );
        let is_in_file = matches!(output, Some(Destination::File(_)));
        super::deliver(&report.render(self.format)?, output)?;
        if is_in_file {
            progress::say(&report.summary);
        }
        Ok(super::conclude(&report.evidence()))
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
        inputs.extend(self.target.config.clone().map(|path| ("--config", path)));
        inputs.extend(
            plugin
                .iter()
                .map(|folder| ("the plugin's description", folder.join(config::FILE_NAME))),
        );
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

    /// On a full run, an entry for a case that the suite lacks can never pass or fail.
    fn unknown_cases(&self, baseline: &Baseline) -> Result<Vec<String>> {
        if !self.only.is_empty() || !self.scenarios.is_empty() || baseline.entries().is_empty() {
            return Ok(Vec::new());
        }
        let suite = scenario::shipped()?;
        let shared = |case: &Scenario| {
            Some(format!(
                "{}/{}",
                case.name.split_once('/')?.0,
                check::SHARED_SESSION
            ))
        };
        let names: HashSet<_> = suite
            .iter()
            .flat_map(|case| [Some(case.name.clone()), shared(case)])
            .flatten()
            .collect();
        let unknown = baseline
            .entries()
            .iter()
            .filter(|entry| !names.contains(&entry.case));
        let describe = |case: &str| {
            format!(
                "the baseline lists `{case}`, and the suite has no such case: correct or remove the entry, or keep it in a baseline for --scenarios"
            )
        };
        Ok(unknown.map(|entry| describe(&entry.case)).collect())
    }

    /// The selected cases, and the policies that selecting them asks for.
    fn suite(&self) -> Result<(Vec<Scenario>, Asked)> {
        let mut suite = if self.scenarios.is_empty() {
            scenario::shipped()?
        } else {
            scenario::load(&self.scenarios)?
        };
        suite.retain(|case| {
            self.target
                .policy
                .is_none_or(|policy| policy == Policy::of(&case.clause))
        });
        let mut selected = vec![self.only.is_empty(); suite.len()];
        let mut asked = Asked::new();
        for pattern in &self.only {
            let glob = Glob::new(pattern).context("--only")?.compile_matcher();
            let matches = |case: &Scenario| {
                [
                    &*case.name,
                    case.name.split('/').next().unwrap_or_default(),
                    &case.clause,
                ]
                .iter()
                .any(|it| glob.is_match(it))
            };
            let has_match = |&policy: &Policy| {
                suite
                    .iter()
                    .any(|case| Policy::of(&case.clause) == policy && matches(case))
            };
            match Policy::ALL
                .into_iter()
                .filter(has_match)
                .collect::<Vec<_>>()[..]
            {
                [] => bail!(
                    "--only {pattern} matches no case or clause; `dsh-conform spec` lists them"
                ),
                [policy] => asked.push((
                    policy,
                    format!("--only {pattern} selects that policy's cases"),
                )),
                _ => {}
            }
            selected
                .iter_mut()
                .zip(&suite)
                .for_each(|(selected, case)| *selected |= matches(case));
        }
        let suite: Vec<_> = suite
            .into_iter()
            .zip(selected)
            .filter_map(|(case, it)| it.then_some(case))
            .collect();
        let is_written =
            |&policy: &Policy| suite.iter().any(|case| Policy::of(&case.clause) == policy);
        let written = Policy::ALL
            .into_iter()
            .filter(is_written)
            .filter(|_| !self.scenarios.is_empty());
        asked.extend(
            written.map(|policy| (policy, "--scenarios holds that policy's cases".to_owned())),
        );
        Ok((suite, asked))
    }
}

/// Policies that the user has asked for, each with how.
type Asked = Vec<(Policy, String)>;
