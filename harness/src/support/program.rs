//! Running the user's own tools.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use super::{interrupt, text};

/// A command for a program on `PATH`. `remedy` says what to do if there is none.
pub fn find(name: &str, remedy: &str) -> Result<Command> {
    Ok(Command::new(which::which(name).ok().with_context(
        || format!("`{name}` is not on PATH; {remedy}"),
    )?))
}

/// What the command prints. It runs in `folder`, which must be ours: pip, npm and Python all take
/// code or settings from the folder that they start in, and the user may stand in a stranger's.
pub fn output(command: &mut Command, folder: &Path) -> Result<String> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let output = command
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run `{name}`"))?;
    interrupt::check()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "`{name}` failed ({})\n{}",
        output.status,
        text::shorten(errors.trim(), 1500)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
