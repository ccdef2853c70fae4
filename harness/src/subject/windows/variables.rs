//! Variables on Windows, where two names that differ only in case are one variable.

use std::path::Path;

use dsh_guard::Platform;

use crate::{policy::oracle, scenario::Env};

/// Whether this system takes both for one name.
pub fn is_same_name(one: &str, other: &str) -> bool {
    oracle::env::is_same_name(Platform::NATIVE, one, other)
}

/// Sets these variables, in their own spelling.
pub fn overlay(env: &mut Env, more: Env) {
    env.retain(|name, _| !more.keys().any(|new| is_same_name(name, new)));
    env.extend(more);
}

/// Neither Node nor we can give a process such a pair.
pub fn has_two_spellings(env: &Env) -> bool {
    let spellings = |name: &String| env.keys().filter(|it| is_same_name(it, name)).count();
    env.keys().any(|name| spellings(name) > 1)
}

/// What every user has, with the folders in scratch, and spelled as Windows spells them.
pub fn of_a_user(home: &Path, temporary: &Path, python: Option<&Path>) -> Env {
    let system = std::env::var("SystemRoot").unwrap_or_else(|_| r"C:\Windows".into());
    let text = |path: &Path| path.display().to_string();
    let mut path = Vec::new();
    if let Some(folder) = python.and_then(Path::parent) {
        // conda keeps Python's DLLs in the second.
        path.extend([text(folder), text(&folder.join(r"Library\bin"))]);
    }
    path.push(format!(r"{system}\System32"));
    let variables = [
        ("Path", path.join(";")),
        ("PATHEXT", ".COM;.EXE;.BAT;.CMD".into()),
        ("ComSpec", format!(r"{system}\System32\cmd.exe")),
        ("SystemDrive", system.chars().take(2).collect()),
        ("SystemRoot", system.clone()),
        ("windir", system),
        ("USERPROFILE", text(home)),
        ("APPDATA", text(&home.join(r"AppData\Roaming"))),
        ("LOCALAPPDATA", text(&home.join(r"AppData\Local"))),
        ("TEMP", text(temporary)),
        ("TMP", text(temporary)),
    ];
    variables.map(|(name, value)| (name.into(), value)).into()
}
