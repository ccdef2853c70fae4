use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use dsh_conform::{
    jobs::probe::Survey,
    report,
    support::{output::Destination, progress, text},
};

use super::target;

/// Show what a plugin denies, asks about and masks, and draft a policy for it
#[derive(clap::Args)]
#[command(
    mut_arg("policy", |flag| flag.hide(true)),
    mut_arg("plugin", |it| it.help("A folder, a .tgz, an npm name, a git URL or github:owner/repo#ref").required_unless_present("adapter")),
    after_help = "\
Examples:
  dsh-conform probe ./some-guard
  dsh-conform probe ./some-guard --output policy.toml

Exit status: 0 it restricts something, 1 it restricts nothing, 2 it could not be done."
)]
pub struct Args {
    #[command(flatten)]
    target: target::Flags,
    /// Also try the ways round, and write a policy that the plugin passes to this new file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.target.policy.is_none(),
            "probe takes no --policy; use `check`"
        );
        ensure!(self.target.host.len() <= 1, "probe takes one --host");
        if let Some(path) = self.output.as_ref().filter(|path| path.is_file()) {
            anyhow::bail!(
                "--output {}: it exists, and a draft replaces no file",
                path.display()
            );
        }
        let output = self.output.as_deref().map(Destination::open).transpose()?;
        let survey = Survey::of(self.target.resolve()?.prepare()?, |_| output.is_some())?;

        let report = report::survey_text(&survey)?;
        match output {
            Some(Destination::StandardOutput) => progress::say(report.trim_end()),
            _ => super::print(&report)?,
        }
        if let (Some(draft), Some(path)) = (&survey.draft, &self.output) {
            let heading = "# A draft from `dsh-conform probe`. Change it until it says what the plugin promises.\n";
            super::deliver(&(heading.to_owned() + &draft.to_toml()?), output)?;
            let path = text::shell_word(&path.to_string_lossy());
            progress::say(&format!(
                "Next: {} --policy {path}",
                self.target.check_command()
            ));
        }
        Ok(match survey.doubts.first() {
            Some(first) => super::complain(&format!(
                "{} in doubt; the first: {first}",
                text::count(survey.doubts.len(), "thing")
            )),
            None if survey.restricts() => ExitCode::SUCCESS,
            None => ExitCode::FAILURE,
        })
    }
}
