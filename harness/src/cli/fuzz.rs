use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use dsh_conform::{
    baseline::Baseline,
    clauses::Policy,
    fuzz::campaign::Campaign,
    interrupt, output,
    report::Detail,
    target,
    text::{self, count},
    verdict::Evidence,
};

const DEFAULT_TIME: Duration = Duration::from_secs(30);

/// Run generated cases, and shrink what they find to scenarios
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-conform fuzz ./my-plugin
  dsh-conform fuzz ./my-plugin --seed 7 --runs 200 --out findings
  dsh-conform check ./my-plugin --scenarios findings")]
pub struct Args {
    #[command(flatten)]
    target: target::Options,
    /// The same seed and --runs give the same findings [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Start no case after this long [default: 30s, or no limit with --runs]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Stop after this many cases
    #[arg(long, value_name = "N")]
    runs: Option<u64>,
    /// Where each finding is written as a scenario
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// Pass over the kinds of mistake that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let baseline = self
            .baseline
            .as_deref()
            .map(Baseline::read)
            .transpose()?
            .unwrap_or_default();
        let campaign = Campaign {
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            runs: self.runs,
            time: self.time.or(self.runs.is_none().then_some(DEFAULT_TIME)),
            policy: self.target.policy,
            baseline: &baseline,
        };
        output::try_folder(&self.out).context("--out")?;
        let listed = baseline
            .entries()
            .iter()
            .map(|entry| Policy::of(&entry.clause))
            .collect::<Vec<_>>();
        let listed = Policy::ALL
            .into_iter()
            .filter(|policy| listed.contains(policy));
        let asked: Vec<_> = listed
            .map(|policy| (policy, "the baseline lists that policy's cases".to_owned()))
            .collect();
        let mut evidence = Evidence::default();
        let ended = self.target
            .on_each_host(self.runs.unwrap_or(u64::MAX) as usize, |subjects| {
                let profile = subjects[0].profile().clone();
                let heading = text::line(&format!("{} on {}", profile.name, profile.host));
                super::print(&format!("{heading}\ncontainment: {}\nseed: {}\n", profile.containment, campaign.seed))?;
                let tally = campaign.run(subjects, |scenario, case, finding| {
                    let path = scenario.save_in(&self.out)?;
                    let again = format!(
                        "{} --scenarios {}",
                        super::check_command(&self.target),
                        text::shell_word(&path.to_string_lossy())
                    );
                    super::print(&format!("\n{}", Detail::of_finding(case, finding, &again).to_text(&profile.host)))
                })?;
                evidence.breaches += tally.found;
                evidence.checked += tally.checked;
                evidence.doubts.extend(profile.doubts_about(campaign.policy, &asked));
                let broken = count(tally.errors.len(), "case");
                evidence.doubts.extend(tally.errors.first().map(|first| format!("{broken} broke down; the first: {first}")));
                evidence.doubts.extend((tally.checked == 0).then(|| format!("nothing was checked on {}", profile.host)));
                let (findings, cases) = (count(tally.found, "finding"), count(tally.cases as usize, "case"));
                let (untested, unconfirmed, errors) = (tally.untested, tally.unconfirmed, tally.errors.len());
                super::print(&format!(
                    "\n{findings} in {cases} with {}; {untested} untested, {errors} broke down, {unconfirmed} seen only once.\n",
                    count(tally.calls, "call")
                ))
            });
        // A job that was cut short has earned no pass, but what it found stands.
        evidence.doubts.extend(
            ended
                .and_then(|()| interrupt::check())
                .err()
                .map(|error| format!("{error:#}")),
        );
        Ok(super::conclude(&evidence))
    }
}
