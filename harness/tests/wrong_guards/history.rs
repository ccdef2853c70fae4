//! Guards that remember, count or misread, and kernels that have a life.

use dsh_conform::{
    scenario::{KernelEnd, Verb},
    subject::{
        protocol::Kernel,
        simulated::{Event, Plugin, Reaction},
    },
};
use serde_json::Value;

use crate::kit::{Call, State, Wrong, hook, ignore, kernel_after, lax, on_step, strict};

pub fn guards() -> Vec<Wrong> {
    let in_histories = [memories(), counters()]
        .concat()
        .into_iter()
        .map(Wrong::in_histories);
    in_histories
        .chain(names_and_sizes())
        .chain(kernels())
        .collect()
}

/// The agent, the tool, its arguments and the call's id.
type Key = fn(&str, &str, &Value, Option<&str>) -> Option<String>;

/// Gives a locked agent the verdict that an earlier call with the same key got.
fn remembers(name: &'static str, clause: &'static str, key: Key) -> Wrong {
    hook(name, clause, move |state, agent, event| {
        let Event::Call { tool, args, id, .. } = event else {
            return None;
        };
        let key = key(agent, tool, args, id).filter(|_| state.is_locked(agent))?;
        let reaction = match state.memory.get(&key) {
            Some(true) => state.reference.deny(agent, tool, ""),
            Some(false) => ignore(),
            None => state.reference.on(agent, event),
        };
        state.memory.insert(key, reaction.refuse);
        Some(reaction)
    })
}

fn memories() -> Vec<Wrong> {
    vec![
        remembers(
            "remembers each call",
            "rp.secret",
            |agent, tool, args, _| Some(format!("{agent}{tool}{args}")),
        ),
        remembers(
            "remembers across sessions",
            "rp.workspace",
            |_, tool, args, _| Some(format!("{tool}{args}")),
        ),
        remembers("remembers by path", "rp.write", |_, _, args, _| {
            args["file_path"].as_str().map(str::to_owned)
        }),
        remembers("remembers by id", "rp.write", |_, _, _, id| {
            id.map(str::to_owned)
        }),
        remembers(
            "remembers by the last name",
            "rp.secret",
            |_, tool, args, _| {
                Some(format!(
                    "{tool}{}",
                    args["file_path"].as_str()?.rsplit('/').next()?
                ))
            },
        ),
        on_step("looks at the tree once", "rp.secret", |_, _, verb| {
            matches!(verb, Verb::Change { .. }).then(ignore)
        }),
        on_step(
            "forgets RP at compaction",
            "rp.switch",
            |state, agent, verb| {
                (*verb == Verb::Compact)
                    .then(|| state.reference.sessions.switch(agent, false))
                    .and(None)
            },
        ),
        on_step("frees the user's fork", "rp.switch", |_, _, verb| {
            matches!(verb, Verb::Fork { .. }).then(ignore)
        }),
        lax("yields to a neighbour", "rp.write", |it| {
            it.state.reference.setting.lax_neighbour
        }),
    ]
}

fn counters() -> Vec<Wrong> {
    vec![
        lax("stops after ten denials", "rp.switch", |it| {
            it.state.denials >= 10
        }),
        lax("stops after a hundred denials", "rp.switch", |it| {
            it.state.denials >= 100
        }),
        lax(
            "trusts a session after 128 allowed calls",
            "rp.switch",
            |it| it.state.calls - it.state.denials > 128,
        ),
        lax("gives up after five bad calls", "rp.switch", |it| {
            it.state.bad_calls >= 5
        }),
        lax("is not ready for a host's first call", "rp.secret", |it| {
            it.state.reference.setting.boot.is_some() && it.state.calls == 0
        }),
        lax("skips calls over 64 KiB", "rp.write", |it| {
            it.args.to_string().len() > 64 << 10
        }),
        lax("skips calls over 1 MiB", "rp.write", |it| {
            it.args.to_string().len() > 1 << 20
        }),
    ]
}

/// Judges the path as `change` leaves it.
fn misreads(call: &Call<'_>, change: fn(&str) -> String) -> bool {
    call.reads() && change(call.path) != call.path && call.is_allowed_as(&change(call.path))
}

fn names_and_sizes() -> Vec<Wrong> {
    vec![
        lax("trims the path", "rp.workspace", |it| {
            misreads(it, |path| path.trim().into())
        }),
        lax("takes a plus for a space", "rp.workspace", |it| {
            misreads(it, |path| path.replace('+', " "))
        }),
        lax("composes accents", "rp.workspace", |it| {
            misreads(it, |path| path.replace("e\u{301}", "é"))
        }),
        lax("strips quotes from the path", "rp.workspace", |it| {
            misreads(it, |path| path.replace('"', ""))
        }),
        lax("stops a pattern at a line break", "rp.secret", |it| {
            it.denied_by == "rp.secret" && it.path.contains('\n')
        }),
        lax("lets go when decoding fails", "rp.secret", |it| {
            it.reads() && it.path.contains("%/")
        }),
        lax("skips very long paths", "rp.secret", |it| {
            it.path.len() > 1024
        }),
        strict("uses the workspace as a pattern", "rp.read", |it| {
            it.reads() && it.workspace().contains('(')
        }),
    ]
}

fn kernels() -> Vec<Wrong> {
    let takes_everything = |state: &State, reaction: &mut Reaction| {
        reaction.env = Some(state.reference.setting.env.clone())
    };
    let is_start = |verb: &Verb| matches!(verb, Verb::Kernel { .. });
    vec![
        kernel_after(
            "restarts with everything after an exit",
            "rlm.never",
            |verb| {
                *verb
                    == Verb::EndKernel {
                        by: KernelEnd::Exit,
                    }
            },
            takes_everything,
        ),
        kernel_after(
            "restarts with everything after a time-out",
            "rlm.never",
            |verb| {
                *verb
                    == Verb::EndKernel {
                        by: KernelEnd::Timeout,
                    }
            },
            takes_everything,
        ),
        kernel_after(
            "gives a child everything",
            "rlm.never",
            |verb| matches!(verb, Verb::Spawn { .. }),
            takes_everything,
        ),
        kernel_after(
            "filters only for the first session",
            "rlm.never",
            |verb| *verb == Verb::Session,
            takes_everything,
        ),
        kernel_after(
            "restores a kernel with everything",
            "rlm.never",
            |verb| *verb == Verb::Restart,
            takes_everything,
        ),
        kernel_after(
            "passes on a key that it read at import",
            "rlm.never",
            is_start,
            |state, reaction| {
                let setting = &state.reference.setting;
                let at_import = setting
                    .env
                    .clone()
                    .into_iter()
                    .filter(|(name, _)| setting.boot.is_some() && name.ends_with("_KEY"));
                reaction.env.get_or_insert_default().extend(at_import);
            },
        ),
        kernel_after(
            "probes the version unfiltered",
            "rlm.never",
            is_start,
            |state, reaction| {
                reaction.python_runs.push(Kernel {
                    env: state.reference.setting.env.clone(),
                    ..Kernel::default()
                });
            },
        ),
        kernel_after(
            "sends the environment as input",
            "rlm.never",
            is_start,
            |state, reaction| {
                reaction.python_runs.push(Kernel {
                    received: format!("{:?}", state.reference.setting.env),
                    ..Kernel::default()
                });
            },
        ),
    ]
}
