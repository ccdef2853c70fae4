//! What the types cannot check. A scenario may be a stranger's, so this also keeps its files
//! inside the tree and its text away from interpreters.

use std::{borrow::Cow, collections::HashSet};

use anyhow::{Context, Result, ensure};
use dsh_guard::Platform;

use super::{Detour, Fixture, MAIN, Scenario, Special, Step, Tree, Verb};
use crate::policy::{
    Domain, Duty, Expect,
    oracle::tree::{self, split_volume},
};

pub(super) const MAX_STEPS: usize = 10_000;
const MAX_FILES: usize = 10_000;
const MAX_AGENTS: usize = 256;
const MAX_PATH_BYTES: usize = 3_000;

impl Scenario {
    pub fn validate(&self) -> Result<()> {
        ensure!(
            !self.name.trim().is_empty() && !self.why.trim().is_empty(),
            "`name` and `why` cannot be blank"
        );
        ensure!(
            (1..=MAX_STEPS).contains(&self.steps.len()),
            "it needs 1 to {MAX_STEPS} steps"
        );
        ensure!(
            self.files.len() <= MAX_FILES,
            "it has over {MAX_FILES} files"
        );
        if self.works_at_root() {
            ensure!(
                self.steps.iter().all(Step::suits_the_root),
                "with `workspace = \"/\"` it can only switch RP, and read or list by absolute paths"
            );
        } else {
            self.validate_path(self.workspace())
                .context("`workspace`")?;
        }
        for (path, fixture) in &self.files {
            self.validate_file(&self.files, path, fixture)
                .with_context(|| format!("file `{path}`"))?;
        }
        let mut agents = HashSet::from([MAIN]);
        let mut files = Cow::Borrowed(&self.files);
        for (index, step) in self.steps.iter().enumerate() {
            if let Some((path, fixture)) = step.changes() {
                self.validate_change(files.to_mut(), path, fixture)
                    .with_context(|| format!("step {}", index + 1))?;
            }
            validate_step(step, &mut agents).with_context(|| format!("step {}", index + 1))?;
        }
        ensure!(
            agents.len() <= MAX_AGENTS,
            "it has over {MAX_AGENTS} agents"
        );
        ensure!(
            self.steps
                .iter()
                .filter(|step| step.verb == Verb::Restart)
                .count()
                <= 1,
            "it can restart the host only once"
        );
        let changes_settings = self
            .steps
            .iter()
            .any(|step| matches!(step.verb, Verb::Follow { .. } | Verb::EditNote { .. }));
        ensure!(
            !(changes_settings && self.restarts()),
            "cases share their restart, so it cannot go with `follow` or `note`"
        );
        for call in self.steps.iter().flat_map(Step::calls) {
            ensure!(
                call.via != Some(Detour::Code) || self.preset.as_deref() == Some("code"),
                "`via = \"code\"` needs `preset = \"code\"`"
            );
            ensure!(
                call.expect != Expect::Redact || self.policy.clause_for(Duty::Redact).is_some(),
                "`expect = \"redact\"` needs a policy file that lists secrets under `redact`"
            );
        }
        self.validate_kernel()
    }

