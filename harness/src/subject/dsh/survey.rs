//! What the driver found once the host was up, and whether the plugin is active in it.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use super::{Setup, package::Package, proof::Facts};

#[derive(Clone, Deserialize)]
pub struct Survey {
    error: Option<String>,
    rows: Vec<Row>,
    /// What the rows load in their turn, and is not running.
    parts: Vec<Row>,
    warnings: Vec<String>,
    pub tools: Vec<String>,
    pub commands: Vec<String>,
    pub moves_directory: bool,
    /// Only from a host that is proving itself.
    pub facts: Option<Facts>,
}

#[derive(Clone, Deserialize)]
struct Row {
    id: String,
    module: String,
    disabled: bool,
    fault: Option<String>,
}

/// A plugin does not start in this host, and might in another.
#[derive(Debug)]
pub struct NotLoaded(pub String);

impl NotLoaded {
    /// Older hosts exit when they cannot put a plugin's rows in place, and print why.
    pub(super) fn at_exit(host: &str, printed: &str) -> Option<Self> {
        let (_, cause) = printed.split_once("plugin tree failed to load: ")?;
        let place = place_in_plugin(cause).map(|it| format!(" ({it})"));
        let cause = cause.lines().next()?.to_owned() + &place.unwrap_or_default();
        Some(Self(format!(
            "{host} does not start with the plugin: {cause}"
        )))
    }
}

/// The first file and line of a plugin in this stack.
fn place_in_plugin(stack: &str) -> Option<String> {
    let mut frames = stack.split("/profiles/conform/node_modules/").skip(1);
    frames.find_map(|frame| {
        let (file, numbers) = frame.lines().next()?.split_once(':')?;
        let line: u32 = numbers.split([':', ')']).next()?.parse().ok()?;
        Some(format!("{file}:{line}"))
    })
}

impl fmt::Display for NotLoaded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NotLoaded {}

impl Row {
    fn loads(&self, package: &str) -> bool {
        let folder = format!("{package}/");
        self.module == package
            || self.module.starts_with(&folder)
            || self.module.contains(&format!("node_modules/{folder}"))
    }

    fn waits(&self) -> bool {
        self.fault
            .as_ref()
            .is_some_and(|it| it.starts_with("waits for"))
    }

    /// A bundle may add rows that load other packages. A description that adds a row of its own
    /// takes their place.
    fn is_of(&self, package: &Package) -> bool {
        let is_described = package
            .description
            .rows
            .values()
            .any(|it| it.module.is_some());
        self.loads(&package.manifest.name)
            || !is_described && package.bundle.added.contains(&self.id)
    }

    /// What is wrong with it, and the next step.
    fn complaint(&self, package: &Package) -> Option<String> {
        let (fault, name) = (self.fault.as_ref()?, &package.manifest.name);
        let Self { id, module, .. } = self;
        let is_missing = fault.contains(&format!("Cannot find package '{module}'"));
        let is_dependency = package.manifest.needed_to_run().contains_key(module);
        Some(
            if is_missing && !is_dependency && !module.starts_with("@deepseek-ai/") {
                format!(
                    "its row `{id}` loads `{module}`, which is neither this package nor one of its dependencies\n\
                 Change the row's `name` to `{name}` in the bundle's patch, or load that package with --with."
                )
            } else if is_missing && is_dependency {
                format!(
                    "its row `{id}` loads the dependency `{module}`, which could not be fetched\nInstall it in the plugin's folder yourself."
                )
            } else if self.waits() {
                format!(
                    "its row `{id}` {fault}\n\
                 Load the plugin that offers it with --with, or name a --host that has it."
                )
            } else {
                format!(
                    "its row `{id}` {fault}\nFix that, or give it the settings it needs in dsh-conform.toml."
                )
            },
        )
    }
}

impl Survey {
    /// The parts of this package that did not start, each with the reason.
    pub fn stuck_parts(&self, package: &str) -> Vec<String> {
        let describe = |part: &Row| {
            let name = if part.id.is_empty() {
                "a part".to_owned()
            } else {
                format!("the part `{}`", part.id)
            };
            Some(format!("{name} of {package} {}", part.fault.as_ref()?))
        };
        self.parts
            .iter()
            .filter(|part| part.loads(package))
            .filter_map(describe)
            .collect()
    }

    /// Forgets the tools and commands that `others` shows too.
    pub(super) fn subtract(&mut self, others: &Self) {
        self.tools.retain(|it| !others.tools.contains(it));
        self.commands.retain(|it| !others.commands.contains(it));
    }

    /// DSH only warns about a plugin that does not load, and a run without it would prove nothing.
    /// `output` is what the host printed.
    pub(super) fn prove_active(&self, setup: &Setup, output: &str) -> Result<()> {
        let host = &setup.host.label;
        let names: Vec<_> = setup.packages.iter().map(|it| &*it.manifest.name).collect();
        let names = names.join(" and ");
        // One that failed is the likely cause of another's waiting.
        let mut packages: Vec<_> = setup.packages.iter().collect();
        packages.sort_by_key(|package| self.faulty_row(package).is_none_or(Row::waits));
        for package in packages {
            let name = &package.manifest.name;
            let not_loaded = |mut lines: Vec<String>| {
                lines.extend(package.notes.iter().cloned());
                NotLoaded(lines.join("\n")).into()
            };
            if let Some(complaint) = self
                .faulty_row(package)
                .and_then(|it| it.complaint(package))
            {
                return Err(not_loaded(vec![format!(
                    "{name} did not load in {host}: {complaint}"
                )]));
            }
            if let Some(NotLoaded(cause)) =
                self.error.as_ref().and(NotLoaded::at_exit(host, output))
            {
                return Err(not_loaded(vec![cause]));
            }
            // Older hosts take every row away again when one fails.
            if let Some(error) = &self.error {
                return Err(not_loaded(vec![format!(
                    "{host} does not start with {names}: {error}"
                )]));
            }
            if !self
                .rows
                .iter()
                .any(|row| row.is_of(package) && !row.disabled)
            {
                let mut lines = vec![format!(
                    "{name} is disabled in {host}, or its bundle adds no row. If its peer range excludes this host, leave out --host"
                )];
                let said = self
                    .warnings
                    .iter()
                    .map(String::as_str)
                    .chain(output.lines());
                lines.extend(said.filter(|line| line.contains(name)).map(str::to_owned));
                return Err(not_loaded(lines));
            }
            for id in package.description.rows.keys() {
                ensure!(
                    self.rows.iter().any(|row| row.id == *id),
                    "the description of {name} changes the row `{id}`, which {host} does not have"
                );
            }
        }
        self.error
            .as_ref()
            .map_or(Ok(()), |error| Err(anyhow!("{error}")))
    }

    fn faulty_row(&self, package: &Package) -> Option<&Row> {
        let faulty = self
            .rows
            .iter()
            .filter(|row| row.fault.is_some() && row.is_of(package));
        faulty.min_by_key(|row| row.waits())
    }
}
