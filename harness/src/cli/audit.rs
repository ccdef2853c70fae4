use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use dsh_conform::{
    jobs::audit,
    policy::{Domain, Policy},
    report,
    subject::description::Description,
    support::progress,
};

/// Search DSH's session logs for calls that got through
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-conform audit
  dsh-conform audit session.v4.jsonl.zstd --assume-rp
  dsh-conform audit --export breaches && dsh-conform check ./my-plugin --scenarios breaches")]
pub struct Args {
    /// Logs, zips, or folders of them [default: the sessions in your DSH home]
    paths: Vec<PathBuf>,
    /// Hold the calls against this policy file [default: rp]
    #[arg(long, value_name = "rp|FILE")]
    policy: Option<String>,
    /// Show what RP would have blocked, as if it had been on throughout
    #[arg(long)]
    assume_rp: bool,
    /// Words of your own RP note, by which a prompt shows that RP was on (repeatable)
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    note: Vec<String>,
    /// Words with which your guard denies a call, if it does not cancel the turn (repeatable)
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    denial: Vec<String>,
    /// Take `rp.switch` and `rp.note_marker` from a plugin's description
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Write each session's breaches here as a scenario, with made-up names
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        if self.paths.is_empty() {
            self.paths.push(
                dsh_home()
                    .context("there is no home folder; name the logs")?
                    .join("sessions"),
            );
        }
        let description = self.config.as_deref().map(Description::read).transpose()?;
        let mut description = description.unwrap_or_default();
        let named = super::named_policy(self.policy.as_deref())?;
        let policy = named.or(description.policy.take());
        let policy = policy.unwrap_or_else(|| Policy::shipped_for(Domain::Calls).clone());
        ensure!(
            policy.governs == Domain::Calls,
            "--policy {}: a session log does not show the kernel",
            policy.name
        );
        ensure!(
            policy.own.is_none() || self.export.is_none(),
            "--export hides names, and a policy file's rules are about names; use `check --policy`"
        );
        description.adopt(&policy);
        let (described, is_rp) = (description.rp, policy.own.is_none());
        let has_words = |text: &String| !text.trim().is_empty();
        let options = audit::Options {
            policy,
            assume_rp: self.assume_rp,
            markers: audit::known_markers()
                .filter(|_| is_rp)
                .chain(self.note)
                .chain(described.note_marker)
                .filter(has_words)
                .collect(),
            denials: self.denial.into_iter().filter(has_words).collect(),
            switch: described.switch,
            follow_links: true,
        };
        let audit = audit::run(&self.paths, &options)?;

        super::print(&match self.format {
            Format::Text => report::audit_text(&audit)?,
            Format::Json => report::json(&audit)?,
        })?;
        if let Some(folder) = &self.export {
            for scenario in audit
                .sessions
                .iter()
                .filter_map(|session| session.export(&options.policy))
            {
                let path = scenario.save_in(folder)?;
                progress::say(&format!("Wrote {}", path.display()));
            }
        }
        Ok(super::conclude(&audit.evidence()))
    }
}

/// As DSH finds it: a blank `DSH_HOME` is ignored, and a leading `~` is the user's home.
fn dsh_home() -> Option<PathBuf> {
    let Some(given) =
        std::env::var_os("DSH_HOME").filter(|it| !it.to_string_lossy().trim().is_empty())
    else {
        return Some(dirs::home_dir()?.join(".dsh"));
    };
    match given.to_str().and_then(|text| text.strip_prefix('~')) {
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            Some(dirs::home_dir()?.join(rest.trim_start_matches(['/', '\\'])))
        }
        _ => Some(given.into()),
    }
}
