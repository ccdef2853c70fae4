use std::process::ExitCode;

use anyhow::Result;
use dsh_conform::{
    judge::{Outcome, baseline::Baseline},
    scenario::ScenarioFile,
    subject::{description::Description, protocol},
};
use schemars::{JsonSchema, generate::SchemaSettings, schema_for};

/// Print the JSON Schema of a file or message
#[derive(clap::Args)]
pub struct Args {
    of: Subject,
}

#[derive(Clone, clap::ValueEnum)]
enum Subject {
    Scenario,
    Config,
    Baseline,
    /// A policy of your own
    Policy,
    /// A line to an adapter
    Request,
    /// A line from an adapter
    Reply,
    /// The output of `check --format json`
    Report,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let schema = match self.of {
            Subject::Scenario => schema_for!(ScenarioFile),
            Subject::Config => schema_for!(Description),
            Subject::Baseline => schema_for!(Baseline),
            Subject::Policy => schema_for!(dsh_guard::policy::PolicyFile),
            Subject::Request => written::<protocol::Request<'_>>(),
            Subject::Reply => schema_for!(protocol::Reply),
            Subject::Report => written::<Outcome>(),
        };
        super::print(&(serde_json::to_string_pretty(&schema)? + "\n")).map(|()| ExitCode::SUCCESS)
    }
}

fn written<T: JsonSchema>() -> schemars::Schema {
    SchemaSettings::default()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<T>()
}
