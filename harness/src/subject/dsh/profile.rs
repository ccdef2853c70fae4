//! What a plugin shows, from its description and from what the driver found in the host.

use anyhow::{Result, ensure};

use super::{Setup, boot::Survey, contain::Containment};
use crate::{
    policy::Domain,
    scenario::Capability,
    subject::{Kind, Profile, description},
};

pub fn profile(setup: &Setup, survey: &Survey) -> Result<Profile> {
    use Capability::*;
    let package = &setup.packages[0];
    let (manifest, description) = (&package.manifest, &package.description);
    let is_switched = match &description.rp.switch {
        description::Switch::Commands { on, .. } => survey
            .commands
            .iter()
            .any(|name| on.split(' ').next() == Some(&format!("/{name}"))),
        description::Switch::Absent(_) => true,
    };
    let has_rp = is_switched || description.may_lack_switch;
    let has_kernel = survey.tools.contains(&setup.eval_tool().to_owned());
    let stuck = survey.stuck_parts(&manifest.name);
    if let (Some(policy), description::Switch::Commands { on, .. }) =
        (&description.policy, &description.rp.switch)
    {
        ensure!(
            has_rp,
            "{}: `switch`: {} has no command {on}",
            policy.name,
            manifest.name
        );
    }
    ensure!(
        has_rp || has_kernel,
        "{} loads, but shows neither policy: it has no command that enters RP and no `{}` tool. If it has another switch, \
         none, or another tool, say so in dsh-conform.toml. If it makes other promises, `dsh-conform probe` \
         drafts a policy file for --policy{}",
        manifest.name,
        description.rlm.tool,
        stuck
            .iter()
            .map(|part| format!("\n{part}"))
            .collect::<String>()
    );
    let lacks = |what: String| {
        [what]
            .into_iter()
            .chain(stuck.clone())
            .collect::<Vec<_>>()
            .join("; ")
    };
    let mut unshown = Vec::new();
    unshown.extend((!has_rp).then(|| {
        (
            Domain::Calls,
            lacks("it has no command that enters RP".into()),
        )
    }));
    unshown.extend((!has_kernel).then(|| {
        (
            Domain::Kernel,
            lacks(format!("it has no `{}` tool", setup.eval_tool())),
        )
    }));
    let mut capabilities = description.capabilities();
    capabilities.extend([Disk, Turns, Sandbox, Children, Presets, Restart]);
    capabilities.extend([
        Sessions, Changes, CallIds, Compaction, Forks, Boots, Neighbours, KernelLife,
    ]);
    capabilities.extend([Approvals, Results, Detours, Home]);
    // Uncontained, a plugin that looks through its workspace would look through the user's disk.
    capabilities.extend((setup.containment == Containment::InForce).then_some(RootWorkspace));
    capabilities.retain(|&it| is_switched || it != Switch);
    capabilities.extend(has_rp.then_some(Calls));
    capabilities.extend(has_kernel.then_some(Kernel));
    capabilities.extend(survey.moves_directory.then_some(Directory));

    let mut notes: Vec<_> = setup
        .packages
        .iter()
        .flat_map(|package| package.notes.clone())
        .collect();
    if setup.exempt {
        notes.push(format!(
            "its peer range accepts no known host, so the nearest was tried: {}",
            setup.host.label
        ));
    }
    notes.extend(
        setup.packages[1..]
            .iter()
            .map(|other| format!("{} is loaded beside it", other.manifest.name)),
    );
    if unshown.is_empty() {
        notes.extend(stuck);
    }
    notes.extend(setup.host.notes.iter().cloned());
    let name = format!("{} {}", manifest.name, manifest.version);
    let facts = setup.host.proof.facts.clone().unwrap_or_default();
    let beyond = |all: &[String], hosts_own: &[String]| {
        let added = all.iter().filter(|name| !hosts_own.contains(name));
        added.cloned().collect()
    };
    Ok(Profile {
        added_tools: beyond(&survey.tools, &facts.host_tools),
        added_commands: beyond(&survey.commands, &facts.host_commands),
        capabilities,
        claimed: description.claimed()?,
        pins_late: description.rp.late_pin,
        declared: description.declared.clone(),
        unshown,
        tools: survey.tools.clone(),
        eval_tool: has_kernel.then(|| setup.eval_tool().to_owned()),
        notes,
        host_faults: setup.host.proof.faults.clone(),
        ..Profile::new(
            name.trim_end(),
            Kind::Plugin,
            &setup.host.label,
            setup.containment.describe(),
        )
    })
}
