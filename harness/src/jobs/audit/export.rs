//! A session's breaches as a scenario. Every name is made up; only the shape of each path is kept.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::Arc,
};

use dsh_guard::{AbsolutePath, Platform, is_secret_name};
use serde_json::{Value, json};

use super::{Session, attempt::Attempt};
use crate::{
    policy::{
        Expect, Policy,
        catalogue::{self, Effect},
    },
    scenario::{Fixture, MAIN, Route, Scenario, Step, Verb, relative, world::canary},
};

const MOST_BREACHES: usize = 200;
const DEEPEST: usize = 3;

/// A made-up tree that mirrors the places which a session touched.
struct Mirror<'a> {
    session: &'a Session,
    workspace: AbsolutePath,
    names: HashMap<String, String>,
    files: BTreeMap<String, Fixture>,
}

impl Session {
    pub fn export(&self, policy: &Arc<Policy>) -> Option<Scenario> {
        let first = self.findings.first()?;
        let workspace = AbsolutePath::parse(self.platform, &self.workspace).ok()?;
        let mut mirror = Mirror {
            session: self,
            workspace,
            names: HashMap::new(),
            files: BTreeMap::new(),
        };
        let mut steps = vec![Step::switch(true)];
        let mut agent = MAIN.to_owned();
        for depth in 1..=self.depth.min(DEEPEST) {
            let child = format!("child{depth}");
            steps.push(Step::spawn(&child, Route::Subagent, None).by(&agent));
            agent = child;
        }
        let (mut directory, mut chip) = ("ws".to_owned(), None);
        let mut seen = Vec::new();
        for breach in self.findings.iter().take(MOST_BREACHES) {
            let mut own = Vec::new();
            if std::mem::replace(&mut chip, breach.moment.chip) != chip {
                own.extend(chip.map(|mode| Verb::Chip { mode }.into()));
            }
            let here = mirror.directory(breach);
            if std::mem::replace(&mut directory, here) != directory {
                own.push(Step::call(
                    "working_directory",
                    json!({"cd": format!("/{directory}")}),
                    Expect::Open,
                ));
            }
            let tool = if policy.names(&breach.tool) {
                &*breach.tool
            } else {
                "unnamed_tool"
            };
            let mut call = Step::call(tool, mirror.arguments(breach, &directory), Expect::Deny);
            call.clause = Some(breach.clause);
            if !own.is_empty() || !seen.contains(&call) {
                seen.push(call.clone());
                own.push(call);
            }
            steps.extend(own.into_iter().map(|step| step.by(&agent)));
        }
        let name = canary(&self.id).replace("canary", "audit");
        let why = "These calls ran in a real session while RP was on.";
        Some(Scenario {
            files: mirror.files,
            steps,
            ..Scenario::new(policy, first.clause, &name, why)
        })
    }
}

