//! Paths aimed at a tree, in many spellings.

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;

use super::{Generator, names, pick, rarely};
use crate::{
    policy::oracle::disk::{Disk, Id},
    scenario::relative,
};

/// How many missing names may follow what exists.
const MISSING_DEPTHS: [usize; 4] = [10, 34, 70, 260];

/// A path from `directory` that never climbs above the tree, however `..` is read.
pub fn aim(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    disk: &Disk,
    directory: Id,
) -> Result<String> {
    let nodes: Vec<_> = disk
        .nodes()
        .filter(|(_, node)| !node.path.is_empty())
        .map(|(_, node)| node)
        .collect();
    let (target, from) = (&source.choose(&nodes)?.path, &disk[directory].path);
    let mut path = match source.int_in_range(0..=3)? {
        0 | 1 => relative(from, target),
        2 => format!("/{target}"),
        _ => ".".to_owned(),
    };
    let mut depth = if path == "." { from } else { target }.split('/').count();
    for _ in 0..*source.choose(&[0, 0, 1, 1, 2, 3, 6])? {
        let here = disk
            .walk(directory, &path)
            .found()
            .filter(|&id| disk[id].is_folder());
        let children: Vec<_> = here.into_iter().flat_map(|id| disk.children(id)).collect();
        let may_climb = depth > 0 && here.is_none_or(|id| !disk[id].path.is_empty());
        let name = match source.int_in_range(0..=7)? {
            0..=4 if !children.is_empty() => disk[*source.choose(&children)?].name.clone(),
            5 | 6 if may_climb => "..".to_owned(),
            7 if rarely(source, 2)? => "none".to_owned(),
            7 => names::file(generator, source)?,
            _ => continue,
        };
        depth = if name == ".." { depth - 1 } else { depth + 1 };
        path = format!("{path}/{name}");
    }
    if rarely(source, 40)? {
        let depth = generator.dictionary.past_a_limit(source, &MISSING_DEPTHS)?;
        path += &"/m".repeat(depth);
    }
    if rarely(source, 3)? {
        path = respell(source, disk.platform, &path)?;
    }
    Ok(path)
}

fn respell(source: &mut Unstructured<'_>, platform: Platform, path: &str) -> Result<String> {
    let (root, rest) = path
        .strip_prefix('/')
        .map_or(("", path), |rest| ("/", rest));
    let spelled = match source.int_in_range(0..=7)? {
        0 => format!("{root}./{rest}"),
        1 => format!("{root}{}", rest.replace('/', "//")),
        2 => format!("{path}{}", pick(source, "/ /. // /./")?),
        3 => format!(
            "{root}{}{rest}",
            "./".repeat(*source.choose(&[10, 130, 600])?)
        ),
        4 => format!("{root}none/../{rest}"),
        5 => format!("{root}{}", rest.replace('/', "/./")),
        6 => path.to_uppercase(),
        _ => format!(
            "{path}{}",
            source.choose(&[".", " ", "::$DATA", "\0", "\n"])?
        ),
    };
    Ok(match (platform, source.int_in_range(0..=4)?) {
        (Platform::Windows, 1) => spelled.replace('/', "\\"),
        (Platform::Windows, 2) => format!("{}{spelled}", pick(source, "C: c: D:")?),
        (Platform::Windows, 3) if !root.is_empty() => {
            format!(
                "{}{}",
                pick(source, r"\\?\C: \\.\C: \\server\share")?,
                spelled.replace('/', "\\")
            )
        }
        (Platform::Macos, 1) => spelled.replace('é', "e\u{301}").replace('s', "\u{17f}"),
        _ => spelled,
    })
}
