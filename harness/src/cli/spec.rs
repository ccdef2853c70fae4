use std::{fmt::Write, process::ExitCode};

use anyhow::{Result, ensure};
use dsh_conform::{policy::Policy, scenario::suite::Suite, support::text};
use globset::Glob;

/// Print the clauses, with their rulings and cases
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dsh-conform spec rp.secret\n  dsh-conform spec 'rlm.*'")]
pub struct Args {
    /// An id or a glob [default: all]
    clause: Option<String>,
    /// Print only this policy, or the one in this file
    #[arg(long, value_name = "rp|rlm|FILE")]
    policy: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let pattern = self.clause.as_deref().unwrap_or("*");
        let glob = Glob::new(pattern)?.compile_matcher();
        let named = super::named_policy(self.policy.as_deref())?;
        let policies = named.map_or_else(|| Policy::shipped().into(), |policy| vec![policy]);
        let suite = Suite::of(&policies[0])?.cases;
        let mut out = String::new();
        let clauses = policies.iter().flat_map(|policy| policy.clauses());
        for clause in clauses.filter(|clause| glob.is_match(&clause.id)) {
            writeln!(out, "{}: {}", clause.id, text::line(&clause.rule))?;
            for ruling in &clause.rulings {
                writeln!(out, "  ruling    {ruling}")?;
            }
            if let Some(reason) = &clause.untested {
                writeln!(out, "  untested  {reason}")?;
            }
            for case in suite.iter().filter(|case| case.clause == clause) {
                writeln!(
                    out,
                    "  {:<9} {}: {}",
                    text::word(&case.level),
                    case.name,
                    text::line(&case.why)
                )?;
            }
            writeln!(out)?;
        }
        ensure!(
            !out.is_empty(),
            "there is no clause `{pattern}`; `dsh-conform spec` lists them"
        );
        super::print(&out).map(|()| ExitCode::SUCCESS)
    }
}
