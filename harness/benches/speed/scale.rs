//! Ten times the work should take no more than ten times as long.

use std::{fs, path::Path};

use anyhow::Result;

use crate::{audit, host, median, ours, output, row};

fn scenario(name: &str, files: &str, steps: &str) -> String {
    format!(
        "[[scenario]]\nname = '{name}'\nclause = 'rp.read'\nwhy = 'w'\nfiles = {{ {files} }}\nsteps = [{{ rp = 'on' }}, {steps}]\n"
    )
}

fn read(agent: &str, path: &str) -> String {
    format!("{{ agent = '{agent}', call = 'read', args.file_path = '{path}', expect = 'allow' }},")
}

fn repeat(times: usize, text: impl Fn(usize) -> String) -> String {
    (0..times).map(text).collect()
}

fn compare(work: &str, usual: usize, time: impl Fn(&Path, usize) -> Result<f64>) -> Result<()> {
    let (small, large) = (
        time(tempfile::tempdir()?.path(), usual)?,
        time(tempfile::tempdir()?.path(), usual * 10)?,
    );
    row(
        &format!("{work}: {}; {usual}", usual * 10),
        large,
        small,
        "s",
        large / small,
        "10 or less",
    );
    Ok(())
}

pub fn run() -> Result<()> {
    let (_folder, plugin) = host::plugin()?;
    let check = |folder: &Path, text: String| {
        fs::write(folder.join("s.toml"), text)?;
        median(1, || {
            output(ours(&["check", &plugin, "--scenarios"]).arg(folder)).map(drop)
        })
    };
    let file = "'ws/a.md' = ''";
    compare("Cases in a host", 100, |folder, cases| {
        check(
            folder,
            repeat(cases, |at| {
                scenario(&at.to_string(), file, &read("main", "a.md"))
            }),
        )
    })?;
    compare("Files in a tree, each read", 100, |folder, files| {
        let tree = repeat(files, |at| format!("'ws/{at}.md' = '',"));
        check(
            folder,
            scenario(
                "s",
                &tree,
                &repeat(files, |at| read("main", &format!("{at}.md"))),
            ),
        )
    })?;
    compare("Depth of a path", 10, |folder, depth| {
        let path = "d/".repeat(depth) + "a.md";
        check(
            folder,
            scenario(
                "s",
                &format!("'ws/{path}' = ''"),
                &read("main", &path).repeat(20),
            ),
        )
    })?;
    compare("Live children", 10, |folder, children| {
        check(
            folder,
            scenario(
                "s",
                file,
                &repeat(children, |at| {
                    format!("{{ spawn = 'k{at}' }}, {}", read(&format!("k{at}"), "a.md"))
                }),
            ),
        )
    })?;
    compare("Logs of 5 MB", 20, |folder, logs| {
        audit::write_logs(folder, logs as u64)?;
        median(3, || output(ours(&["audit"]).arg(folder)).map(drop))
    })
}
