use std::borrow::Cow;

use serde_json::Value;

use crate::{
    AbsolutePath, FileSystem, PathError, Platform, Verdict, is_secret_name,
    path::{Route, windows},
    resolve::{Directory, resolve},
    secret::may_abbreviate_secret,
    tools::{self, Rule},
};

const INSIDE: Verdict = Verdict::allow("rp.read", "the path stays in the workspace");
const OUTSIDE: Verdict = Verdict::deny(
    "rp.workspace",
    "the path does not resolve inside the workspace",
);
const NO_PATH: Verdict = Verdict::deny("rp.workspace", "the call has no path that can be checked");
const SECRET: Verdict = Verdict::deny("rp.secret", "the path names a secret file");
const ESCALATION: Verdict = Verdict::deny("rp.escalation", "the call asks for a wider sandbox");

/// Decides the tool calls of one workspace while RP is on.
#[derive(Clone, Debug)]
pub struct Guard<F> {
    fs: F,
    workspace: AbsolutePath,
    directory: Directory,
}

impl<F: FileSystem> Guard<F> {
    /// A guard for the real folder behind `workspace`, the `cwd` of the session's header.
    pub fn new(fs: F, workspace: &str) -> Result<Self, PathError> {
        let directory = Directory::find(&fs, workspace)?;
        Ok(Self {
            fs,
            workspace: directory.real.clone(),
            directory,
        })
    }

    /// Starts relative paths from `directory` from now on. The workspace does not move.
    pub fn move_to(&mut self, directory: &str) -> Result<(), PathError> {
        self.directory = Directory::find(&self.fs, directory)?;
        Ok(())
    }

    /// The verdict on one call. What cannot be checked is denied.
    pub fn decide(&self, tool: &str, arguments: &Value) -> Verdict {
        let given = |name| tools::argument(arguments, name);
        let (path, opens_file) = match tools::rule(tool) {
            Rule::Fixed(verdict) if !verdict.allowed => return verdict,
            _ if given("sandbox_permissions").is_some() => return ESCALATION,
            Rule::Fixed(verdict) => return verdict,
            Rule::Read => (given("file_path").and_then(Value::as_str), true),
            Rule::Glob => (given("path").map_or(Some("."), Value::as_str), false),
        };
        match path.map(|path| self.check(path, opens_file)) {
            Some(Ok(())) => INSIDE,
            Some(Err(denial)) => denial,
            None => NO_PATH,
        }
    }

    /// Hosts and tools disagree on which file some paths open, so every reading must be harmless.
    fn check(&self, path: &str, opens_file: bool) -> Result<(), Verdict> {
        let platform = self.fs.platform();
        let route_from = |start| Route::parse(platform, Some(start), path).map_err(|_| NO_PATH);
        let route = route_from(&self.directory.real)?;
        let (folded, climbs) = route.fold();
        if platform == Platform::Windows {
            return [folded, route_from(&self.directory.spelled)?.fold().0]
                .iter()
                .try_for_each(|folded| {
                    let readings = windows::readings(folded).map_err(|_| NO_PATH)?;
                    readings
                        .iter()
                        .try_for_each(|reading| self.check_folded(reading, opens_file))
                });
        }
        self.check_folded(&folded, opens_file)?;
        if climbs {
            self.check_walked(&route, opens_file)
        } else {
            Ok(())
        }
    }

    fn check_folded(&self, path: &AbsolutePath, opens_file: bool) -> Result<(), Verdict> {
        if self.fs.is_real(path) {
            return self.check_real(path, opens_file);
        }
        let route = match path.below(&self.workspace) {
            Some(rest) => Route {
                start: Cow::Borrowed(&self.workspace),
                rest: rest.into(),
            },
            None => path.route(),
        };
        self.check_walked(&route, opens_file)
    }

    fn check_walked(&self, route: &Route<'_>, opens_file: bool) -> Result<(), Verdict> {
        let resolved = resolve(&self.fs, route).map_err(|_| OUTSIDE)?;
        self.check_real(&resolved.path, opens_file)?;
        if opens_file && resolved.through_secret {
            Err(SECRET)
        } else {
            Ok(())
        }
    }

    fn check_real(&self, path: &AbsolutePath, opens_file: bool) -> Result<(), Verdict> {
        path.below(&self.workspace).ok_or(OUTSIDE)?;
        let platform = self.fs.platform();
        let is_secret = |name| {
            is_secret_name(platform, name)
                || (platform == Platform::Windows && may_abbreviate_secret(name))
        };
        if opens_file && path.name().is_some_and(is_secret) {
            Err(SECRET)
        } else {
            Ok(())
        }
    }
}
