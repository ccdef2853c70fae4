//! What a host has and does with no plugin. It is found out once, and kept in the cache.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    Setup,
    boot::Running,
    hosts::FILES,
    install, machine,
    probes::{self, Faults},
    site::{DRIVER, Site, Start},
};
use crate::{
    policy::catalogue,
    support::{files, interrupt, output, progress, scratch::Scratch},
};

/// A time limit that is meant for the plugin must not condemn the host.
pub const LEAST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proof {
    pub facts: Option<Facts>,
    /// How many probes were run.
    pub probes: usize,
    pub faults: Faults,
}

/// What the driver was told by the host. See driver/facts.js.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    /// Those of the standard preset.
    pub host_tools: Vec<String>,
    pub host_commands: Vec<String>,
    pub presets: Vec<String>,
    /// The preset in which the model has only `run_code`.
    pub code_preset: String,
    /// The argument of `send_message` that names a child.
    pub child_argument: String,
    /// The `@deepseek-ai` packages that a plugin can import.
    pub packages: BTreeSet<String>,
    /// The rows that fail unless the driver helps them to find a package.
    pub late_rows: Vec<String>,
}

/// Gives the setup's host its proof. With `again`, a cached one is not used.
pub fn establish(setup: &mut Setup, again: bool) -> Result<()> {
    let file = cache_file(setup)?;
    let proof = match read(&file).filter(|_| !again) {
        Some(proof) => proof,
        None => {
            let proof = prove(setup).map_err(|error| blame_owner(setup).unwrap_or(error));
            interrupt::check()?;
            let proof = proof?;
            if let Err(error) = store(&proof, &file) {
                progress::say(&format!(
                    "The host's proof cannot be cached, so each run repeats it ({error:#}): set DSH_CONFORM_CACHE to a folder of your own"
                ));
            }
            proof
        }
    };
    setup.host.proof = Arc::new(proof);
    Ok(())
}

fn prove(setup: &Setup) -> Result<Proof> {
    let label = &setup.host.label;
    let _spinner = progress::spinner(&format!("Proving {label} with no plugin (once)"));
    let mut bare = Setup {
        packages: Vec::new(),
        // What --keep holds must not depend on whether the proof was cached.
        scratch: Arc::new(Scratch::new(None)?),
        ..setup.clone()
    };
    bare.host.proof = Arc::default();
    bare.timeout = bare.timeout.max(LEAST_TIMEOUT);
    let attempt = || {
        let site = Site::new(&bare)?;
        let mut running = Running::boot(&bare, &site, &Start::default())?;
        let (probes, faults) = probes::run(&mut running, &site)?;
        anyhow::Ok(Proof {
            facts: running.survey.facts.take(),
            probes,
            faults,
        })
    };
    attempt().with_context(|| {
        format!("{label} does not work here even with no plugin, so try another --host")
    })
}

fn blame_owner(setup: &Setup) -> Option<anyhow::Error> {
    let cache = dunce::canonicalize(files::cache().ok()?).ok()?;
    let program = setup.host.command.last()?;
    let is_shut = program.starts_with(cache) && !machine::is_public(program);
    machine::blame_other_user(program).filter(|_| is_shut)
}

/// Its name covers all that a proof depends on, so a stale one is never found.
fn cache_file(setup: &Setup) -> Result<PathBuf> {
    let host = &setup.host;
    let stamp = |file: &PathBuf| {
        file.metadata()
            .map(|it| (it.len(), it.modified().ok()))
            .ok()
    };
    let stamps: Vec<_> = host.command.iter().map(stamp).collect();
    let mut key = format!(
        "{:?}",
        (
            env!("CARGO_PKG_VERSION"),
            (&host.version, &host.command, stamps),
            (&setup.preset, setup.containment),
            catalogue::tools(),
        )
    )
    .into_bytes();
    for file in DRIVER.files().chain(FILES.files()) {
        key.extend(file.contents());
    }
    let name = format!("{}.json", &install::hex_digest(&key)[..32]);
    Ok(files::cache()?.join("proofs").join(name))
}

fn read(file: &Path) -> Option<Proof> {
    let proof: Proof = serde_json::from_str(&files::read_text(file).ok()?).ok()?;
    proof.facts.is_some().then_some(proof)
}

/// Runs that share the cache may both prove a host. Each replaces the file whole.
fn store(proof: &Proof, file: &Path) -> Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    output::replace(file, &serde_json::to_string_pretty(proof)?)
}
