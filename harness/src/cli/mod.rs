//! The command line: one module for each subcommand.

mod audit;
mod check;
mod decide;
mod doctor;
mod fuzz;
mod init;
mod probe;
mod round;
mod schema;
mod spec;
mod target;
mod workflow;

use std::{
    io::{self, Write},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use dsh_conform::{
    judge::{Evidence, Verdict},
    policy::Policy,
    subject::dsh::contain,
    support::{output::Destination, progress},
};

const EXAMPLES: &str = "\
Examples:
  dsh-conform check ./my-plugin     check a plugin in a real DSH host
  dsh-conform check                 run the suite on the reference guard
  dsh-conform fuzz ./my-plugin      look for what the suite misses
  dsh-conform probe ./some-guard    see what any guard restricts, and draft its policy
  dsh-conform audit                 search your own session logs for breaches
  dsh-conform spec rp.secret        read a clause, its rulings and its cases

Exit status: 0 all that was asked for held, 1 a breach was seen, 2 something is in doubt.";

/// Checks that a DSH plugin keeps its safety promises
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Fuzz(fuzz::Args),
    Probe(probe::Args),
    Audit(audit::Args),
    Decide(decide::Args),
    Spec(spec::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Schema(schema::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(dsh-conform completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(name = contain::SUBCOMMAND, hide = true)]
    Contain {
        launch: String,
    },
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Check(args) => args.run(),
            Command::Fuzz(args) => args.run(),
            Command::Probe(args) => args.run(),
            Command::Audit(args) => args.run(),
            Command::Decide(args) => args.run(),
            Command::Spec(args) => args.run(),
            Command::Init(args) => args.run(),
            Command::Doctor(args) => args.run(),
            Command::Schema(args) => args.run(),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "dsh-conform", &mut script);
                print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
            }
            Command::Contain { launch } => contain::enter(&launch),
        }
    }
}

/// What `--policy` names.
fn named_policy(flag: Option<&str>) -> Result<Option<Arc<Policy>>> {
    flag.map(Policy::named).transpose().context("--policy")
}

/// Says that the job could not be done.
pub fn complain(message: &str) -> ExitCode {
    progress::say(&format!("error: {message}"));
    ExitCode::from(2)
}

/// The exit status that this evidence has earned. Its doubts are printed, also beside a breach.
fn conclude(evidence: &Evidence) -> ExitCode {
    const MOST_SHOWN: usize = 3;
    for doubt in evidence.doubts.iter().take(MOST_SHOWN) {
        complain(doubt);
    }
    if evidence.doubts.len() > MOST_SHOWN {
        progress::say(&format!("and {} more", evidence.doubts.len() - MOST_SHOWN));
    }
    match evidence.verdict() {
        Verdict::Pass => ExitCode::SUCCESS,
        Verdict::Fail => ExitCode::FAILURE,
        Verdict::Error if evidence.doubts.is_empty() => complain("nothing was checked"),
        Verdict::Error => ExitCode::from(2),
    }
}

fn print(text: &str) -> Result<()> {
    ignore_closed_pipe(
        anstream::stdout()
            .write_all(text.as_bytes())
            .map_err(Into::into),
    )
}

/// A closed pipe is no error, and must not change the exit status.
fn ignore_closed_pipe(written: Result<()>) -> Result<()> {
    let is_closed = |error: &anyhow::Error| {
        error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
    };
    written.or_else(|error| {
        if is_closed(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn deliver(text: &str, output: Option<Destination>) -> Result<()> {
    match output {
        Some(Destination::StandardOutput) | None => print(text),
        Some(output) => {
            ignore_closed_pipe(output.write(&anstream::adapter::strip_str(text).to_string()))
        }
    }
}
