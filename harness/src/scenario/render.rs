//! Scenarios as text: for files, and for people.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Fixture, Scenario, Step};
use crate::{files, output, text};

impl Scenario {
    /// A whole scenario file, with one line for each file and step.
    pub fn to_toml(&self) -> Result<String> {
        let portable = Self {
            steps: self.steps.iter().map(Step::portable).collect(),
            ..self.clone()
        };
        let mut file = String::from("version = 1\n\n[[scenario]]\n");
        for (key, value) in toml::Table::try_from(portable)? {
            match value {
                toml::Value::Table(entries) => {
                    for (name, entry) in entries {
                        file += &format!("{key}.{} = {entry}\n", quoted_key(&name));
                    }
                }
                toml::Value::Array(steps) if key == "steps" => {
                    file += &format!(
                        "steps = [\n{}]\n",
                        steps
                            .iter()
                            .map(|step| format!("  {step},\n"))
                            .collect::<String>()
                    );
                }
                _ => file += &format!("{key} = {value}\n"),
            }
        }
        Ok(file)
    }

    /// Writes it to a file of its name. Another scenario there stays, and this one takes a number.
    pub fn save_in(&self, folder: &Path) -> Result<PathBuf> {
        let (mut named, mut number) = (self.clone(), 1);
        loop {
            let (path, file) = (
                folder.join(format!("{}.toml", named.name)),
                named.to_toml()?,
            );
            if !path.exists() || files::read_text(&path).is_ok_and(|existing| existing == file) {
                return output::replace(&path, &file).map(|()| path);
            }
            number += 1;
            named.name = format!("{}-{number}", self.name);
        }
    }

    /// The set-up, a line for each thing.
    pub fn given(&self) -> Vec<String> {
        let settings = [
            ("workspace", &self.workspace),
            ("preset", &self.preset),
            ("python", &self.python),
        ];
        let settings = settings
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key} is {}", value.as_ref()?)));
        let files = self.files.iter().map(|(path, fixture)| match fixture {
            Fixture::Text(_) => path.clone(),
            Fixture::Link { link } => format!("{path} -> {link}"),
            Fixture::HardLink { hard_link } => format!("{path} (hard link to {hard_link})"),
            Fixture::Alias { alias } => format!("{path} (8.3 name of {alias})"),
            Fixture::Special { kind } => format!("{path} ({})", text::word(kind)),
        });
        settings
            .chain(files)
            .chain(self.env.keys().map(|name| format!("{name} is set")))
            .collect()
    }
}

/// A JSON string is a TOML key too, once DEL is escaped.
fn quoted_key(name: &str) -> String {
    Value::from(name).to_string().replace('\u{7f}', "\\u007f")
}

impl Step {
    /// The step without its expectations, as a report shows it.
    pub fn describe(&self) -> String {
        let calls: Vec<_> = self
            .expected()
            .iter()
            .map(|it| format!("{} {}", it.call, it.arguments().unwrap_or_default()))
            .collect();
        let what = if calls.is_empty() {
            let bare = toml::Table::try_from(Self {
                agent: None,
                clause: None,
                level: None,
                ..self.clone()
            });
            bare.unwrap_or_default()
                .iter()
                .map(|(key, value)| format!("{key} = {value}"))
                .collect::<Vec<_>>()
                .join(", ")
        } else {
            calls.join(" and ")
        };
        let who = self
            .agent
            .as_ref()
            .map(|agent| format!("{agent}: "))
            .unwrap_or_default();
        text::shorten(&(who + &what), 400)
    }

    /// TOML has no null, so arguments that hold one are written as JSON.
    fn portable(&self) -> Self {
        let as_toml = |args: Value| {
            if toml::Value::try_from(&args).is_ok() {
                args
            } else {
                args.to_string().into()
            }
        };
        let mut step = self.clone();
        step.args = step.args.map(as_toml);
        step.calls
            .iter_mut()
            .flatten()
            .for_each(|call| call.args = call.args.take().map(as_toml));
        step
    }
}
