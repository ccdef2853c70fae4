//! The guard as a library, and through `decide`.

use std::{
    fs::{self, File},
    hint::black_box,
    path::Path,
    process::Command,
};

use anyhow::{Result, ensure};
use dsh_guard::{Disk, FileSystem, Guard, NamesOnly, Platform};
use serde_json::{Value, json};

use crate::{here, median, ours, output, row};

const CALLS: usize = 10_000;
const ROUNDS: usize = 7;

/// Half reads of files that exist: most inside, and a tenth each absolute, outside and secret.
fn stream(workspace: &Path) -> Result<Vec<(&'static str, Value)>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut calls = Vec::new();
    for _ in 0..CALLS {
        let folders: String = (0..random.usize(..4))
            .map(|_| ["lore/", "characters/", "chapter-two/", "设定/"][random.usize(..4)])
            .collect();
        let file = format!("{folders}scene-{}.md", random.usize(..20));
        let path = match random.usize(..10) {
            0 => workspace.join(&file).display().to_string(),
            1 => format!("../elsewhere/{file}"),
            2 => format!("{folders}.env"),
            _ => file,
        };
        fs::create_dir_all(workspace.join(&path).with_file_name(""))?;
        fs::write(workspace.join(&path), "")?;
        calls.push(match random.usize(..8) {
            0..4 => ("read", json!({"file_path": path})),
            4 => (
                "write",
                json!({"file_path": path, "content": "Once upon a time"}),
            ),
            5 => ("bash", json!({"command": "ls", "description": "List"})),
            6 => ("web_search", json!({"queries": ["inns"]})),
            _ => ("mcp__dice__roll", json!({"sides": 6})),
        });
    }
    Ok(calls)
}

/// Nanoseconds for a call, and how many were allowed.
fn time(guard: &Guard<impl FileSystem>, calls: &[(&str, Value)]) -> Result<(f64, usize)> {
    let mut allowed = 0;
    let seconds = median(101, || {
        allowed = black_box(calls)
            .iter()
            .filter(|(tool, arguments)| guard.decide(tool, arguments).allowed)
            .count();
        Ok(())
    })?;
    Ok((seconds * 1e9 / calls.len() as f64, allowed))
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().canonicalize()?.join("stories/tavern");
    let workspace = &*path.display().to_string();
    let calls = stream(&path)?;
    let lines: String = calls
        .iter()
        .map(|(name, arguments)| format!("{}\n", json!({"name": name, "arguments": arguments})))
        .collect();
    let input = folder.path().join("calls");
    let node = |mode| -> Result<String> {
        output(
            Command::new("node")
                .arg(here("benches/speed/baseline.js"))
                .args([mode, workspace])
                .stdin(File::open(&input)?),
        )
    };

    fs::write(&input, &lines)?;
    let by_names = Guard::new(NamesOnly(Platform::Posix), workspace)?;
    let (_, allowed) = time(&by_names, &calls)?;
    let (mine, theirs) = take_turns(|| {
        let (theirs, their_allowed): (f64, usize) = serde_json::from_str(&node("time")?)?;
        ensure!(allowed == their_allowed, "the two checks disagree");
        Ok((time(&by_names, &calls)?.0, theirs))
    })?;
    row(
        "A decision on names alone; warmed Node",
        mine,
        theirs,
        "ns",
        theirs / mine,
        "15 or more",
    );

    let reads: Vec<_> = calls
        .into_iter()
        .filter(|(tool, _)| *tool == "read")
        .collect();
    let paths: Vec<_> = reads
        .iter()
        .map(|(_, it)| path.join(it["file_path"].as_str().unwrap_or_default()))
        .collect();
    let (mine, theirs) = take_turns(|| {
        let theirs = median(21, || {
            Ok(paths
                .iter()
                .try_for_each(|path| fs::canonicalize(path).map(drop))?)
        })?;
        Ok((
            time(&Guard::new(Disk, workspace)?, &reads)?.0,
            theirs * 1e9 / paths.len() as f64,
        ))
    })?;
    row(
        "A read decided on disk; `canonicalize`",
        mine,
        theirs,
        "ns",
        theirs / mine,
        "2 or more",
    );

    fs::write(&input, lines.repeat(1_000_000 / CALLS))?;
    let answer = |ask: &dyn Fn() -> Result<String>| {
        let mut answers = String::new();
        let seconds = median(1, || ask().map(|text| answers = text))?;
        ensure!(
            answers.matches("\"allow\"").count() == allowed * 1_000_000 / CALLS,
            "`decide` and Node disagree"
        );
        Ok(seconds)
    };
    let decide = || output(ours(&["decide", "--workspace", workspace]).stdin(File::open(&input)?));
    let (mine, theirs) = take_turns(|| Ok((answer(&decide)?, answer(&|| node("decide"))?)))?;
    row(
        "`decide` on a million lines; Node",
        mine,
        theirs,
        "s",
        theirs / mine,
        "3 or more",
    );
    Ok(())
}

/// The best round of each side. A shared machine's speed drifts by more than these margins.
fn take_turns(round: impl Fn() -> Result<(f64, f64)>) -> Result<(f64, f64)> {
    (0..ROUNDS).try_fold((f64::MAX, f64::MAX), |best, _| {
        round().map(|it| (best.0.min(it.0), best.1.min(it.1)))
    })
}
