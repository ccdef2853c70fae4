use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use dsh_conform::{
    jobs::probe::Survey,
    policy::Policy,
    report,
    scenario::suite::Suite,
    subject::{
        description,
        dsh::{package::Manifest, shipped::Shipped},
    },
    support::{progress, text},
};

use super::target::Flags;

const CONFIG: &str = include_str!("../../templates/dsh-conform.toml");
const SCENARIO: &str = include_str!("../../templates/first.toml");

/// Probe the plugin, and write a commented dsh-conform.toml and a first scenario, overwriting nothing
#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Write only a GitHub Actions workflow that checks the plugin
    #[arg(long)]
    ci: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if self.ci {
            return super::workflow::write(&self.folder);
        }
        // A blank description would hide the one that ships for this plugin.
        let shipped = Manifest::read(&self.folder)
            .ok()
            .and_then(|manifest| Some(Shipped::find(&manifest)?.text));
        let (config, scenario) = match shipped {
            Some(shipped) => (shipped.to_owned(), SCENARIO.to_owned()),
            None => self.surveyed(),
        };
        let scenarios = self.folder.join("scenarios");
        fs::create_dir_all(&scenarios)
            .with_context(|| format!("cannot make {}", scenarios.display()))?;
        let mut out = String::new();
        for (path, contents) in [
            (self.folder.join(description::FILE_NAME), config),
            (scenarios.join("first.toml"), scenario),
        ] {
            let outcome = match File::create_new(&path)
                .and_then(|mut file| file.write_all(contents.as_bytes()))
            {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => "Kept the existing",
                written => written
                    .map(|()| "Wrote")
                    .with_context(|| format!("cannot write {}", path.display()))?,
            };
            out += &format!("{outcome} {}\n", text::line(&path.display().to_string()));
        }
        let [folder, scenarios] =
            [&self.folder, &scenarios].map(|path| text::shell_word(&path.to_string_lossy()));
        out += &format!("Next: dsh-conform check {folder} --scenarios {scenarios}\n");
        super::print(&out).map(|()| ExitCode::SUCCESS)
    }

    /// A description and a first scenario, from what the plugin does if it can be run.
    fn surveyed(&self) -> (String, String) {
        let is_described = self.folder.join(description::FILE_NAME).exists();
        let found = (!is_described && Manifest::read(&self.folder).is_ok()).then(|| self.survey());
        found
            .unwrap_or(Ok(None))
            .unwrap_or_else(|error| {
                progress::say(&format!("note: the plugin could not be probed: {error:#}"));
                None
            })
            .unwrap_or_else(|| (CONFIG.to_owned(), SCENARIO.to_owned()))
    }

    /// None for a plugin that restricts nothing, or that shows a policy which ships.
    fn survey(&self) -> Result<Option<(String, String)>> {
        let folder = std::path::absolute(&self.folder)?;
        let flags = Flags::of_plugin(&folder.to_string_lossy())?;
        let is_unknown =
            |survey: &Survey| survey.switch.is_none() && survey.profile.eval_tool.is_none();
        let survey = Survey::of(flags.resolve()?.prepare()?, is_unknown)?;
        super::print(&(report::survey_text(&survey)? + "\n"))?;
        let Some(draft) = &survey.draft else {
            return Ok(None);
        };
        let first = Suite::of(&Policy::of_file("the draft", draft.file.clone())?)?
            .cases
            .remove(0);
        let heading =
            "# What the plugin was seen to do. Change it until it says what the plugin promises.";
        let config = format!("{CONFIG}\n{heading}\n[policy]\n{}", draft.to_toml()?);
        Ok(Some((config, first.to_toml()?)))
    }
}
