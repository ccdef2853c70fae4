//! Telling what a plugin shows from what the plugins beside it show.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{
    Setup,
    boot::Running,
    probes,
    profile::profile,
    site::{Site, Start},
    survey::Survey,
};
use crate::{subject::Profile, support::interrupt};

/// The profile of the plugin itself. It answers only for the policies that it shows with nothing
/// beside it, or, if it needs its neighbours, for those that they do not show without it.
/// Then a probe that they stop counts as one that the host fails.
pub fn own_profile(setup: &mut Setup) -> Result<Profile> {
    let only = |packages: &[_]| Setup {
        packages: packages.into(),
        ..setup.clone()
    };
    let alone = only(&setup.packages[..1]);
    let name = &setup.packages[0].manifest.name;
    let whole_alone = survey(&alone)
        .ok()
        .filter(|it| it.stuck_parts(name).is_empty());
    if let Some(own) = whole_alone.and_then(|it| profile(&alone, &it).ok()) {
        return Ok(own);
    }
    interrupt::check()?;
    let mut together = survey(setup)?;
    let others = only(&setup.packages[1..]);
    let site = Site::new(&others)?;
    let mut running = Running::boot(&others, &site, &Start::default()).with_context(|| {
        format!(
            "{name} and its neighbours start only together, so their doings cannot be told apart"
        )
    })?;
    together.subtract(&running.survey);
    let (_, stopped) = probes::run(&mut running, &site)?;
    Arc::make_mut(&mut setup.host.proof)
        .faults
        .0
        .extend(stopped.0);
    profile(setup, &together)
}

fn survey(setup: &Setup) -> Result<Survey> {
    let site = Site::new(setup)?;
    Ok(Running::boot(setup, &site, &Start::default())?
        .survey
        .clone())
}
