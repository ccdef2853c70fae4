//! Every ratio in docs/figures.md, each side by side with its baseline.
//!
//! `cargo bench --bench speed [-- WORD]` needs Linux, Node, Python, git, cargo-fuzz, zstd and jq,
//! and a machine at rest.

mod audit;
mod guard;
mod host;
mod scale;
mod targets;

use std::{
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dsh-conform");

type Part = fn() -> Result<()>;

fn main() -> Result<()> {
    let only = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let parts: [(&str, Part); 8] = [
        ("guard", guard::run),
        ("check", host::check),
        ("kernel", host::kernel),
        ("policy", host::policy_and_rerun),
        ("fuzz", host::fuzz),
        ("targets", targets::run),
        ("audit", audit::run),
        ("scale", scale::run),
    ];
    println!("| Work | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|");
    parts
        .into_iter()
        .filter(|(name, _)| only.as_ref().is_none_or(|only| only == name))
        .try_for_each(|(_, run)| run())
}

fn row(work: &str, ours: f64, baseline: f64, unit: &str, ratio: f64, target: &str) {
    println!("| {work} | {ours:.2} {unit} | {baseline:.2} {unit} | {ratio:.2} | {target} |");
}

fn here(file: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(file)
}

fn ours(args: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(args);
    command
}

/// The median seconds of some runs.
fn median(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let started = Instant::now();
        work()?;
        times.push(started.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}

/// What a command prints. Exit 1 is a result too: something was found.
fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "{command:?} failed"
    );
    Ok(String::from_utf8(output.stdout)?)
}
