use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use dsh_conform::{audit, config::Config, progress, text, verdict::Evidence};

/// Search DSH's session logs for calls that got through
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-conform audit
  dsh-conform audit session.v4.jsonl.zstd --assume-rp
  dsh-conform audit --export breaches && dsh-conform check ./my-plugin --scenarios breaches")]
pub struct Args {
    /// Logs, or folders of them [default: the sessions in your DSH home]
    paths: Vec<PathBuf>,
    /// Show what RP would have blocked, as if it had been on throughout
    #[arg(long)]
    assume_rp: bool,
    /// Words of your own RP note, by which a prompt shows that RP was on (repeatable)
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    note: Vec<String>,
    /// Take those words from `rp.note_marker` in a plugin's description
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
            let home = std::env::var_os("DSH_HOME")
                .filter(|it| !it.is_empty())
                .map(PathBuf::from)
                .or_else(|| Some(dirs::home_dir()?.join(".dsh")));
            self.paths.push(home.context("there is no home folder; name the logs")?.join("sessions"));
        }
        let described = self.config.as_deref().map(Config::read).transpose()?.and_then(|config| config.rp.note_marker);
        let markers =
            audit::known_markers().chain(self.note).chain(described).filter(|it| !it.trim().is_empty()).collect();
        let audit =
            audit::run(&self.paths, &audit::Options { assume_rp: self.assume_rp, markers, follow_links: true })?;

        super::print(&match self.format {
            Format::Text => audit.to_string(),
            Format::Json => text::json(&serde_json::to_string_pretty(&audit)?) + "\n",
        })?;
        if let Some(folder) = &self.export {
            for scenario in audit.sessions.iter().filter_map(audit::Session::export) {
                let path = scenario.save_in(folder)?;
                progress::say(&format!("Wrote {}", path.display()));
            }
        }
        let damaged = audit.damaged.iter().map(|log| format!("{} could not be read whole: {}", log.file, log.reason));
        Ok(super::conclude(&Evidence {
            checked: audit.sessions.len(),
            breaches: audit.findings(),
            doubts: damaged.collect(),
        }))
    }
}
