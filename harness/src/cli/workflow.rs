//! `init --ci`: the GitHub Actions workflow of a plugin.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use dsh_conform::support::text;

const TEMPLATE: &str = include_str!("../../templates/workflow.yml");
const NEXT: &str = "Next: on GitHub, set the variable DSH_CONFORM_REPOSITORY to the owner/name of dsh-conform's repository";

pub fn write(plugin: &Path) -> Result<ExitCode> {
    ensure!(
        plugin.join("package.json").is_file(),
        "{} is not a plugin: it has no package.json; name the folder that has",
        plugin.display()
    );
    let plugin = dunce::canonicalize(plugin)?;
    // GitHub looks for workflows only at the top of a repository.
    let repository = plugin
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .unwrap_or(&plugin);
    let workflow = workflow_for(plugin.strip_prefix(repository)?);

    let folder = repository.join(".github").join("workflows");
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let path = folder.join("dsh-conform.yml");
    let written = File::create_new(&path).and_then(|mut file| file.write_all(workflow.as_bytes()));
    let outcome = match written {
        Ok(()) => "Wrote",
        Err(error) if error.kind() == ErrorKind::AlreadyExists => "Kept the existing",
        Err(error) => return Err(error).context(format!("cannot write {}", path.display())),
    };
    let shown = text::line(&path.display().to_string());
    super::print(&format!("{outcome} {shown}\n{NEXT}\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn workflow_for(plugin_in_repository: &Path) -> String {
    let mut folder = String::from("plugin");
    for name in plugin_in_repository {
        folder += &format!("/{}", name.to_string_lossy());
    }
    // A JSON string is a YAML string too.
    let quoted = serde_json::Value::from(folder);
    TEMPLATE.replace("PLUGIN_FOLDER", &quoted.to_string())
}
