//! A package.json.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::support::files;

/// Where each package comes from, by its name.
pub type Dependencies = BTreeMap<String, String>;

/// Where DSH takes these for the version that is running.
const ANY_HOST: [&str; 3] = ["workspace:^", "workspace:~", "workspace:*"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub name: String,
    pub version: String,
    main: Option<String>,
    exports: Value,
    dsh: Value,
    engines: Value,
    repository: Value,
    pub(super) workspaces: Value,
    pub(super) scripts: BTreeMap<String, Value>,
    pub(super) dependencies: Dependencies,
    pub(super) optional_dependencies: Dependencies,
    pub(super) dev_dependencies: Dependencies,
    pub(super) peer_dependencies: Dependencies,
    pub(super) peer_dependencies_meta: Value,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        let text = files::read_text(&folder.join("package.json"))?;
        Ok(serde_json::from_str(&text)?)
    }

    /// npm reads past a byte-order mark, and DSH does not.
    pub(super) fn ensure_dsh_can_read(folder: &Path) -> Result<()> {
        ensure!(
            !fs::read(folder.join("package.json"))?.starts_with("\u{feff}".as_bytes()),
            "it begins with a byte-order mark, which DSH cannot read; save it as UTF-8 without one"
        );
        Ok(())
    }

    pub fn is_bundle(&self) -> bool {
        !self.dsh["bundle"]["patch"].is_null()
    }

    /// The files that add its rows to a host.
    pub(super) fn patch_files(&self) -> Vec<&str> {
        match &self.dsh["bundle"]["patch"] {
            Value::Array(files) => files.iter().filter_map(Value::as_str).collect(),
            file => file.as_str().into_iter().collect(),
        }
    }

    pub fn repository(&self) -> Option<&str> {
        self.repository.as_str().or(self.repository["url"].as_str())
    }

    /// The ranges that DSH holds its own version against.
    pub fn host_ranges(&self) -> Vec<&str> {
        if let Some(range) = self.engines["dsh"].as_str() {
            return vec![range];
        }
        let is_dsh =
            |name: &str| name == "@deepseek-ai/dsh" || name.starts_with("@deepseek-ai/dsh-");
        self.peer_dependencies
            .iter()
            .filter(|(name, range)| is_dsh(name) && !ANY_HOST.contains(&range.as_str()))
            .map(|(_, range)| range.as_str())
            .collect()
    }

    /// What `dsh plugin add` installs with it. That leaves out its peers.
    pub(super) fn needed_to_run(&self) -> Dependencies {
        let mut needed = self.dependencies.clone();
        needed.extend(self.optional_dependencies.clone());
        needed
    }

    pub(super) fn needed_to_build(&self) -> Dependencies {
        let mut needed = self.peer_dependencies.clone();
        needed.extend(self.dev_dependencies.clone());
        needed.extend(self.needed_to_run());
        needed
    }

    pub(super) fn entry(&self) -> Option<&str> {
        let mut export = self.exports.get(".").unwrap_or(&self.exports);
        while let Some(inner) = ["import", "node", "default"]
            .iter()
            .find_map(|condition| export.get(condition))
        {
            export = inner;
        }
        export.as_str().or(self.main.as_deref())
    }

    /// Whether its entry, if it names one, is in `folder`.
    pub(super) fn is_built(&self, folder: &Path) -> bool {
        self.entry().is_none_or(|entry| {
            let exists = |ending| folder.join(format!("{entry}{ending}")).exists();
            exists("") || exists(".js")
        })
    }
}
