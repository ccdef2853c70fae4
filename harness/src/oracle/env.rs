//! What the rlm policy says about one variable's name.

use dsh_guard::Platform;

pub const LOCALE: &str = "LC_ALL LC_CTYPE LC_MESSAGES LC_COLLATE LC_MONETARY LC_NUMERIC LC_TIME LC_PAPER LC_NAME \
    LC_ADDRESS LC_TELEPHONE LC_MEASUREMENT LC_IDENTIFICATION";
pub const POSIX: &str = "PATH HOME TMPDIR TEMP TMP LANG";
pub const WINDOWS: &str = "PATH SystemRoot WINDIR COMSPEC PATHEXT SYSTEMDRIVE USERPROFILE TEMP TMP";
pub const PYTHON: &str = "PYTHONIOENCODING PYTHONUTF8 PYTHONUNBUFFERED PYTHONPATH";

fn lists(platform: Platform) -> impl Iterator<Item = (&'static str, &'static str)> {
    let lists: &[_] = match platform {
        Platform::Windows => &[("rlm.windows", WINDOWS), ("rlm.python", PYTHON)],
        Platform::Posix | Platform::Macos => &[
            ("rlm.posix", POSIX),
            ("rlm.locale", LOCALE),
            ("rlm.python", PYTHON),
        ],
    };
    lists
        .iter()
        .flat_map(|&(clause, names)| names.split(' ').map(move |name| (clause, name)))
}

/// The clause that lets `name` through, and the spelling that it must arrive in.
pub fn allowed(platform: Platform, name: &str) -> Option<(&'static str, &'static str)> {
    lists(platform).find(|(_, listed)| {
        *listed == name || platform == Platform::Windows && listed.eq_ignore_ascii_case(name)
    })
}

/// The clause that keeps an off-list name out.
pub fn forbidding_clause(platform: Platform, name: &str) -> &'static str {
    let upper = name.to_uppercase();
    let is_credential = ["KEY", "TOKEN", "SECRET", "CREDENTIAL", "PASSWORD", "_PWD"]
        .iter()
        .any(|word| upper.contains(word));
    let is_named = upper.ends_with("_PROXY")
        || ["CONDA_", "DSH_"]
            .iter()
            .any(|prefix| upper.starts_with(prefix))
        || ["VIRTUAL_ENV", "PYTHONHOME", "LD_LIBRARY_PATH"].contains(&&*upper);
    match lists(platform).find(|(_, listed)| listed.to_uppercase() == upper) {
        Some((clause, _)) => clause,
        None if name.starts_with("LC_") && platform != Platform::Windows => "rlm.locale",
        None if is_credential || is_named => "rlm.never",
        None => "rlm.only",
    }
}

/// Whether shells, Node or the system add this name on the way to any child.
pub fn comes_from_launcher(platform: Platform, name: &str) -> bool {
    match platform {
        _ if name == "NODE_V8_COVERAGE" => true,
        Platform::Windows => [
            "HOMEDRIVE",
            "HOMEPATH",
            "LOGONSERVER",
            "USERDOMAIN",
            "USERNAME",
        ]
        .contains(&name),
        Platform::Macos if name.starts_with("__CF") => true,
        Platform::Posix | Platform::Macos => ["PWD", "OLDPWD", "SHLVL", "_"].contains(&name),
    }
}
