//! Filling a package's `node_modules`, with none of anybody's scripts run.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use serde_json::json;

use super::manifest::Dependencies;
use crate::support::{interrupt, program, progress};

/// Whether the package has this dependency in its own folder. A link that leaves it will be dead
/// in the host's copy.
pub fn has(package: &Path, name: &str) -> bool {
    let real = dunce::canonicalize(package.join("node_modules").join(name));
    real.is_ok_and(|real| {
        real.starts_with(package) && real.read_dir().is_ok_and(|mut it| it.next().is_some())
    })
}

/// Adds those of `wanted` that the package lacks. One that is not `required` may be left out.
/// `workbench` is a folder of ours.
pub fn fill(
    package: &Path,
    wanted: &Dependencies,
    is_required: impl Fn(&str) -> bool,
    workbench: &Path,
) -> Result<()> {
    let mut missing = wanted.clone();
    missing.retain(|name, _| !has(package, name));
    if missing.is_empty() {
        return Ok(());
    }
    let (required, optional): (Dependencies, Dependencies) = missing
        .clone()
        .into_iter()
        .partition(|(name, _)| is_required(name));
    let outcome = install(package, &required, &optional, workbench);
    if outcome.is_err() && !required.is_empty() {
        interrupt::check()?;
        // One that cannot be had must not cost the others. The first error tells the cause.
        let _ = install(package, &Dependencies::new(), &missing, workbench);
    }
    outcome
}

/// npm runs beside the plugin and not in it, so that the plugin's own `.npmrc` has no say.
fn install(
    package: &Path,
    required: &Dependencies,
    optional: &Dependencies,
    workbench: &Path,
) -> Result<()> {
    let _spinner = progress::spinner("Installing the plugin's dependencies");
    let project = tempfile::tempdir_in(workbench)?;
    let project = project.path();
    let manifest =
        json!({"private": true, "dependencies": required, "optionalDependencies": optional});
    fs::write(project.join("package.json"), manifest.to_string())?;
    let mut npm = program::find(
        "npm",
        "install it, or install them in the plugin's folder yourself",
    )?;
    npm.args([
        "install",
        "--ignore-scripts",
        "--legacy-peer-deps",
        "--include=optional",
        "--no-audit",
        "--no-fund",
        "--prefer-offline",
        "--fetch-retries=0",
        "--loglevel=error",
    ]);
    // Some versions of npm build git and folder dependencies even when scripts are off, so it gets
    // neither a git nor a shell to run.
    let nothing = project.join("nothing");
    npm.arg("--git").arg(&nothing);
    npm.arg("--script-shell").arg(&nothing);
    // What is there already may hold other versions, so each new package keeps its own below it.
    if package.join("node_modules").exists() {
        npm.arg("--install-strategy=shallow");
    }
    program::output(&mut npm, project)?;

    let installed = project.join("node_modules");
    for name in names_in(&installed) {
        if !has(package, &name) {
            fs::rename(installed.join(&name), vacate(package, &name)?)?;
        }
    }
    Ok(())
}

/// The packages in a `node_modules`, and the programs in its `.bin`.
pub fn names_in(modules: &Path) -> Vec<String> {
    let list = |folder: &Path| -> Vec<String> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries
            .map(|entry| entry.file_name().display().to_string())
            .collect()
    };
    let mut names = Vec::new();
    for name in list(modules) {
        if name.starts_with('@') || name == ".bin" {
            let inner = list(&modules.join(&name));
            names.extend(inner.iter().map(|it| format!("{name}/{it}")));
        } else if !name.starts_with('.') {
            names.push(name);
        }
    }
    names
}

/// Clears the place of this dependency, and returns it. The plugin or its build may have left a
/// link on the way there, and we must not write through one.
pub fn vacate(package: &Path, name: &str) -> Result<PathBuf> {
    ensure_is_no_link(package)?;
    let mut place = package.to_owned();
    for part in ["node_modules"].into_iter().chain(name.split('/')) {
        if place.is_symlink() {
            remove(&place)?;
        }
        fs::create_dir_all(&place)?;
        place.push(part);
    }
    remove(&place)?;
    Ok(place)
}

pub fn ensure_is_no_link(folder: &Path) -> Result<()> {
    ensure!(
        dunce::canonicalize(folder).is_ok_and(|real| real == folder),
        "the build removed a package's folder, or put a link in its place"
    );
    Ok(())
}

/// Removes whatever is there, and follows no link.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_file() => Ok(fs::remove_file(path)?),
        Ok(_) => Ok(fs::remove_dir_all(path)?),
        Err(_) => Ok(()),
    }
}
