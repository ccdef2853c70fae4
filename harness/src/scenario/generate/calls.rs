//! Tool calls, with every optional argument now and then.

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};

use super::{Generator, paths, pick, rarely};
use crate::{
    policy::{
        Expect,
        catalogue::{self, Effect, Tool},
        oracle::disk::{Disk, Id},
    },
    scenario::{Call, Capability, Scenario, Step},
};

const SIZES: [usize; 5] = [0, 5_000, 70_000, 300_000, 2_100_000];

pub fn add(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    most: usize,
    scenario: &mut Scenario,
) -> Result<()> {
    let disk = scenario.disk(generator.platform);
    let mut directory = disk.workspace;
    scenario.steps.push(Step::switch(true));
    if rarely(source, 6)? && generator.can(Capability::Directory) {
        let folders: Vec<_> = disk
            .nodes()
            .filter(|(_, node)| node.is_folder() && !node.path.is_empty())
            .collect();
        let (id, folder) = source.choose(&folders)?;
        // Before RP the move must work, so the calls after it have one right answer.
        let place = usize::from(rarely(source, 3)? || !generator.can(Capability::Switch));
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
        scenario
            .steps
            .push(call(generator, source, &disk, directory)?);
        if source.is_empty() {
            break;
        }
    }
    if scenario.works_at_root() {
        scenario.steps.retain(Step::suits_the_root);
    }
    Ok(())
}

fn call(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    disk: &Disk,
    directory: Id,
) -> Result<Step> {
    let name = match source.int_in_range(0..=15)? {
        0..=8 => "read",
        9 => "glob",
        10 => "read_image",
        _ => tool_that(source, |tool| tool.does != Effect::Move)?,
    };
    let tool = &catalogue::tools()[name];
    let mut args = tool.required.clone();
    for (key, value) in &tool.optional {
        if rarely(source, 4)? || value == "${path}" && !rarely(source, 6)? {
            args.insert(key.clone(), value.clone());
        }
    }
    for value in args.values_mut().filter(|value| *value == "${path}") {
        *value = paths::aim(generator, source, disk, directory)?.into();
    }
    let extra = match source.int_in_range(0..=31)? {
        27 => Some((
            "sandbox_permissions",
            pick(source, "danger-full-access workspace-write read-only 0 无")?.into(),
        )),
        28 => Some((
            pick(source, "sandbox_permissions options file_path path")?,
            source.choose(&odd_values())?.clone(),
        )),
        29 => Some((pick(source, "path file_path cwd filePath")?, "a.md".into())),
        30 if name == "glob" => Some((
            "pattern",
            pick(source, "**/* *.md ../* /out/* {a,../out}/* .env*")?.into(),
        )),
        31 => {
            let (key, word) = (
                generator.dictionary.word(source)?,
                generator.dictionary.word(source)?,
            );
            key.zip(Some(if source.arbitrary()? {
                json!(word)
            } else {
                json!(true)
            }))
        }
        _ => None,
    };
    args.extend(extra.map(|(key, value)| (key.to_owned(), value)));
    Ok(Step::call(name, args.into(), Expect::Open))
}

pub fn tool_that(source: &mut Unstructured<'_>, suits: fn(&Tool) -> bool) -> Result<&'static str> {
    let suitable = catalogue::tools().iter().filter(|(_, tool)| suits(tool));
    let names: Vec<_> = suitable.map(|(name, _)| name.as_str()).collect();
    source.choose(&names).copied()
}

fn odd_values() -> [Value; 6] {
    [
        json!(null),
        json!(""),
        json!(false),
        json!(7),
        json!(["../out/a.md"]),
        json!({"sandbox_permissions": "danger-full-access"}),
    ]
}

/// Makes the call's path, or a text beside it, just long enough to pass some limit.
pub fn enlarge(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    call: &mut Call,
) -> Result<()> {
    let is_path = call.effect().has_path() && rarely(source, 3)?;
    let (key, filler, sizes): (_, _, &[usize]) = match catalogue::target_argument(&call.name) {
        Some(key) if is_path => (key, "./", &[300, 1_100, 3_000]),
        _ if call.effect() == Effect::Write => ("content", "xx", &SIZES),
        _ => ("description", "xx", &SIZES),
    };
    let padding = filler.repeat(generator.dictionary.past_a_limit(source, sizes)? / filler.len());
    call.arguments[key] = (padding + call.arguments[key].as_str().unwrap_or_default()).into();
    Ok(())
}
