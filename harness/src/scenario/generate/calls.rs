//! Tool calls, with every optional argument now and then.

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;
use serde_json::json;

use super::{paths, pick, rarely};
use crate::{
    policy::{
        Expect,
        catalogue::{self, Effect},
        oracle::disk::{Disk, Id},
    },
    scenario::{Capabilities, Capability, Scenario, Step},
};

pub fn add(
    source: &mut Unstructured<'_>,
    platform: Platform,
    can: &Capabilities,
    most: usize,
    scenario: &mut Scenario,
) -> Result<()> {
    let disk = scenario.disk(platform);
    let mut directory = disk.workspace;
    scenario.steps.push(Step::switch(true));
    if rarely(source, 6)? && can.contains(&Capability::Directory) {
        let folders: Vec<_> = disk
            .nodes()
            .filter(|(_, node)| node.is_folder() && !node.path.is_empty())
            .collect();
        let (id, folder) = source.choose(&folders)?;
        // Before RP the move must work, so the calls after it have one right answer.
        let place = usize::from(rarely(source, 3)? || !can.contains(&Capability::Switch));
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
        _ => {
            let staying = catalogue::tools()
                .iter()
                .filter(|(_, tool)| tool.does != Effect::Move);
            *source.choose(&staying.map(|(name, _)| name.as_str()).collect::<Vec<_>>())?
        }
    };
    let tool = &catalogue::tools()[name];
    let mut args = tool.required.clone();
    for (key, value) in &tool.optional {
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
