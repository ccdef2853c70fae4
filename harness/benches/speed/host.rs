//! `check` and `fuzz` on the reference plugin, in the default host.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use dsh_conform::{
    jobs::fuzz::campaign::Campaign,
    judge::baseline::Baseline,
    policy::{Domain, Expect, Policy, catalogue::Effect},
    scenario::Step,
    subject::{Subject, simulated::Simulated},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{here, median, ours, output, row};

pub fn plugin() -> Result<(TempDir, String)> {
    let source = here("../guard/plugin");
    output(
        Command::new("node")
            .arg("build.js")
            .current_dir(&source)
            .stdin(std::process::Stdio::null()),
    )?;
    copy_of(&source)
}

fn copy_of(source: &Path) -> Result<(TempDir, String)> {
    let copy = tempfile::tempdir()?;
    for entry in fs::read_dir(source)?
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        fs::copy(entry.path(), copy.path().join(entry.file_name()))?;
    }
    let path = copy.path().display().to_string();
    Ok((copy, path))
}

fn cases(report: &str) -> Result<Vec<Value>> {
    Ok(serde_json::from_value(
        serde_json::from_str::<Value>(report)?["hosts"][0]["cases"].take(),
    )?)
}

/// The seconds of a run with one case.
fn boot(plugin: &str) -> Result<f64> {
    let one_case = here("templates/first.toml").display().to_string();
    median(5, || {
        output(&mut ours(&["check", plugin, "--scenarios", &one_case])).map(drop)
    })
}

pub fn check() -> Result<()> {
    let (_folder, plugin) = plugin()?;
    let boot = boot(&plugin)?;
    let reference = median(11, || output(&mut ours(&["check"])).map(drop))?;
    row(
        "`check` on the reference guard; one boot with one case",
        reference,
        boot,
        "s",
        reference / boot,
        "under 0.1",
    );

    let mut report = String::new();
    let suite = median(3, || {
        output(&mut ours(&["check", &plugin, "--format", "json"])).map(|text| report = text)
    })?;
    let ran = cases(&report)?
        .iter()
        .filter(|case| case["status"] != "untested")
        .count() as f64;
    row(
        &format!("`check PLUGIN`; a boot for each of its {ran} cases"),
        suite,
        boot * ran,
        "s",
        boot * ran / suite,
        "80 or more",
    );
    row(
        "`check PLUGIN`; one such boot",
        suite,
        boot,
        "s",
        suite / boot,
        "12 or less",
    );
    Ok(())
}

/// The suite for the example policy, and a repeat of the textual guard's failures.
pub fn policy_and_rerun() -> Result<()> {
    let (folder, plugin) = plugin()?;
    let boot = boot(&plugin)?;
    let policy = fs::read_to_string(here("../examples/policy.toml"))?;
    let settings = "rows.dsh-guard.settings = { storageDir = '${storage}', policy = 'p.toml' }";
    fs::write(
        folder.path().join("dsh-conform.toml"),
        format!("{settings}\nhome_files.'p.toml' = '''\n{policy}'''\n[policy]\n{policy}"),
    )?;
    let suite = median(3, || output(&mut ours(&["check", &plugin])).map(drop))?;
    row(
        "The suite for a policy of 12 entries; one boot with one case",
        suite,
        boot,
        "s",
        suite / boot,
        "8 or less",
    );

    let textual = here("../examples/textual-guard").display().to_string();
    let fails = |flags: &[&str]| {
        let status = ours(&["check", &textual]).args(flags).output()?.status;
        ensure!(status.code() == Some(1), "the textual guard did not fail");
        Ok(())
    };
    fails(&[])?;
    let rerun = median(3, || fails(&["--failed"]))?;
    row(
        "`check --failed` on the textual guard; one boot with one case",
        rerun,
        boot,
        "s",
        rerun / boot,
        "2 or less",
    );
    Ok(())
}

