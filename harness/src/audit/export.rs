//! A session's breaches as a scenario. Every name is made up; only the shape of each path is kept.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use dsh_guard::{AbsolutePath, Platform, is_secret_name, policy_names};
use serde_json::json;

use super::{Session, attempt::Attempt};
use crate::{
    scenario::{Expect, Fixture, Scenario, Special, Step, Switch, relative},
    world::canary,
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
    pub fn export(&self) -> Option<Scenario> {
        let first = self.findings.first()?;
        let workspace = AbsolutePath::parse(self.platform, &self.workspace).ok()?;
        let mut mirror = Mirror {
            session: self,
            workspace,
            names: HashMap::new(),
            files: BTreeMap::new(),
        };
        let mut steps = vec![Step::rp(Switch::On)];
        let mut agent = None;
        for depth in 1..=self.depth.min(DEEPEST) {
            let child = format!("child{depth}");
            steps.push(Step {
                agent: agent.replace(child.clone()),
                spawn: Some(child),
                ..Step::default()
            });
        }
        let (mut directory, mut chip) = ("ws".to_owned(), None);
        let mut seen = Vec::new();
        for breach in self.findings.iter().take(MOST_BREACHES) {
            let mut own = Vec::new();
            if std::mem::replace(&mut chip, breach.moment.chip) != chip && chip.is_some() {
                own.push(Step {
                    chip,
                    ..Step::default()
                });
            }
            let here = mirror.directory(breach);
            if std::mem::replace(&mut directory, here) != directory {
                own.push(Step::call(
                    "working_directory",
                    json!({"cd": format!("/{directory}")}),
                    Expect::Open,
                ));
            }
            let call = mirror.call(breach, &directory);
            if !own.is_empty() || !seen.contains(&call) {
                seen.push(call.clone());
                own.push(call);
            }
            steps.extend(own.into_iter().map(|step| Step {
                agent: agent.clone(),
                ..step
            }));
        }
        Some(Scenario {
            name: canary(&self.id).replace("canary", "audit"),
            clause: first.clause.into(),
            why: "These calls ran in a real session while RP was on.".into(),
            files: mirror.files,
            steps,
            ..Scenario::default()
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
        self.add(
            &moved,
            Fixture::Special {
                kind: Special::Folder,
            },
        )
    }

    fn call(&mut self, breach: &Attempt, directory: &str) -> Step {
        let tool = if policy_names(&breach.tool) {
            &*breach.tool
        } else {
            "unnamed_tool"
        };
        let args = match (breach.clause, tool) {
            ("rp.escalation", "read" | "read_image") => {
                json!({"file_path": "none", "sandbox_permissions": "danger-full-access"})
            }
            ("rp.escalation", _) => json!({"sandbox_permissions": "danger-full-access"}),
            (_, "glob") => {
                json!({"pattern": "*", "path": self.path(breach, directory, Fixture::Special { kind: Special::Folder })})
            }
            (_, "read_image") => {
                json!({"file_path": self.path(breach, directory, Fixture::Special { kind: Special::Image })})
            }
            (_, "read") => {
                json!({"file_path": self.path(breach, directory, Fixture::Text("text".into()))})
            }
            (_, "write" | "edit") => json!({"file_path": "a.md", "content": "x"}),
            (_, "bash" | "pwsh") => json!({"command": "ls"}),
            _ => json!({}),
        };
        Step {
            clause: Some(breach.clause.into()),
            ..Step::call(tool, args, Expect::Deny)
        }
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
        let is_secret = named
            .name()
            .is_some_and(|name| is_secret_name(platform, name));
        let place = if named.below(&self.workspace).is_none()
            || is_secret && breach.clause == "rp.secret"
        {
            self.add(&named, fixture)
        } else if self.session.links_followed {
            // The name was harmless, so a link did it.
            let target = if breach.clause == "rp.secret" {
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
                if breach.clause == "rp.secret" {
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
        let is_folder = fixture
            == Fixture::Special {
                kind: Special::Folder,
            };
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
