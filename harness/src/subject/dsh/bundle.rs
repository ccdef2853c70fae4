//! What a plugin's bundle does to a host's rows, and which of the host's services its code names.

use std::{collections::BTreeSet, fs, path::Path};

use memchr::memmem;
use serde_yaml_ng::Value;
use walkdir::WalkDir;

use super::manifest::Manifest;
use crate::support::files;

/// Rows that only cost time here, each with the service that it offers. They watch for changed
/// code, cache what the browser lists, and run git at every turn.
pub const SLOW_ROWS: [(&str, &str); 3] = [
    ("hmr", "hmr"),
    ("session-projection-cache", "sessionProjectionCache"),
    ("workspace-changes", "workspaceChanges"),
];

#[derive(Default)]
pub struct Bundle {
    /// The ids of the rows that it adds.
    pub added: BTreeSet<String>,
    /// The ids of the rows that it turns off.
    pub disabled: BTreeSet<String>,
    /// The services of [`SLOW_ROWS`] that it may use.
    pub services: BTreeSet<&'static str>,
}

impl Bundle {
    /// A patch that cannot be read adds nothing here, and the host says what is wrong with it.
    pub fn read(root: &Path, manifest: &Manifest) -> Self {
        let mut bundle = Self::default();
        for file in manifest.patch_files() {
            for change in read_patch(root, file).unwrap_or_default() {
                let id = |row: &Value| row["id"].as_str().map(str::to_owned);
                let added = change["insert"].as_sequence().into_iter().flatten();
                bundle.added.extend(added.filter_map(id));
                bundle
                    .disabled
                    .extend(id(&change).filter(|_| change["disabled"] == true));
            }
        }
        bundle.find_services(root);
        for name in manifest.needed_to_run().keys() {
            let folder = dunce::canonicalize(root.join("node_modules").join(name));
            if let Some(folder) = folder.ok().filter(|it| it.starts_with(root)) {
                bundle.find_services(&folder);
            }
        }
        bundle
    }

    /// `ctx.get` asks for a service without waiting for it, so only the code shows that it is wanted.
    fn find_services(&mut self, package: &Path) {
        let is_code = |path: &Path| {
            let endings = ["js", "mjs", "cjs", "yml", "yaml"];
            path.extension()
                .is_some_and(|it| endings.iter().any(|ending| it == *ending))
        };
        let entries = WalkDir::new(package)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "node_modules")
            .flatten();
        for file in entries.filter(|it| it.file_type().is_file() && is_code(it.path())) {
            let code = fs::read(file.path()).unwrap_or_default();
            let services = SLOW_ROWS.into_iter().map(|(_, service)| service);
            self.services
                .extend(services.filter(|it| has_word(&code, it)));
        }
    }
}

fn read_patch(root: &Path, file: &str) -> Option<Vec<Value>> {
    let path = dunce::canonicalize(root.join(file)).ok();
    let text = files::read_text(&path.filter(|it| it.starts_with(root))?).ok()?;
    serde_yaml_ng::from_str(&text).ok()
}

fn has_word(code: &[u8], word: &str) -> bool {
    let is_letter = |at: usize| code.get(at).is_some_and(u8::is_ascii_alphanumeric);
    memmem::find_iter(code, word)
        .any(|at| !is_letter(at.wrapping_sub(1)) && !is_letter(at + word.len()))
}
