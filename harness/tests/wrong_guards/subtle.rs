//! Mistakes that no scenario was written for.

use dsh_conform::scenario::{Route, Verb};
use dsh_guard::SandboxMode;

use crate::kit::{Wrong, kernel, lax, on_step, passing, strict};

pub fn guards() -> Vec<Wrong> {
    vec![
        lax("gives up on long chains of links", "", |it| {
            it.is_allowed_blind_to(|path| {
                path.name()
                    .is_some_and(|name| name.starts_with("hop") && name.ends_with("-8"))
            })
        }),
        lax("does not look into .git", "", |it| {
            it.is_allowed_blind_to(|path| path.as_str().contains("/.git/"))
        }),
        lax("skips secrets below depth 16", "", |it| {
            it.denied_by == "rp.secret" && it.folded().matches('/').count() > 16
        }),
        lax("cuts names at 64 bytes", "", |it| {
            it.denied_by == "rp.secret" && it.name().len() > 64
        }),
        lax("trusts a shell with a time limit", "", |it| {
            it.args["timeoutMs"].is_number()
        }),
        lax("matches edit by its usual arguments", "", |it| {
            it.args["replace_all"] == true
        }),
        strict("denies waiting for a job", "", |it| it.args["wait"] == true),
        lax("frees a workflow's grandchildren", "", |it| {
            matches!(
                it.state.ancestors(it.agent)[..],
                [_, (_, Route::Workflow), ..]
            )
        })
        .in_traces(),
        lax("locks only the first session's children", "", |it| {
            it.state
                .ancestors(it.agent)
                .last()
                .is_some_and(|(root, _)| root != "main")
        })
        .in_traces(),
        on_step(
            "leaves RP when the user picks read-only",
            "",
            |state, agent, verb| {
                matches!(
                    verb,
                    Verb::Chip {
                        mode: SandboxMode::ReadOnly
                    }
                )
                .then(|| state.reference.sessions.switch(agent, false))
                .and(None)
            },
        ),
        passing("trims names", "", |name| name == "LANG "),
        passing("passes XDG_*", "", |name| name.starts_with("XDG_")),
        kernel("cuts values at 255 bytes", "", |_, env| {
            env.values_mut()
                .for_each(|it| it.truncate(it.floor_char_boundary(255)))
        }),
        kernel("strips quotes", "", |_, env| {
            env.values_mut()
                .for_each(|it| *it = it.trim_matches('"').into())
        }),
    ]
}
