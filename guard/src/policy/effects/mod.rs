//! What a shell's commands read, write and fetch, as far as their words tell.

mod network;
mod places;
mod programs;

pub(super) use places::Places;

use super::shell::{Script, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

pub(super) enum Effect {
    File(FileUse),
    Fetch(String),
    /// It fetches from an address that the text does not give.
    FetchUnknown,
}

pub(super) struct FileUse {
    pub access: Access,
    pub path: Word,
    /// Whether all that lies below the path is used too.
    pub is_recursive: bool,
    pub is_redirection: bool,
    pub condition: Condition,
}

/// When a word counts as a file.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Always,
    /// The program is not known, so the word may be no path at all.
    SeemsAPath,
    /// The path is where a copy lands, if its target is a folder.
    FolderExists,
}

impl FileUse {
    fn new(access: Access, path: &Word) -> Self {
        Self {
            access,
            path: path.clone(),
            is_recursive: false,
            is_redirection: false,
            condition: Condition::Always,
        }
    }
}

pub(super) fn of_script(script: &Script) -> Vec<Effect> {
    let mut effects: Vec<_> = script.commands.iter().flat_map(programs::effects).collect();
    for (access, paths) in [
        (Access::Read, &script.inputs),
        (Access::Write, &script.outputs),
    ] {
        for path in paths {
            effects.extend(network::of_redirection(path));
            effects.push(Effect::File(FileUse {
                is_redirection: true,
                ..FileUse::new(access, path)
            }));
        }
    }
    effects.retain(|effect| !matches!(effect, Effect::File(used) if is_no_file(used.path.text())));
    effects
}

fn is_no_file(path: &str) -> bool {
    matches!(
        path,
        "" | "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr"
    )
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|it| it == name)
}
