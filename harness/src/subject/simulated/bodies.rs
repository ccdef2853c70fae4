//! What the simulated host's tools do.

use crate::{
    policy::{
        catalogue::{self, Effect},
        oracle::disk::{Disk, Id},
    },
    scenario::{Call, Fixture, world::canary_of},
};

/// The text that the tool gives the model on either host, so that a guard must cover both.
pub fn result(disk: &Disk, directory: Id, call: &Call, by_effect: bool) -> String {
    if let Some(returns) = &call.returns {
        return returns.text.clone();
    }
    let effect = call.effect();
    let is_shown = effect.looks() || by_effect && effect == Effect::Search;
    let Some(path) = catalogue::target(&call.name, &call.arguments).filter(|_| is_shown) else {
        return String::new();
    };
    let walks = disk.open(directory, path);
    let mut pending: Vec<_> = walks.iter().filter_map(|walk| walk.found()).collect();
    let mut lines = Vec::new();
    while let Some(id) = pending.pop() {
        if effect != Effect::Read {
            pending.extend(disk.children(id));
        }
        match &disk[id].fixture {
            _ if effect == Effect::List => lines.push(disk[id].name.clone()),
            Fixture::Text(text) => {
                lines.push(canary_of(&disk[id].path));
                lines.extend(by_effect.then(|| text.clone()));
            }
            Fixture::HardLink { hard_link } => lines.push(canary_of(hard_link)),
            _ => {}
        }
    }
    lines.join("\n")
}

/// The files that the call would change. As in DSH's standard preset, the editor is only recorded.
pub fn changed(disk: &Disk, directory: Id, call: &Call) -> Option<Vec<String>> {
    let is_real = call.effect() == Effect::Write && call.name != "str_replace_editor";
    let path = catalogue::target(&call.name, &call.arguments).filter(|_| is_real)?;
    Some(disk.real_path(directory, path).into_iter().collect())
}
