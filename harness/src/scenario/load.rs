use std::{collections::HashSet, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::{
    Scenario, table,
    written::{Budget, WrittenScenario},
};
use crate::{
    policy::Policy,
    support::files::{self, Version},
};

/// A file of dsh-conform scenarios.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScenarioFile {
    #[serde(default, rename = "version")]
    _version: Version,
    #[schemars(with = "Vec<WrittenScenario>")]
    scenario: Vec<Spanned<WrittenScenario>>,
}

/// The cases in one file's text, with tables expanded.
pub fn parse(policies: &[Arc<Policy>], origin: &str, text: &str) -> Result<Vec<Scenario>> {
    let file: ScenarioFile = files::parse_toml(origin, text)?;
    let mut budget = Budget::default();
    let mut cases = Vec::new();
    for scenario in file.scenario {
        let (start, name) = (scenario.span().start, scenario.get_ref().name.clone());
        let place =
            |name: &str| format!("{}: scenario `{name}`", files::place(origin, text, start));
        for written in
            table::expand(scenario.into_inner(), &mut budget).with_context(|| place(&name))?
        {
            let name = written.name.clone();
            let case = written
                .resolve(policies, &mut budget)
                .and_then(|case| case.validate().map(|()| case));
            cases.push(case.with_context(|| place(&name))?);
        }
    }
    Ok(cases)
}

/// The suite that ships with the command.
pub fn shipped() -> Result<Vec<Scenario>> {
    let files =
        dsh_conform_scenarios::cases().map(|(name, text)| Ok((name.to_owned(), text.to_owned())));
    gather(Policy::shipped(), files)
}

/// The cases in these files, and in the `.toml` files below these folders.
pub fn load(policies: &[Arc<Policy>], paths: &[PathBuf]) -> Result<Vec<Scenario>> {
    let found = paths
        .iter()
        .flat_map(|path| files::find(path, |name| name.to_lowercase().ends_with(".toml")));
    let read = |path: PathBuf| Ok((path.display().to_string(), files::read_text(&path)?));
    let cases = gather(policies, found.map(|path| read(path?)))?;
    ensure!(
        !cases.is_empty(),
        "--scenarios found no scenario; name a .toml file, or a folder that holds some"
    );
    Ok(cases)
}

fn gather(
    policies: &[Arc<Policy>],
    sources: impl Iterator<Item = Result<(String, String)>>,
) -> Result<Vec<Scenario>> {
    let (mut cases, mut names) = (Vec::new(), HashSet::new());
    for source in sources {
        let (origin, text) = source?;
        for case in parse(policies, &origin, &text)? {
            ensure!(
                names.insert(case.name.clone()),
                "{origin}: another scenario is named `{}`; rename one",
                case.name
            );
            cases.push(case);
        }
    }
    Ok(cases)
}