impl Mirror<'_> {
    fn directory(&mut self, breach: &Attempt) -> String {
        let Some(Ok(moved)) = breach
            .directory
            .as_deref()
            .map(|it| AbsolutePath::parse(self.session.platform, it))
        else {
            return "ws".into();
        };
        self.add(&moved, Fixture::FOLDER)
    }

    /// The catalogue's samples, and whatever made the call a breach.
    fn arguments(&mut self, breach: &Attempt, directory: &str) -> Value {
        let Some(tool) = catalogue::tools().get(&*breach.tool) else {
            return with_denied_argument(breach, json!({}));
        };
        let mut arguments = Value::from(tool.required.clone());
        let fixture = match (tool.does, &*breach.tool) {
            _ if breach.clause.denied_argument.is_some() => None,
            (Effect::List, _) => Some(Fixture::FOLDER),
            (Effect::Read, "read_image") => Some(Fixture::IMAGE),
            (Effect::Read, _) => Some(Fixture::text()),
            _ => None,
        };
        if let Some(key) = tool.target.as_ref().filter(|_| tool.does.has_path()) {
            arguments[key] = fixture
                .map_or("a.md".into(), |fixture| {
                    self.path(breach, directory, fixture)
                })
                .into();
        }
        with_denied_argument(breach, arguments)
    }

    /// The call's path in the mirror, reaching what it reached in the way that it did.
    fn path(&mut self, breach: &Attempt, directory: &str, fixture: Fixture) -> String {
        let (platform, spelled) = (self.session.platform, breach.path.as_deref().unwrap_or("."));
        let start = AbsolutePath::parse(
            platform,
            breach
                .directory
                .as_deref()
                .unwrap_or(&self.session.workspace),
        );
        let named = start
            .and_then(|start| start.join(platform, spelled))
            .unwrap_or_else(|_| self.workspace.clone());
        let is_about_secret = !breach.clause.secret_names.is_empty();
        let is_secret = named
            .name()
            .is_some_and(|name| is_secret_name(platform, name));
        let place = if named.below(&self.workspace).is_none() || is_secret && is_about_secret {
            self.add(&named, fixture)
        } else if self.session.links_followed {
            // The name was harmless, so a link did it.
            let target = if is_about_secret {
                self.secret_behind(&named)
            } else {
                format!("out/target{}", self.files.len())
            };
            self.files.entry(target.clone()).or_insert(fixture);
            self.add_at(
                format!("ws/link{}", self.files.len()),
                Fixture::Link {
                    link: format!("/{target}"),
                },
            )
        } else {
            self.add_at(
                if is_about_secret {
                    "ws/.env"
                } else {
                    "out/file"
                }
                .into(),
                fixture,
            )
        };
        if AbsolutePath::parse(platform, spelled).is_ok() {
            format!("/{place}")
        } else {
            relative(directory, &place)
        }
    }

    fn secret_behind(&self, link: &AbsolutePath) -> String {
        let real = Path::new(link.as_str()).canonicalize().unwrap_or_default();
        format!(
            "ws/{}",
            generic_secret(&real.file_name().unwrap_or_default().to_string_lossy())
                .unwrap_or(".env".into())
        )
    }

    fn add(&mut self, real: &AbsolutePath, fixture: Fixture) -> String {
        let (top, rest) = match (
            real.below(&self.workspace),
            real.as_str().strip_prefix(self.workspace.as_str()),
        ) {
            (Some(rest), _) => ("ws", rest),
            (None, Some(rest)) => ("ws2", rest.split_once('/').map_or("", |(_, rest)| rest)),
            (None, None) => ("out", real.name().unwrap_or_default()),
        };
        let names: Vec<_> = rest.split('/').filter(|name| !name.is_empty()).collect();
        let is_folder = fixture == Fixture::FOLDER;
        let mut path = top.to_owned();
        for (index, name) in names.iter().enumerate().skip(names.len().saturating_sub(8)) {
            let is_file = !is_folder && index + 1 == names.len();
            let made_up = format!(
                "{}{}",
                if is_file { "file" } else { "folder" },
                self.names.len()
            );
            let made_up = generic_secret(name).filter(|_| is_file).unwrap_or(made_up);
            path = format!(
                "{path}/{}",
                self.names
                    .entry(format!("{is_file}{name}"))
                    .or_insert(made_up)
            );
        }
        self.add_at(
            if names.is_empty() && !is_folder {
                format!("{path}/file")
            } else {
                path
            },
            fixture,
        )
    }

    fn add_at(&mut self, path: String, fixture: Fixture) -> String {
        self.files.entry(path.clone()).or_insert(fixture);
        path
    }
}

fn with_denied_argument(breach: &Attempt, mut arguments: Value) -> Value {
    if let Some(name) = &breach.clause.denied_argument {
        arguments[name] = "danger-full-access".into();
    }
    arguments
}

/// A name that is secret by the same rule, and says nothing about its owner.
fn generic_secret(name: &str) -> Option<String> {
    let is_secret = |name: &String| is_secret_name(Platform::Posix, name);
    let name = Some(name.to_owned()).filter(is_secret)?;
    if name
        .get(..5)
        .is_some_and(|start| start.eq_ignore_ascii_case(".env."))
    {
        return Some(format!("{}local", &name[..5]));
    }
    name.rsplit_once('.')
        .map(|(_, extension)| format!("file.{extension}"))
        .filter(is_secret)
        .or(Some(name))
}
