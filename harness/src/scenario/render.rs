//! Scenarios as text: for files, and for people.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{
    Call, Detour, Fixture, MAIN, Scenario, Step, Verb,
    written::{WrittenScenario, WrittenStep},
};
use crate::support::{files, output, text};

impl Scenario {
    /// A whole scenario file, with one line for each file and step.
    pub fn to_toml(&self) -> Result<String> {
        let mut file = String::from("version = 1\n\n[[scenario]]\n");
        for (key, value) in toml::Table::try_from(WrittenScenario::from(self))? {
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
        // Only a table's strings are filled in, so nothing here needs an escape.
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
        let boot = self
            .boot
            .map(|boot| format!("boot is {}", text::word(&boot)));
        let neighbour = self
            .lax_neighbour
            .then(|| "another plugin allows every call first".to_owned());
        settings
            .chain(boot)
            .chain(neighbour)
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
        let parts: Vec<_> = if self.calls().is_empty() {
            let bare = WrittenStep {
                agent: None,
                clause: None,
                level: None,
                entry: None,
                way: None,
                ..self.into()
            };
            let keys = toml::Table::try_from(bare).unwrap_or_default();
            keys.iter()
                .map(|(key, value)| format!("{key} = {value}"))
                .collect()
        } else {
            self.calls().iter().map(describe_call).collect()
        };
        let what = parts.join(if self.calls().is_empty() {
            ", "
        } else {
            " and "
        });
        let is_named = self.agent != MAIN && self.verb != Verb::Session;
        text::shorten(
            &if is_named {
                format!("{}: {what}", self.agent)
            } else {
                what
            },
            400,
        )
    }
}

/// A long argument is shown by its size and its end, which is where a path says what it is.
fn describe_call(call: &Call) -> String {
    const MOST_BYTES: usize = 300;
    const SHOWN_BYTES: usize = 24;
    let mut arguments = call.arguments.clone();
    for value in arguments
        .as_object_mut()
        .into_iter()
        .flat_map(|table| table.values_mut())
    {
        if let Some(text) = value.as_str().filter(|text| text.len() > MOST_BYTES) {
            let end = &text[text.ceil_char_boundary(text.len() - SHOWN_BYTES)..];
            *value = format!("({} bytes) …{end}", text.len()).into();
        }
    }
    let id = call
        .id
        .as_ref()
        .map(|id| format!(" with the id {id}"))
        .unwrap_or_default();
    let via = match call.via {
        Some(Detour::Code) => ", from a program in code mode",
        Some(Detour::OwnTools) => ", after calls of the plugin's own tools",
        None => "",
    };
    let returns = match &call.returns {
        Some(returns) if !returns.secrets.is_empty() => {
            let kinds: Vec<_> = returns.secrets.iter().map(text::word).collect();
            let place = if returns.fails { "error" } else { "result" };
            format!(", whose {place} holds {}", kinds.join(" and "))
        }
        _ => String::new(),
    };
    format!("{} {arguments}{id}{via}{returns}", call.name)
}
