//! How to start the DSH that npm or pip put somewhere.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{hosts, interpreters, manifest::Manifest};
use crate::support::program;

pub struct Launcher {
    pub command: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// If a manifest tells it.
    version: Option<String>,
}

impl Launcher {
    pub fn at(path: &Path, empty_folder: &Path) -> Result<Self> {
        if let Some((package, manifest)) = npm_package(path) {
            let node = interpreters::node(empty_folder)?;
            let modules = package
                .ancestors()
                .filter(|folder| folder.ends_with("node_modules"))
                .last()
                .unwrap_or(&package);
            return Ok(Self {
                readable: [vec![modules.to_owned()], node.readable].concat(),
                command: vec![node.program, package.join("lib/bin.js")],
                version: Some(manifest.version),
            });
        }
        let program = wheel_program(path).with_context(|| {
            format!(
                "{} holds no DSH; name its program, a virtual environment, or the folder that npm or pip put it in",
                path.display()
            )
        })?;
        let ripgrep = format!("{}-rg", program.display()).into();
        Ok(Self {
            command: vec![program.clone()],
            readable: vec![program, ripgrep],
            version: None,
        })
    }

    pub fn version(&self, empty_folder: &Path) -> Result<String> {
        if let Some(version) = &self.version {
            return Ok(version.clone());
        }
        let mut command = Command::new(&self.command[0]);
        command
            .arg("--version")
            .env_clear()
            .env("HOME", empty_folder);
        let answer = program::output(&mut command, empty_folder)?;
        let answer = answer.trim();
        ensure!(hosts::is_version(answer), "it answers `{answer}`");
        Ok(answer.to_owned())
    }
}

fn npm_package(path: &Path) -> Option<(PathBuf, Manifest)> {
    let nested = path.join("node_modules/@deepseek-ai/dsh");
    let mut folders = [&*nested].into_iter().chain(path.ancestors());
    folders.find_map(|folder| {
        let manifest = Manifest::read(folder).ok()?;
        let real = dunce::canonicalize(folder).ok()?;
        (manifest.name == "@deepseek-ai/dsh").then_some((real, manifest))
    })
}

fn wheel_program(path: &Path) -> Option<PathBuf> {
    if !path.is_file() {
        return runtime_in(path).or_else(|| runtime_below_prefix(path));
    }
    // pip's `dsh` only starts the runtime, and would need its Python inside the containment.
    let is_script = path.file_stem().is_some_and(|it| it == "dsh");
    let prefix = path.ancestors().nth(2).filter(|_| is_script);
    let runtime = prefix.and_then(|it| runtime_below_prefix(it).or_else(|| runtime_in(it)));
    Some(runtime.unwrap_or(path.to_owned()))
}

fn runtime_below_prefix(prefix: &Path) -> Option<PathBuf> {
    let folders = interpreters::site_packages(prefix);
    folders.iter().find_map(|folder| runtime_in(folder))
}

fn runtime_in(site_packages: &Path) -> Option<PathBuf> {
    let is_runtime = |file: &PathBuf| {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        name.starts_with("deepseek-harness-sdk-runtime-")
            && (name.ends_with("-x64") || name.ends_with("-arm64"))
    };
    let folder = site_packages.join("deepseek_harness_runtime/runtime");
    let files = folder.read_dir().ok()?.flatten();
    files.map(|it| it.path()).find(is_runtime)
}