/// The correct rlm example, changed so that it sees only the variables that it was loaded with.
pub fn kernel() -> Result<()> {
    let (folder, plugin) = copy_of(&here("../examples/rlm-correct"))?;
    let index = folder.path().join("index.js");
    let code = fs::read_to_string(&index)?.replace("process.env", "atLoad");
    fs::write(
        index,
        format!("const atLoad = {{ ...process.env }}\n{code}"),
    )?;
    let suite = median(3, || {
        let status = ours(&["check", &plugin]).output()?.status;
        ensure!(status.success(), "the correct plugin did not pass");
        Ok(())
    })?;
    let (_reference, reference) = self::plugin()?;
    let boot = boot(&reference)?;
    row(
        "`check` on an rlm plugin that reads its variables at load; one boot with one case",
        suite,
        boot,
        "s",
        suite / boot,
        "15 or less",
    );
    Ok(())
}

pub fn fuzz() -> Result<()> {
    const RUNS: u64 = 32;
    let (folder, plugin) = plugin()?;
    let out = tempfile::tempdir()?;
    let rate = |jobs: u64| -> Result<f64> {
        let mut calls = 0.0;
        let mut time = |runs: u64| {
            median(1, || {
                let args = [
                    "fuzz",
                    &plugin,
                    "--seed",
                    "1",
                    "--runs",
                    &runs.to_string(),
                    "--jobs",
                    &jobs.to_string(),
                    "--out",
                ];
                let text = output(ours(&args).arg(out.path()))?;
                let count = text
                    .rsplit("with ")
                    .next()
                    .and_then(|rest| rest.split(' ').next())
                    .context("no count of calls")?;
                calls = count.parse::<f64>()? - calls;
                Ok(())
            })
        };
        // The difference between a short and a long run leaves the boot out.
        let (short, long) = (time(jobs)?, time(jobs + RUNS * jobs)?);
        Ok(calls / (long - short) / jobs as f64)
    };
    let (alone, beside) = (rate(1)?, rate(2)?);

    fs::rename(
        folder.path().join("index.js"),
        folder.path().join("reference.js"),
    )?;
    fs::copy(
        here("benches/speed/bare-loop.js"),
        folder.path().join("index.js"),
    )?;
    let mut profile = Simulated::reference().profile().clone();
    profile.platforms.truncate(1);
    let campaign = Campaign {
        seed: 1,
        runs: None,
        time: None,
        policies: std::slice::from_ref(Policy::shipped_for(Domain::Calls)),
        baseline: &Baseline::default(),
        dictionary: &Default::default(),
    };
    let mut total = 0;
    for index in 0..RUNS {
        let (mut scenario, _) = campaign.case(&profile, index)?;
        let first = scenario.steps.iter().position(|step| {
            step.calls()
                .iter()
                .any(|call| call.effect() != Effect::Move)
        });
        let Some(first) = first.filter(|_| scenario.steps.len() > 100) else {
            continue;
        };
        let calls: Vec<_> = scenario
            .steps
            .drain(first..)
            .flat_map(|step| step.calls().to_vec())
            .collect();
        total += calls.len();
        // It is denied, so that the case fails and the report holds what the plugin logged.
        scenario.steps.push(Step::call(
            "bare_loop",
            json!({"path": "/", "calls": json!(calls).to_string()}),
            Expect::Allow,
        ));
        scenario.save_in(&out.path().join("loops"))?;
    }
    let report = output(
        ours(&[
            "check",
            &plugin,
            "--jobs",
            "1",
            "--format",
            "json",
            "--scenarios",
        ])
        .arg(out.path().join("loops")),
    )?;
    let times: Option<Vec<f64>> = cases(&report)?
        .iter()
        .map(|case| case["warnings"][0].as_str()?.parse().ok())
        .collect();
    let bare = total as f64 * 1000.0 / times.context("a loop was not timed")?.iter().sum::<f64>();
    ensure!(bare.is_finite(), "no loop ran");
    row(
        "`fuzz PLUGIN`, one worker; a bare `execute` loop",
        alone,
        bare,
        "calls/s",
        alone / bare,
        "2 or more",
    );
    row(
        "`fuzz PLUGIN`, each of two workers; that loop",
        beside,
        bare,
        "calls/s",
        beside / bare,
        "2 or more",
    );
    Ok(())
}
