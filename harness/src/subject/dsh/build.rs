//! Running a package's own build, inside the containment.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use process_wrap::std::CommandWrap;

use super::{
    contain::{Containment, Launch},
    interpreters,
    manifest::{Dependencies, Manifest},
    plan::Member,
};
use crate::{
    scenario::Env,
    support::{interrupt, links::symlink, progress, text},
};

/// In the order that they are tried, until the entry is there.
const SCRIPTS: [&str; 3] = ["build", "prepare", "prepack"];
/// The last versions that run a script without asking a registry first.
const PACKAGE_MANAGERS: [(&str, &str); 2] = [("pnpm", "10"), ("yarn", "1")];
/// pnpm would fetch the version of itself that package.json names.
const NPMRC: &str = "offline=true
update-notifier=false
loglevel=error
manage-package-manager-versions=false
";
const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_LOG_BYTES: u64 = 1 << 20;
const SHOWN_LINES: usize = 12;

pub struct Builder<'a> {
    /// All that a build may change.
    pub tree: &'a Path,
    pub workbench: &'a Path,
    pub containment: Containment,
}

/// The scripts that may build this package.
pub fn scripts(manifest: &Manifest) -> Result<Vec<&'static str>> {
    let mut scripts = SCRIPTS.to_vec();
    scripts.retain(|name| manifest.scripts.contains_key(*name));
    ensure!(
        !scripts.is_empty(),
        "it has no `build` script, so build it and check that folder"
    );
    Ok(scripts)
}

/// Those that its scripts call, and that do not come with Node.
pub fn package_managers(manifest: &Manifest) -> Dependencies {
    let is_called = |name| {
        manifest
            .scripts
            .values()
            .any(|it| it.to_string().contains(name))
    };
    PACKAGE_MANAGERS
        .into_iter()
        .filter(|(name, _)| is_called(*name))
        .map(|(name, range)| (name.to_owned(), range.to_owned()))
        .collect()
}

impl Builder<'_> {
    /// Returns a note for the report.
    pub fn run(&self, member: &Member, scripts: &[&str]) -> Result<String> {
        let name = &member.manifest.name;
        let _spinner = progress::spinner(&format!("Building {name}"));
        let mut first_failure = None;
        for script in scripts {
            let place = tempfile::tempdir_in(self.workbench)?.keep();
            let log = place.join("build.log");
            let launch = self.launch(&member.folder, script, &place)?;
            let succeeded = finish(self.containment.command(&launch)?, &log)?;
            if member.manifest.is_built(&member.folder) {
                // `tsc` writes its output even when it misses some types.
                let caveat = if succeeded {
                    ""
                } else {
                    ", which wrote the entry but then failed, so the build may be incomplete"
                };
                return Ok(format!(
                    "{name} was built with its `{script}` script{caveat}"
                ));
            }
            first_failure.get_or_insert((script, last_lines(&log)?));
        }
        let (script, output) = first_failure.context("it has no script")?;
        let output = output.replace(&self.tree.display().to_string(), ".");
        bail!(
            "its `{script}` script, run with no network, did not write it. Build it yourself and check that folder. The script printed:\n{output}"
        )
    }

    fn launch(&self, package: &Path, script: &str, place: &Path) -> Result<Launch> {
        let [programs, home, mount_point] = ["bin", "home", "root"].map(|it| place.join(it));
        [&programs, &home, &mount_point]
            .into_iter()
            .try_for_each(fs::create_dir)?;
        fs::write(home.join(".npmrc"), NPMRC)?;
        let node = interpreters::node(&home)?;
        let npm = interpreters::npm_folder(&node)?;
        let (npm_script, npx_script) = (npm.join("bin/npm-cli.js"), npm.join("bin/npx-cli.js"));
        for (name, program) in [
            ("node", &node.program),
            ("npm", &npm_script),
            ("npx", &npx_script),
        ] {
            // Windows has these beside Node itself.
            let _ = symlink(program, &programs.join(name));
        }
        let mut path = vec![programs.clone()];
        path.extend(node.program.parent().map(Path::to_owned));
        path.extend(["/usr/bin", "/bin"].map(PathBuf::from));
        let mut env = Env::from([
            (
                "PATH".into(),
                std::env::join_paths(path)?.display().to_string(),
            ),
            ("CI".into(), "true".into()),
            ("NO_COLOR".into(), "1".into()),
        ]);
        for name in ["HOME", "USERPROFILE", "TMPDIR", "TEMP"] {
            env.insert(name.into(), home.display().to_string());
        }
        for name in ["SystemRoot", "ComSpec", "PATHEXT"] {
            env.extend(std::env::var(name).map(|value| (name.into(), value)));
        }
        Ok(Launch {
            command: vec![node.program, npm_script, "run".into(), script.into()],
            env,
            directory: package.to_owned(),
            readable: [node.readable, vec![npm, programs]].concat(),
            writable: vec![self.tree.to_owned(), home],
            mount_point,
        })
    }
}

/// Whether the command succeeds. Nothing that it started is left running.
fn finish(mut command: Command, log: &Path) -> Result<bool> {
    let log = File::create(log)?;
    command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessSession);
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);
    let mut child = command.spawn().context("cannot start the build")?;
    let started = Instant::now();
    let mut status = None;
    while status.is_none() && started.elapsed() < TIME_LIMIT && !interrupt::requested() {
        thread::sleep(Duration::from_millis(50));
        status = child.try_wait()?;
    }
    let _ = child.start_kill();
    let _ = child.wait();
    interrupt::check()?;
    let limit = humantime::format_duration(TIME_LIMIT);
    let status = status.with_context(|| {
        format!("its build took over {limit}; build it yourself and check that folder")
    })?;
    Ok(status.success())
}

fn last_lines(log: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(log)?
        .take(MAX_LOG_BYTES)
        .read_to_end(&mut bytes)?;
    let output = String::from_utf8_lossy(&bytes);
    // A stack's frames would push its message out.
    let lines: Vec<_> = (output.lines())
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with("at "))
        .map(|line| text::shorten(line, 300))
        .collect();
    Ok(lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"))
}
