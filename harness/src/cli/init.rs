use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use dsh_conform::{
    subject::{
        description,
        dsh::{package::Manifest, shipped::Shipped},
    },
    support::text,
};

const CONFIG: &str = include_str!("../../templates/dsh-conform.toml");
const SCENARIO: &str = include_str!("../../templates/first.toml");

/// Write a commented dsh-conform.toml and a first scenario, overwriting nothing
#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        // A blank description would hide the one that ships for this plugin.
        let shipped = Manifest::read(&self.folder)
            .ok()
            .and_then(|manifest| Some(Shipped::find(&manifest)?.text));
        let scenarios = self.folder.join("scenarios");
        fs::create_dir_all(&scenarios)
            .with_context(|| format!("cannot make {}", scenarios.display()))?;
        let mut out = String::new();
        for (path, contents) in [
            (
                self.folder.join(description::FILE_NAME),
                shipped.unwrap_or(CONFIG),
            ),
            (scenarios.join("first.toml"), SCENARIO),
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
}
