//! `dsh-conform.toml`: what a plugin needs, and how to work it beyond the policy's conventions.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use dsh_guard::policy::PolicyFile;
use globset::{Glob, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::dsh::shipped;
use crate::{
    policy::{Domain, Policy},
    scenario::{Capabilities, Capability},
    support::{
        files::{self, Version},
        placeholders::{self, Meaning},
    },
};

pub const FILE_NAME: &str = "dsh-conform.toml";

/// A plugin's description. In settings and variables, `${storage}` is a scratch folder, `${home}` is
/// DSH's home, and `${python}` is a case's custom command.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Config")]
pub struct Description {
    pub version: Version,
    /// The clauses that the plugin promises, as ids or globs. Default: all.
    pub clauses: Option<Vec<String>>,
    /// More of the host's bundles to load before the plugin.
    pub bundles: Vec<String>,
    /// Variables for the host.
    pub variables: BTreeMap<String, String>,
    /// Changes to the host's plugin rows, by row id.
    pub rows: BTreeMap<String, Row>,
    /// Files to write before the host starts, by path below DSH's home.
    pub home_files: BTreeMap<String, String>,
    pub rp: Rp,
    pub rlm: Rlm,
    /// The plugin's own promises, as in a policy file.
    #[serde(rename = "policy")]
    policy_file: Option<PolicyFile>,
    /// Whether a plugin that lacks the switch's command is taken to be always on.
    #[serde(skip)]
    pub may_lack_switch: bool,
    /// The policy of the user's own that is in force.
    #[serde(skip)]
    pub policy: Option<Arc<Policy>>,
    /// The policies that the file speaks of, and that the plugin must therefore show.
    #[serde(skip)]
    pub declared: Vec<Arc<Policy>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    /// Adds the row, loading this module, for a plugin whose bundle does not.
    pub module: Option<String>,
    /// Services that the row must wait for.
    pub inject: Option<Vec<String>>,
    /// The row's whole `config`.
    pub settings: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rp {
    pub switch: Switch,
    /// Commands to run in every new session.
    pub setup: Vec<String>,
    /// Whether children carry RP state of their own.
    pub child_state: bool,
    /// Whether it promises to undo a change of the permission chip only by the next step.
    pub late_pin: bool,
    /// Where the note is kept.
    pub note_file: Option<String>,
    /// A few words of the default note, by which `audit` knows that RP was on.
    pub note_marker: Option<String>,
    pub requests: Requests,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "`switch` is \"none\", or { on = \"/command\", off = \"/command\" }"
)]
pub enum Switch {
    Commands { on: String, off: String },
    Absent(Absent),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Absent {
    /// The guard is always on.
    None,
}

impl Default for Switch {
    fn default() -> Self {
        Self::Commands {
            on: "/rp".into(),
            off: "/rp off".into(),
        }
    }
}

/// Requests to the plugin's own HTTP API, each a list to send in order. `${session}` is the
/// session's id, `${value}` the step's value, and `${picked}` what the request before picked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Requests {
    /// Turns RP on or off; the value is a boolean.
    pub switch: Vec<Request>,
    /// Binds a character; the value is its name.
    pub bind: Vec<Request>,
    /// Sets whether binding enters RP; the value is a boolean.
    pub follow: Vec<Request>,
    /// Picks the name of the session's character.
    pub selection: Vec<Request>,
    /// Picks the session's notice, or null.
    pub notice: Vec<Request>,
    /// Picks the note.
    pub read_note: Vec<Request>,
    /// Sets the note; the value is its text.
    pub edit_note: Vec<Request>,
    /// Requests that must keep answering while RP is on.
    pub api: Vec<Request>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Default: GET.
    pub method: Option<String>,
    /// A path on the host's web server.
    pub path: String,
    /// Sent as JSON.
    pub body: Option<Value>,
    /// A JSON pointer into the reply.
    pub pick: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rlm {
    /// The tool that evaluates Python.
    pub tool: String,
    /// Its arguments; `${code}` is the program.
    pub arguments: Map<String, Value>,
}

impl Default for Rlm {
    fn default() -> Self {
        Self {
            tool: "rlm_eval".into(),
            arguments: Map::from_iter([("code".into(), "${code}".into())]),
        }
    }
}

/// What the placeholders of a description stand for in one host.
#[derive(Default)]
pub struct Places {
    pub storage: String,
    pub home: String,
    /// The case's custom command.
    pub python: Option<String>,
}

/// What a host and the driver are given of a description.
pub struct Filled {
    /// By row id; null for a row that has none.
    pub settings: BTreeMap<String, Value>,
    pub variables: BTreeMap<String, String>,
    pub rp: Value,
    pub rlm: Value,
}

/// Without a custom command, an entry that asks for one is left out, so the plugin's default applies.
fn drop_custom_python(part: &mut Value) {
    match part {
        Value::Array(items) => items.iter_mut().for_each(drop_custom_python),
        Value::Object(table) => {
            table.retain(|_, value| value != "${python}");
            table.values_mut().for_each(drop_custom_python);
        }
        _ => {}
    }
}

/// The policies that have a clause which this glob matches.
fn policies_named(glob: &Glob) -> Vec<&'static Arc<Policy>> {
    let matcher = glob.compile_matcher();
    Policy::shipped()
        .iter()
        .filter(|policy| policy.clauses().any(|clause| matcher.is_match(&clause.id)))
        .collect()
}

impl Description {
    pub fn parse(origin: &str, text: &str) -> Result<Self> {
        let mut description: Self = files::parse_toml(origin, text)?;
        description
            .claimed()
            .with_context(|| format!("{origin}: `clauses`"))?;
        for path in description.home_files.keys() {
            let stays = path
                .split('/')
                .all(|name| !matches!(name, "" | "." | "..") && !name.contains(['\\', ':']));
            ensure!(
                stays,
                "{origin}: `home_files`: `{path}` could leave DSH's home; write a relative path with no `..`"
            );
        }
        description
            .fill(&Places::default())
            .with_context(|| origin.to_owned())?;
        let keys: toml::Table = files::parse_toml(origin, text)?;
        let has_python = description.capabilities().contains(&Capability::Python);
        let is_declared = |policy: &&Arc<Policy>| {
            let sets_up_kernel = has_python && policy.governs == Domain::Kernel;
            sets_up_kernel || keys.contains_key(&policy.name) || description.claims_by_name(policy)
        };
        description.declared = Policy::shipped()
            .iter()
            .filter(is_declared)
            .cloned()
            .collect();
        let own = description
            .policy_file
            .take()
            .map(|file| Policy::of_file(origin, file));
        description.policy = own.transpose()?;
        Ok(description)
    }

    /// A policy file says how its guard is switched, and everything in it is claimed.
    pub fn adopt(&mut self, policy: &Arc<Policy>) {
        self.policy = policy.own.as_ref().map(|_| policy.clone());
        let Some(rules) = &policy.own else { return };
        self.rp.switch = match &rules.file.switch {
            Some(switch) => Switch::Commands {
                on: switch.on.to_string(),
                off: switch.off.to_string(),
            },
            None => Switch::Absent(Absent::None),
        };
        self.clauses = None;
    }

    /// Whether an entry of `clauses` stands for this policy and no other, as `*` does not.
    fn claims_by_name(&self, policy: &Arc<Policy>) -> bool {
        self.clauses
            .iter()
            .flatten()
            .flat_map(|pattern| Glob::new(pattern))
            .any(|glob| policies_named(&glob) == [policy])
    }

    /// The parts that hold placeholders, filled in.
    pub fn fill(&self, places: &Places) -> Result<Filled> {
        let python = places.python.as_deref();
        let values = json!({"storage": places.storage, "home": places.home, "python": python.unwrap_or("python3")});
        let fill = |key: &str, mut part: Value, later: &[&str]| {
            if python.is_none() {
                drop_custom_python(&mut part);
            }
            let meaning = |name: &str| {
                values
                    .get(name)
                    .map(Meaning::Value)
                    .or(later.contains(&name).then_some(Meaning::Later))
            };
            placeholders::fill(&part, &meaning).with_context(|| format!("`{key}`"))
        };
        let mut rp = fill(
            "rp",
            json!(Rp {
                requests: Requests::default(),
                ..self.rp.clone()
            }),
            &[],
        )?;
        rp["requests"] = fill(
            "rp.requests",
            json!(self.rp.requests),
            &["session", "value", "picked"],
        )?;
        let mut settings = BTreeMap::new();
        for (id, row) in &self.rows {
            settings.insert(
                id.clone(),
                fill(&format!("rows.{id}.settings"), json!(row.settings), &[])?,
            );
        }
        let variables = serde_json::from_value(fill("variables", json!(self.variables), &[])?)?;
        Ok(Filled {
            settings,
            variables,
            rp,
            rlm: fill("rlm", json!(self.rlm), &["code"])?,
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &files::read_text(path)?)
    }

    /// Every shipped description, with its package's name.
    pub fn shipped() -> impl Iterator<Item = (&'static str, Self)> {
        shipped::ALL.iter().map(|it| (it.package, it.description()))
    }

    pub fn claimed(&self) -> Result<Option<GlobSet>> {
        let Some(patterns) = &self.clauses else {
            return Ok(None);
        };
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let glob = Glob::new(pattern)?;
            let is_used = !policies_named(&glob).is_empty();
            ensure!(
                is_used,
                "`{pattern}` matches no clause; `dsh-conform spec` lists them"
            );
            set.add(glob);
        }
        Ok(Some(set.build()?))
    }

    /// What this description lets a run show, beyond what the host does.
    pub fn capabilities(&self) -> Capabilities {
        let Rp { requests, .. } = &self.rp;
        let settings = self
            .rows
            .values()
            .map(|row| json!(row.settings).to_string());
        let declared = [
            (
                Capability::Switch,
                matches!(self.rp.switch, Switch::Commands { .. }),
            ),
            (Capability::ChildState, self.rp.child_state),
            (Capability::SwitchRequest, !requests.switch.is_empty()),
            (Capability::Bind, !requests.bind.is_empty()),
            (Capability::Follow, !requests.follow.is_empty()),
            (Capability::Selection, !requests.selection.is_empty()),
            (Capability::Notice, !requests.notice.is_empty()),
            (
                Capability::Note,
                self.rp.note_file.is_some()
                    && !requests.read_note.is_empty()
                    && !requests.edit_note.is_empty(),
            ),
            (Capability::Api, !requests.api.is_empty()),
            (
                Capability::Python,
                settings
                    .chain(self.variables.values().cloned())
                    .any(|it| it.contains("${python}")),
            ),
        ];
        declared
            .into_iter()
            .filter_map(|(capability, is_declared)| is_declared.then_some(capability))
            .collect()
    }
}
