use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use dsh_conform::{
    baseline::Baseline,
    check,
    clauses::{Level, Policy},
    progress,
    report::{CaseStatus, Format, Report},
    scenario::{self, Scenario},
    target, text,
    verdict::Verdict,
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
    /// Fail on warnings too, and on clauses that the plugin could have declared
    #[arg(long)]
    strict: bool,
    /// Give every case a session of its own, which is slower
    #[arg(long)]
    isolate: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let suite = self.suite()?;
        let existing = self.baseline.as_deref().or(self.write_baseline.as_deref().filter(|path| path.exists()));
        let mut baseline = existing.map(Baseline::read).transpose()?.unwrap_or_default();

        let in_host = self.target.plugin.is_some();
        let options = check::Options {
            policy: self.target.policy,
            measure_exposure: in_host && self.scenarios.is_empty(),
            share_sessions: in_host && !self.isolate,
        };
        let mut hosts = Vec::new();
        self.target.on_each_host(suite.len(), |subjects| {
            hosts.push(check::run(subjects, &suite, options)?);
            Ok(())
        })?;
        if let Some(path) = &self.write_baseline {
            baseline.update(&hosts, if self.strict { Level::Should } else { Level::Must });
            baseline.write(path)?;
            progress::say(&format!("Wrote {}", path.display()));
        }

        let own =
            self.scenarios.iter().map(|path| format!(" --scenarios {}", text::shell_word(&path.to_string_lossy())));
        let report =
            Report::new(hosts, &baseline, self.strict, super::check_command(&self.target) + &own.collect::<String>());
        super::deliver(&report.render(self.format)?, self.output.as_deref())?;
        if self.output.is_some() {
            progress::say(&report.summary);
        }
        Ok(match (report.verdict, report.cases().find(|case| case.status == CaseStatus::Error)) {
            (Verdict::Pass, _) => ExitCode::SUCCESS,
            (Verdict::Fail, _) => ExitCode::FAILURE,
            (Verdict::Error, Some(case)) => {
                super::complain(&format!("{}: {}", case.name, case.reason.as_deref().unwrap_or_default()))
            }
            (Verdict::Error, None) => super::complain(
                "nothing ran: each selected case is untested, or is of a policy that the subject does not show",
            ),
        })
    }

    fn suite(&self) -> Result<Vec<Scenario>> {
        let mut suite = if self.scenarios.is_empty() { scenario::shipped()? } else { scenario::load(&self.scenarios)? };
        suite.retain(|case| self.target.policy.is_none_or(|policy| policy == Policy::of(&case.clause)));
        let mut selected = vec![self.only.is_empty(); suite.len()];
        for pattern in &self.only {
            let glob = Glob::new(pattern).context("--only")?.compile_matcher();
            let matches = |case: &Scenario| {
                [&*case.name, case.name.split('/').next().unwrap_or_default(), &case.clause]
                    .iter()
                    .any(|it| glob.is_match(it))
            };
            ensure!(
                suite.iter().any(matches),
                "--only {pattern} matches no case or clause; `dsh-conform spec` lists them"
            );
            selected.iter_mut().zip(&suite).for_each(|(selected, case)| *selected |= matches(case));
        }
        Ok(suite.into_iter().zip(selected).filter_map(|(case, selected)| selected.then_some(case)).collect())
    }
}
