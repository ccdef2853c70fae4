use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use dsh_conform::{
    jobs::{
        Demands,
        fuzz::{Example, campaign::Campaign},
        target::Subjects,
    },
    judge::{Evidence, baseline::Baseline},
    report::Detail,
    scenario::generate::Dictionary,
    support::{
        interrupt, output,
        text::{self, count},
    },
};

use super::target;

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
    target: target::Flags,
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
        output::try_folder(&self.out).context("--out")?;
        let (mut target, policy) = self.target.prepare(self.target.resolve()?)?;
        let mut demands = Demands::new(policy);
        demands.require_listed(&baseline);
        let description = target.description().clone();
        let reserved: Vec<_> = description.variables.keys().collect();
        let dictionary = target
            .plugin_folder()
            .map(|folder| Dictionary::of_plugin(folder, &reserved));
        let campaign = Campaign {
            dictionary: &dictionary.unwrap_or_default(),
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            runs: self.runs,
            time: self.time.or(self.runs.is_none().then_some(DEFAULT_TIME)),
            policies: &demands.policies,
            baseline: &baseline,
        };
        let mut evidence = Evidence::default();
        let ended = target.on_each_host(self.runs.unwrap_or(u64::MAX) as usize, |subjects| {
            evidence
                .doubts
                .extend(demands.doubts_about(subjects[0].profile())?);
            self.fuzz(&campaign, subjects, &mut evidence)
        });
        // A job that was cut short has earned no pass, but what it found stands.
        if let Err(error) = ended.and_then(|()| interrupt::check()) {
            evidence.doubts.push(format!("{error:#}"));
        }
        Ok(super::conclude(&evidence))
    }

    fn fuzz(
        &self,
        campaign: &Campaign<'_>,
        subjects: &mut Subjects,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let profile = subjects[0].profile().clone();
        let heading = text::line(&format!("{} on {}", profile.name, profile.host));
        super::print(&format!(
            "{heading}\ncontainment: {}\nseed: {}\n",
            profile.containment, campaign.seed
        ))?;
        let tally = campaign.run(subjects, |example| self.keep(example, &profile.host))?;

        evidence.breaches += tally.found;
        evidence.checked += tally.checked;
        if let Some(first) = tally.errors.first() {
            evidence.doubts.push(format!(
                "{} broke down; the first: {first}",
                count(tally.errors.len(), "case")
            ));
        } else if tally.checked == 0 {
            evidence
                .doubts
                .push(format!("nothing was checked on {}", profile.host));
        }
        super::print(&format!(
            "\n{} in {} with {}; {} untested, {} broke down, {} seen only once.\n",
            count(tally.found, "finding"),
            count(tally.cases as usize, "case"),
            count(tally.calls, "call"),
            tally.untested,
            tally.errors.len(),
            tally.unconfirmed,
        ))
    }

    fn keep(&self, example: &Example, host: &str) -> Result<()> {
        let path = example.scenario.save_in(&self.out)?;
        let again = format!(
            "{} --scenarios {}",
            self.target.check_command(),
            text::shell_word(&path.to_string_lossy())
        );
        super::print(&format!(
            "\n{}",
            Detail::of_finding(&example.case, &example.finding, &again).to_text(host)
        ))
    }
}
