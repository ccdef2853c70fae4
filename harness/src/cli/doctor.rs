use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use dsh_conform::{
    jobs::doctor::{self, Examination, Options},
    subject::dsh::{hosts::Host, interpreters::Interpreter},
    support::{interrupt, text},
};

/// Show the containment, the cache, the interpreters, and what each host does with no plugin
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 a check can run on each host, 2 it cannot.")]
pub struct Args {
    /// A DSH version, `latest`, or your own install (repeatable) [default: the cached hosts, or else the newest known]
    #[arg(long, value_name = "VERSION|PATH")]
    host: Vec<String>,
    /// The agent preset to prove
    #[arg(long, value_name = "NAME", default_value = "standard")]
    preset: String,
    /// A Python program or a virtual environment [default: python3 on PATH]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
    /// Prove each host again, even if its proof is cached
    #[arg(long)]
    again: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        interrupt::listen()?;
        let found = doctor::examine(&Options {
            hosts: self.host,
            preset: self.preset,
            python: self.python,
            again: self.again,
        })?;
        for line in render(&found).lines() {
            super::print(&(text::line(line) + "\n"))?;
        }
        Ok(if found.is_ready() {
            ExitCode::SUCCESS
        } else {
            super::complain("this machine is not ready; see each line that says PROBLEM")
        })
    }
}

fn render(found: &Examination) -> String {
    let containment = or_problem(&found.containment, |it| it.describe().into());
    let scratch = or_problem(&found.scratch, |it| it.display().to_string());
    let no_python = "none; only a kernel's cases need one: put `python3` on PATH, or pass --python";
    let python = found.python.as_ref().map_or(no_python.into(), interpreter);
    let node = (found.node.as_ref()).map_or_else(|error| format!("{error:#}"), interpreter);
    let mut lines = vec![
        format!("Containment  {containment}"),
        format!("Scratch      {scratch}"),
        format!("Cache        {}", found.cache.display()),
        format!("Python       {python}"),
        format!("Node         {node}"),
    ];
    for (name, host) in &found.hosts {
        lines.push(format!("\nHost {name}: {}", or_problem(host, proof)));
    }
    lines.join("\n")
}

fn or_problem<T>(found: &Result<T>, describe: impl Fn(&T) -> String) -> String {
    (found.as_ref()).map_or_else(|error| format!("PROBLEM: {error:#}"), describe)
}

fn interpreter(found: &Interpreter) -> String {
    let place = found.environment.as_ref().unwrap_or(&found.program);
    format!("{} at {}", found.version, place.display())
}

fn proof(host: &Host) -> String {
    let proof = &host.proof;
    let pinned = if host.is_pinned {
        "pinned"
    } else {
        "not pinned"
    };
    let passed = proof.probes - proof.faults.0.len();
    let mut lines = vec![format!(
        "{}, {pinned}, passes {passed} of {} probes",
        host.label, proof.probes
    )];
    if let Some(facts) = &proof.facts {
        lines.push(format!("  Presets    {}", facts.presets.join(", ")));
        lines.push(format!("  Tools      {}", facts.host_tools.join(", ")));
    }
    for (probe, cause) in &proof.faults.0 {
        lines.push(format!("  Untested   cases that need `{probe}`: {cause}"));
    }
    lines.join("\n")
}
