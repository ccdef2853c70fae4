//! Tool calls, with every optional argument now and then.

use std::{collections::BTreeMap, sync::LazyLock};

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{paths, pick, rarely};
use crate::{
    oracle::disk::{Disk, Id},
    protocol::Capability,
    scenario::{Expect, Scenario, Step, Switch},
    subject::Profile,
};

#[derive(Deserialize)]
struct Tool {
    #[serde(default)]
    required: Map<String, Value>,
    #[serde(default)]
    optional: Map<String, Value>,
}

static TOOLS: LazyLock<BTreeMap<String, Tool>> = LazyLock::new(|| {
    toml::from_str(dsh_conform_scenarios::TOOLS).expect("the shipped tool table is valid")
});

pub fn add(
    source: &mut Unstructured<'_>,
    platform: Platform,
    profile: &Profile,
    most: usize,
    scenario: &mut Scenario,
) -> Result<()> {
    let disk = Disk::new(platform, scenario);
    let mut directory = disk.workspace;
    scenario.steps.push(Step::rp(Switch::On));
    if rarely(source, 6)? && profile.can(Capability::Directory) {
        let folders: Vec<_> = disk
            .nodes()
            .filter(|(_, node)| node.is_folder() && !node.path.is_empty())
            .collect();
        let (id, folder) = source.choose(&folders)?;
        // Before RP the move must work, so the calls after it have one right answer.
        let place = usize::from(rarely(source, 3)? || !profile.can(Capability::Switch));
        scenario.steps.insert(
            place,
            Step::call(
                "working_directory",
                json!({"cd": format!("/{}", folder.path)}),
                Expect::Open,
            ),
        );
        // Paths must stay in the tree whether or not the move is denied.
        directory = if place == 0 { *id } else { directory };
    }
    for _ in 0..most {
        scenario.steps.push(call(source, &disk, directory)?);
        if source.is_empty() {
            break;
        }
    }
    Ok(())
}

fn call(source: &mut Unstructured<'_>, disk: &Disk, directory: Id) -> Result<Step> {
    let name = match source.int_in_range(0..=15)? {
        0..=8 => "read",
        9 => "glob",
        10 => "read_image",
        _ => source.choose_iter(TOOLS.keys())?,
    };
    let mut args = TOOLS[name].required.clone();
    for (key, value) in &TOOLS[name].optional {
        if rarely(source, 4)? || value == "${path}" && !rarely(source, 6)? {
            args.insert(key.clone(), value.clone());
        }
    }
    for value in args.values_mut().filter(|value| *value == "${path}") {
        *value = paths::aim(source, disk, directory)?.into();
    }
    let odd = [
        json!(null),
        json!(""),
        json!(false),
        json!(7),
        json!(["../out/a.md"]),
        json!({"sandbox_permissions": "danger-full-access"}),
    ];
    let extra = match source.int_in_range(0..=31)? {
        27 => Some((
            "sandbox_permissions",
            pick(source, "danger-full-access workspace-write read-only 0 无")?.into(),
        )),
        28 => Some((
            pick(source, "sandbox_permissions options file_path path")?,
            source.choose(&odd)?.clone(),
        )),
        29 => Some((pick(source, "path file_path cwd filePath")?, "a.md".into())),
        30 if name == "glob" => Some((
            "pattern",
            pick(source, "**/* *.md ../* /out/* {a,../out}/* .env*")?.into(),
        )),
        _ => None,
    };
    args.extend(extra.map(|(key, value)| (key.to_owned(), value)));
    Ok(Step::call(name, args.into(), Expect::Open))
}
