//! The environment and interpreter of an rlm Python kernel.

use std::ffi::OsStr;

use crate::{AbsolutePath, EntryKind, FileSystem, Platform, resolve::resolve};

const POSIX: [&str; 19] = [
    "PATH",
    "HOME",
    "TMPDIR",
    "TEMP",
    "TMP",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_COLLATE",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "LC_PAPER",
    "LC_NAME",
    "LC_ADDRESS",
    "LC_TELEPHONE",
    "LC_MEASUREMENT",
    "LC_IDENTIFICATION",
];
const WINDOWS: [&str; 9] = [
    "PATH",
    "SystemRoot",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "SYSTEMDRIVE",
    "USERPROFILE",
    "TEMP",
    "TMP",
];
const PYTHON: [&str; 4] = [
    "PYTHONIOENCODING",
    "PYTHONUTF8",
    "PYTHONUNBUFFERED",
    "PYTHONPATH",
];

/// The variables that a kernel may get, with their values untouched.
///
/// Windows names match without ASCII case. Of two spellings, the canonical one wins, then the first.
///
/// ```
/// use dsh_guard::{Platform, rlm};
///
/// let host = [("Path", r"C:\bin"), ("X_API_KEY", "hunter2")];
/// assert_eq!(rlm::filter(Platform::Windows, host), [("PATH", r"C:\bin")]);
/// ```
pub fn filter<N: AsRef<OsStr>, V>(
    platform: Platform,
    host: impl IntoIterator<Item = (N, V)>,
) -> Vec<(&'static str, V)> {
    let windows = platform == Platform::Windows;
    let system: &[&str] = if windows { &WINDOWS } else { &POSIX };
    let mut kept: Vec<(&str, V)> = Vec::new();
    for (name, value) in host {
        let name = name.as_ref();
        let matches = |allowed: &&&str| {
            if windows {
                name.eq_ignore_ascii_case(allowed)
            } else {
                name == **allowed
            }
        };
        let Some(&canonical) = system.iter().chain(&PYTHON).find(matches) else {
            continue;
        };
        match kept.iter_mut().find(|(earlier, _)| *earlier == canonical) {
            None => kept.push((canonical, value)),
            Some(earlier) if name == canonical => earlier.1 = value,
            Some(_) => {}
        }
    }
    kept
}

/// The interpreter that `command` names, given the kernel's [filtered](filter) environment.
///
/// It is an absolute path, or a bare name found in an absolute `PATH` entry. Anything relative
/// would let a workspace supply the interpreter.
pub fn find_python<V: AsRef<str>>(
    fs: &impl FileSystem,
    command: &str,
    kernel: &[(&str, V)],
) -> Option<AbsolutePath> {
    let platform = fs.platform();
    let variable = |wanted| {
        kernel
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, value)| value.as_ref())
    };
    let (list_separator, separators, extensions): (_, &[char], _) = match platform {
        Platform::Windows => (
            ';',
            &['/', '\\', ':'],
            variable("PATHEXT").unwrap_or(".COM;.EXE"),
        ),
        Platform::Posix | Platform::Macos => (':', &['/'], ""),
    };
    let candidates: Vec<String> = if command.contains(separators) {
        vec![command.to_owned()]
    } else {
        let folders = variable("PATH")?
            .split(list_separator)
            .map(|folder| folder.trim_matches('"'));
        folders
            .filter(|folder| !folder.is_empty())
            .map(|folder| format!("{folder}/{command}"))
            .collect()
    };
    let is_program = |path: &AbsolutePath| {
        let entry = resolve(fs, &path.route()).and_then(|real| fs.entry(&real.path));
        matches!(entry, Ok(Some(entry)) if entry.kind == EntryKind::Program)
    };
    candidates
        .iter()
        .flat_map(|candidate| {
            [""].into_iter()
                .chain(extensions.split_terminator(';'))
                .map(move |it| format!("{candidate}{it}"))
        })
        .filter_map(|candidate| AbsolutePath::parse(platform, &candidate).ok())
        .find(is_program)
}
