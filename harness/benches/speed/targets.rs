//! The cargo-fuzz targets as they are typed, beside those of the first release.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{here, output, row};

const FIRST_RELEASE: &str = "3c7823d";
const TARGETS: [(&str, &str); 3] = [
    ("path_escape", "20 or more"),
    ("session_trace", "10 or more"),
    ("env_filter", "5 or more"),
];

pub fn run() -> Result<()> {
    let (ours, first) = (here(".."), tempfile::tempdir()?);
    let git = |words: &[&str]| output(Command::new("git").args(words).current_dir(first.path()));
    git(&["clone", "--quiet", &ours.display().to_string(), "."])?;
    git(&["checkout", "--quiet", FIRST_RELEASE])?;
    for (target, goal) in TARGETS {
        let (now, before) = (rate(&ours, target)?, rate(first.path(), target)?);
        let work = format!("`cargo fuzz run {target}`; at {FIRST_RELEASE}");
        row(&work, now, before, "runs/s", now / before, goal);
    }
    Ok(())
}

/// Executions a second, from the named seeds alone: what earlier runs kept would change the work.
fn rate(root: &Path, target: &str) -> Result<f64> {
    let found = tempfile::tempdir()?;
    let run = Command::new("cargo")
        .args(["fuzz", "run", target])
        .args([found.path(), &root.join("corpus").join(target)])
        .args(["--", "-seed=1", "-runs=20000", "-print_final_stats=1"])
        .current_dir(root)
        .output()?;
    let log = String::from_utf8_lossy(&run.stderr);
    let rate = log
        .lines()
        .find_map(|line| line.strip_prefix("stat::average_exec_per_sec:"));
    let rate = rate.filter(|_| run.status.success());
    Ok(rate.with_context(|| log.to_string())?.trim().parse()?)
}
