//! Making a plugin whole in its own folder: built, and with all that it needs to run.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, anyhow};

use super::{
    build::{self, Builder},
    contain::Containment,
    manifest::Dependencies,
    modules,
    plan::{Member, Needs, Plan},
    source::{self, Tree},
};
use crate::support::{interrupt, links::symlink};

/// Returns what a reader of the report should know. `workbench` is a folder of ours.
pub fn assemble(tree: &Tree, workbench: &Path, containment: Containment) -> Result<Vec<String>> {
    let plan = Plan::new(tree)?;
    let had_modules = |member: &Member| member.folder.join("node_modules").exists();
    let had_modules: Vec<_> = plan.members.iter().map(had_modules).collect();
    let builder = Builder {
        tree: &tree.top,
        workbench,
        containment,
    };
    let mut notes = Vec::new();
    modules::fill(&tree.top, &plan.shared_tools, |_| false, workbench)?;
    for member in &plan.members {
        match &member.to_build {
            Some(needs) => match build(member, needs, &builder) {
                Ok(note) => notes.push(note),
                Err(error) if member.folder == tree.root => return Err(error),
                // The plugin may need it only in the browser, or only for its types.
                Err(error) => notes.push(format!("{error:#}")),
            },
            None => notes.extend(supply(member, workbench)),
        }
        interrupt::check()?;
    }

    // The tools go only now, since one member's build may run another's.
    for (member, had_modules) in plan.members.iter().zip(had_modules) {
        modules::ensure_is_no_link(&member.folder)?;
        if member.to_build.is_some() && !had_modules {
            modules::remove(&member.folder.join("node_modules"))?;
            notes.extend(supply(member, workbench));
        }
        for name in member
            .to_build
            .as_ref()
            .unwrap_or(&member.to_run)
            .local
            .keys()
        {
            modules::vacate(&member.folder, name)?;
        }
    }
    gather_members(&plan, &tree.root)?;
    interrupt::check()?;
    Ok(notes)
}

fn build(member: &Member, needs: &Needs, builder: &Builder<'_>) -> Result<String> {
    let Member {
        folder, manifest, ..
    } = member;
    let not_built = || {
        let entry = manifest.entry().unwrap_or_default();
        format!(
            "{} is not built: its entry `{entry}` is missing",
            manifest.name
        )
    };
    let scripts = build::scripts(manifest).with_context(not_built)?;
    let mut tools: Dependencies = build::package_managers(manifest);
    tools.extend(needs.registry.clone());
    // Tests and linters have tools here too, so only the build can tell which ones it misses.
    modules::fill(folder, &tools, |_| false, builder.workbench).with_context(not_built)?;
    link_members(member, needs)?;
    builder.run(member, &scripts).map_err(|error| {
        let absent = tools.keys().filter(|name| !modules::has(folder, name));
        let absent: Vec<_> = needs.lost.keys().chain(absent).cloned().collect();
        let mut message = format!("{}: {error:#}", not_built());
        if !absent.is_empty() {
            message += &format!("\nThese could not be fetched for it: {}", absent.join(", "));
        }
        anyhow!(message)
    })
}

/// Installs what a member needs to run. A plugin may need it only in the browser, so it is tried
/// without what cannot be had.
fn supply(member: &Member, workbench: &Path) -> Vec<String> {
    let Member {
        folder,
        manifest,
        to_run,
        ..
    } = member;
    // Most of DSH's own packages come with the host.
    let is_required = |name: &str| {
        !name.starts_with("@deepseek-ai/") && !manifest.optional_dependencies.contains_key(name)
    };
    let is_missed = |name: &str| is_required(name) && !modules::has(folder, name);
    let filled = modules::fill(folder, &to_run.registry, is_required, workbench);
    let mut causes: Vec<_> = (to_run.lost.iter())
        .filter(|(name, _)| is_missed(name))
        .map(|(name, cause)| format!("`{name}`: {cause}"))
        .collect();
    if to_run.registry.keys().any(|name| is_missed(name)) {
        causes.extend(filled.err().map(|error| format!("{error:#}")));
    }
    causes.extend(
        link_members(member, to_run)
            .err()
            .map(|it| format!("{it:#}")),
    );
    let note = |cause| {
        format!(
            "not all dependencies of {} are installed: {cause}",
            manifest.name
        )
    };
    causes.into_iter().map(note).collect()
}

/// Lets a build find the other members.
fn link_members(member: &Member, needs: &Needs) -> Result<()> {
    for (name, other) in &needs.local {
        // Where no link can be made, only a build that needs it is lost, and that says so.
        let _ = symlink(other, &modules::vacate(&member.folder, name)?);
    }
    Ok(())
}

/// Copies the members that the plugin needs to run into its `node_modules`, side by side.
fn gather_members(plan: &Plan, root: &Path) -> Result<()> {
    let mut needed = BTreeMap::new();
    let mut unread = vec![root];
    while let Some(folder) = unread.pop() {
        let member = plan.members.iter().filter(|it| it.folder == folder);
        for (name, other) in member.flat_map(|it| &it.to_run.local) {
            if other != root && needed.insert(name, other).is_none() {
                unread.push(other);
            }
        }
    }
    needed
        .into_iter()
        .try_for_each(|(name, folder)| source::copy(folder, &modules::vacate(root, name)?))
}