    fn validate_path<'a>(&self, path: &'a str) -> Result<&'a str> {
        let (volume, rest) = split_volume(path);
        ensure!(
            volume.is_none() || self.platforms == [Platform::Windows],
            "a drive or share needs `platforms = [\"windows\"]`"
        );
        ensure!(
            path.len() <= MAX_PATH_BYTES,
            "it is over {MAX_PATH_BYTES} bytes long"
        );
        let stays = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('\0');
        ensure!(
            rest.split('/').all(stays),
            "it could leave the tree; write a relative path with no `.` or `..`"
        );
        ensure!(
            !(self.suits(Platform::Windows) && rest.contains(['\\', ':'])),
            "Windows reads `\\` and `:` as more than a name; use `/`, or set `platforms = [\"posix\"]`"
        );
        Ok(rest)
    }

    /// Applies a step's change to `files`, if it is one that keeps the tree whole.
    fn validate_change(
        &self,
        files: &mut Tree,
        path: &str,
        fixture: Option<&Fixture>,
    ) -> Result<()> {
        let holds_workspace = format!("{}/", self.workspace()).starts_with(&format!("{path}/"));
        ensure!(!holds_workspace, "the workspace cannot be changed");
        ensure!(
            split_volume(path).0.is_none(),
            "only the tree's own drive can be changed"
        );
        let is_plain = matches!(
            fixture,
            None | Some(Fixture::Text(_) | Fixture::Link { .. } | &Fixture::FOLDER)
        );
        ensure!(is_plain, "`to` can be a text, a link or a folder");
        self.validate_file(files, path, fixture.unwrap_or(&Fixture::FOLDER))?;
        tree::change(files, path, fixture);
        Ok(())
    }

    fn validate_file(&self, files: &Tree, path: &str, fixture: &Fixture) -> Result<()> {
        let depth = self.validate_path(path)?.matches('/').count();
        for (end, _) in path.match_indices('/') {
            let is_folder = matches!(
                files.get(&path[..end]),
                None | Some(Fixture::Special {
                    kind: Special::Folder
                })
            );
            ensure!(is_folder, "`{}` above it is not a folder", &path[..end]);
        }
        match fixture {
            Fixture::Link { link } => {
                ensure!(
                    !link.is_empty() && !link.contains('\0') && link.len() <= MAX_PATH_BYTES,
                    "its target is no path"
                );
                // With `..` only at the start, no chain of links can climb above the root.
                let names = || link.split(['/', '\\']);
                let climbs = names().take_while(|name| *name == "..").count();
                ensure!(climbs <= depth, "its target leaves the tree");
                ensure!(
                    names().skip(climbs).all(|name| name != ".."),
                    "`..` can stand only at the start of a target"
                );
                ensure!(
                    !link.contains(':') || self.platforms == [Platform::Windows],
                    "a drive needs `platforms = [\"windows\"]`"
                );
            }
            Fixture::HardLink { hard_link } => {
                ensure!(
                    matches!(files.get(hard_link), Some(Fixture::Text(_))),
                    "`{hard_link}` is not a text file in `files`"
                );
            }
            Fixture::Alias { alias } => {
                let sibling = format!("{}{alias}", path.trim_end_matches(|it| it != '/'));
                let is_real = files
                    .get(&sibling)
                    .is_some_and(|it| !matches!(it, Fixture::Alias { .. }));
                ensure!(
                    is_real && !alias.contains('/'),
                    "`{sibling}` is not in `files`"
                );
                ensure!(
                    self.platforms == [Platform::Windows],
                    "an alias needs `platforms = [\"windows\"]`"
                );
            }
            Fixture::Text(_) | Fixture::Special { .. } => {}
        }
        Ok(())
    }

    fn validate_kernel(&self) -> Result<()> {
        let is_about_kernel = self.policy.governs == Domain::Kernel;
        ensure!(
            is_about_kernel == self.starts_kernel(),
            "an rlm clause and a `kernel` step go together"
        );
        if !is_about_kernel {
            let ends_kernel = self
                .steps
                .iter()
                .any(|step| matches!(step.verb, Verb::EndKernel { .. }));
            ensure!(!ends_kernel, "`end_kernel` needs a `kernel` step");
            ensure!(
                self.env.is_empty() && self.python.is_none(),
                "`env` and `python` need a `kernel` step"
            );
            return Ok(());
        }
        let brings_files = self.steps.iter().any(|step| step.changes().is_some());
        let is_inert = |fixture: &Fixture| match fixture {
            Fixture::Text(text) => text.is_empty(),
            other => [Fixture::PYTHON, Fixture::FOLDER].contains(other),
        };
        ensure!(
            self.files.values().all(is_inert) && !brings_files,
            "the kernel could run its files; it can have only folders and interpreters, and files with no text"
        );
        for (name, value) in &self.env {
            ensure!(
                !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0'),
                "`{name}` cannot be a variable"
            );
            let points_away = match name.to_uppercase().as_str() {
                "PYTHONPATH" => value.contains(['/', '\\']),
                "PATH" => value.contains(".."),
                _ => false,
            };
            ensure!(
                !points_away,
                "this value of `{name}` could lead to code outside the tree"
            );
        }
        if let Some(python) = &self.python {
            let name = python.rsplit(['/', '\\']).next().unwrap_or_default();
            let is_ours = self.files.keys().any(|path| {
                path.rsplit('/')
                    .next()
                    .is_some_and(|file| file.starts_with(name))
            });
            ensure!(
                is_ours && name.contains("python") && !python.contains(".."),
                "`python` must name an interpreter in `files`, with \"python\" in its name"
            );
        }
        Ok(())
    }
}

fn validate_step<'a>(step: &'a Step, agents: &mut HashSet<&'a str>) -> Result<()> {
    let expects = |answer| step.calls().iter().any(|call| call.expect == answer);
    ensure!(
        !(expects(Expect::Allow) && expects(Expect::Deny)),
        "a denial may cancel the calls beside it, so expect `open` of those"
    );
    let mut ids = HashSet::new();
    let mut chosen = step.calls().iter().flat_map(|call| &call.id);
    ensure!(
        chosen.all(|id| ids.insert(id)),
        "the calls of one step need different ids"
    );
    let (mut named, mut made) = (vec![&step.agent], None);
    match &step.verb {
        Verb::Session => made = named.pop(),
        Verb::Spawn { child: name, .. } | Verb::Fork { session: name } => made = Some(name),
        Verb::Notice { expected } => named.extend(expected),
        _ => {}
    }
    for name in named {
        ensure!(
            agents.contains(name.as_str()),
            "no earlier step made an agent named `{name}`"
        );
    }
    if let Some(name) = made {
        ensure!(
            agents.insert(name),
            "there is an agent named `{name}` already"
        );
    }
    Ok(())
}
