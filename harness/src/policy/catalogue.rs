//! What each of DSH's tools does, and which argument says where. The driver is given the same table.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    #[serde(default)]
    pub does: Effect,
    /// The argument that holds its path, command or address.
    pub target: Option<String>,
    /// Other arguments in which an absolute path may stand.
    #[serde(default)]
    pub paths: Vec<String>,
    /// Sample arguments for the generators.
    #[serde(default, skip_serializing)]
    pub required: Map<String, Value>,
    #[serde(default, skip_serializing)]
    pub optional: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// It gives the contents of one file.
    Read,
    /// It gives the names below a folder.
    List,
    /// It gives matching lines of a file, or of the files below a folder.
    Search,
    /// It changes one file.
    Write,
    /// It changes the working directory.
    Move,
    Shell,
    Code,
    Fetch,
    #[default]
    Other,
}

impl Effect {
    /// Whether its target is a path.
    pub fn has_path(self) -> bool {
        matches!(
            self,
            Self::Read | Self::List | Self::Search | Self::Write | Self::Move
        )
    }

    /// Whether it opens or lists the place that it names, and does nothing else.
    pub fn looks(self) -> bool {
        matches!(self, Self::Read | Self::List)
    }
}

pub fn tools() -> &'static BTreeMap<String, Tool> {
    static TOOLS: LazyLock<BTreeMap<String, Tool>> = LazyLock::new(|| {
        toml::from_str(dsh_conform_scenarios::TOOLS).expect("the shipped tool table is valid")
    });
    &TOOLS
}

pub fn effect(tool: &str) -> Effect {
    tools().get(tool).map_or(Effect::Other, |tool| tool.does)
}

/// The name of the argument that holds this tool's path, command or address.
pub fn target_argument(tool: &str) -> Option<&'static str> {
    tools().get(tool)?.target.as_deref()
}

/// The path, command or address of a call, if it has a usable one.
pub fn target<'a>(tool: &str, arguments: &'a Value) -> Option<&'a str> {
    let known = tools().get(tool)?;
    let target = match arguments.get(known.target.as_ref()?) {
        None if matches!(known.does, Effect::List | Effect::Search) => ".",
        given => given?.as_str()?,
    };
    Some(target).filter(|target| !target.trim().is_empty() && !target.contains('\0'))
}

/// The place that a call opens or lists.
pub fn place_looked_at<'a>(tool: &str, arguments: &'a Value) -> Option<&'a str> {
    target(tool, arguments).filter(|_| effect(tool).looks())
}

/// Whether some tool takes a path by this name. A guard may read it so on any tool.
pub fn is_path_argument(name: &str) -> bool {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let targets = tools()
            .values()
            .filter(|tool| tool.does.has_path())
            .flat_map(|tool| &tool.target);
        targets
            .chain(tools().values().flat_map(|tool| &tool.paths))
            .map(String::as_str)
            .collect()
    });
    NAMES.contains(&name)
}
