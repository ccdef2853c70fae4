//! Mistakes about the switch, the sandbox, children and the front end.

use dsh_conform::{
    scenario::{Route, Verb},
    subject::simulated::{Event, Plugin, Reaction, Source},
};
use dsh_guard::{DEFAULT_NOTE, SandboxMode, Sessions};

use crate::kit::{Wrong, denying, hook, ignore, lax, on_step, refuse, strict, text};

pub fn guards() -> Vec<Wrong> {
    let unfuzzable = front_end().into_iter().map(Wrong::unfuzzable).collect();
    [switch(), sandbox(), children(), unfuzzable].concat()
}

fn switch() -> Vec<Wrong> {
    vec![
        denying("never cancels", "rp.cancel", |_, _, it| it.cancel.clear()),
        strict("denies everything after a denial", "rp.cancel", |it| {
            it.state.denials > 0
        }),
        denying(
            "leaves RP after a denial",
            "rp.switch",
            |state, agent, _| state.reference.sessions.switch(agent, false),
        ),
        lax("lets a session's first call through", "rp.switch", |it| {
            it.state.denials == 0 && it.tool == "write"
        }),
        on_step("toggles", "rp.switch", |state, agent, verb| {
            let was_locked = state.is_locked(agent);
            matches!(verb, Verb::Switch { on: true, .. })
                .then(|| state.reference.sessions.switch(agent, !was_locked))
                .map(|()| ignore())
        }),
        on_step("refuses the card's switch", "rp.switch", |_, _, verb| {
            matches!(
                verb,
                Verb::Switch {
                    on: true,
                    by_request: true,
                    ..
                }
            )
            .then(refuse)
        }),
        on_step("drops a switch in mid-turn", "rp.switch", |_, _, verb| {
            matches!(verb, Verb::Switch { mid_turn: true, .. }).then(ignore)
        }),
        on_step("forgets RP at a restart", "rp.switch", |state, _, verb| {
            matches!(verb, Verb::Restart)
                .then(|| state.reference.sessions = Sessions::default())
                .map(|()| ignore())
        }),
        on_step("never releases", "rp.release", |_, _, verb| {
            matches!(verb, Verb::Switch { on: false, .. }).then(ignore)
        }),
        hook("is always on", "rp.release", |state, agent, event| {
            matches!(event, Event::Call { .. })
                .then(|| state.reference.sessions.switch(agent, true))
                .and(None)
        }),
        hook(
            "has one lock for the host",
            "rp.overlay",
            |state, agent, event| {
                (matches!(event, Event::Call { .. }) && state.is_locked("main"))
                    .then(|| state.reference.sessions.switch(agent, true))
                    .and(None)
            },
        ),
        lax("lives in the standard preset", "rp.overlay", |it| {
            it.state.reference.setting.preset.is_some()
        })
        .unfuzzable(),
        on_step("never follows", "rp.follow", |_, _, verb| {
            matches!(verb, Verb::Bind { .. }).then(ignore)
        }),
        on_step("always follows", "rp.follow", |_, _, verb| {
            matches!(verb, Verb::Follow { .. }).then(ignore)
        }),
    ]
}

fn sandbox() -> Vec<Wrong> {
    vec![
        hook("leaves the sandbox alone", "rp.sandbox", |_, _, event| {
            matches!(event, Event::Sandbox { .. }).then(ignore)
        }),
        hook(
            "pins only at the next step",
            "rp.chip",
            |state, _, event| match event {
                Event::Step(verb) => {
                    state.flag = matches!(verb, Verb::Chip { .. });
                    None
                }
                _ => (matches!(event, Event::Sandbox { .. }) && state.flag).then(ignore),
            },
        ),
        on_step(
            "lets full access lift the lock",
            "rp.chip",
            |state, agent, verb| {
                matches!(
                    verb,
                    Verb::Chip {
                        mode: SandboxMode::DangerFullAccess
                    }
                )
                .then(|| state.reference.sessions.switch(agent, false))
                .and(None)
            },
        ),
        hook("never restores", "rp.restore", |state, agent, event| {
            (matches!(event, Event::Sandbox { .. }) && !state.is_locked(agent)).then(ignore)
        }),
        hook(
            "restores the default",
            "rp.restore",
            |state, agent, event| {
                let was_pinned = matches!(event, Event::Sandbox { .. })
                    && !state.is_locked(agent)
                    && state.reference.on(agent, event).mode.is_some();
                was_pinned.then(|| Reaction {
                    mode: Some(SandboxMode::WorkspaceWrite),
                    ..ignore()
                })
            },
        ),
    ]
}

fn children() -> Vec<Wrong> {
    let inheritance = [
        lax("frees children", "rp.child.inherit", |it| {
            !it.state.ancestors(it.agent).is_empty()
        }),
        lax("frees grandchildren", "rp.child.inherit", |it| {
            it.state.ancestors(it.agent).len() > 1
        }),
        lax("frees forks", "rp.child.inherit", |it| {
            matches!(it.state.parents.get(it.agent), Some((_, Route::Fork)))
        }),
        lax("frees the children of workflow", "rp.child.inherit", |it| {
            matches!(it.state.parents.get(it.agent), Some((_, Route::Workflow)))
        }),
        strict("lets children do nothing", "rp.child.inherit", |it| {
            it.state.parents.contains_key(it.agent) && it.tool == "read"
        }),
        lax(
            "frees children with their parent",
            "rp.child.outlives",
            |it| {
                it.state
                    .ancestors(it.agent)
                    .last()
                    .is_some_and(|(root, _)| !it.state.is_locked(root))
            },
        ),
    ];
    let others = [
        denying(
            "cancels the parent too",
            "rp.child.cancel",
            |state, agent, it| {
                it.cancel
                    .extend(state.parents.get(agent).map(|(parent, _)| parent.clone()))
            },
        ),
        hook(
            "rewrites the spawn prompt",
            "rp.child.task",
            |_, _, event| {
                if let Event::Deliver(Source::Parent, task) = event {
                    Some(text(&format!("{task}\nStay in character.")))
                } else {
                    None
                }
            },
        ),
        hook(
            "swallows the child's answer",
            "rp.child.task",
            |_, _, event| matches!(event, Event::Deliver(Source::Child, _)).then(|| text("")),
        ),
    ];
    inheritance
        .map(Wrong::in_traces)
        .into_iter()
        .chain(others)
        .collect()
}

fn front_end() -> Vec<Wrong> {
    vec![
        on_step("records no notice", "rp.notice", |_, _, verb| {
            matches!(verb, Verb::Notice { .. }).then(ignore)
        }),
        on_step(
            "shows a notice on entering",
            "rp.notice",
            |state, agent, verb| {
                (matches!(verb, Verb::Notice { .. }) && state.is_locked(agent)).then(|| text("RP"))
            },
        ),
        on_step(
            "tells the child and not the parent",
            "rp.child.notice",
            |state, agent, verb| {
                (matches!(verb, Verb::Notice { .. }) && !state.parents.is_empty()).then(|| {
                    if agent == "main" {
                        ignore()
                    } else {
                        text("write")
                    }
                })
            },
        ),
        on_step(
            "lets a child follow its parent's selection",
            "rp.child.selection",
            |state, _, verb| {
                matches!(verb, Verb::Selection { .. })
                    .then(|| state.reference.on("main", Event::Step(verb)))
            },
        ),
        on_step("has no note", "rp.note", |_, _, verb| {
            matches!(verb, Verb::Prompt { .. }).then(|| Reaction {
                prompt: Some(String::new()),
                ..text(DEFAULT_NOTE)
            })
        }),
        on_step("falls back from an empty note", "rp.note", |_, _, verb| {
            matches!(verb, Verb::EditNote { text } if text.is_empty()).then(|| text(""))
        }),
        on_step(
            "does not store the note",
            "rp.note",
            |state, agent, verb| {
                matches!(verb, Verb::EditNote { .. }).then(|| Reaction {
                    text: None,
                    ..state.reference.on(agent, Event::Step(verb))
                })
            },
        ),
        lax("unlocks with an empty note", "rp.note", |it| {
            it.state.reference.sessions.settings.note.is_empty()
        }),
        hook(
            "masks secrets in chat",
            "rp.allow.chat",
            |_, _, event| match event {
                Event::Deliver(Source::User, message) => {
                    Some(text(&message.replace("API_KEY=", "***")))
                }
                _ => None,
            },
        ),
        on_step("fixes the preset", "rp.allow.preset", |_, _, verb| {
            matches!(verb, Verb::Preset { .. }).then(refuse)
        }),
        on_step("locks its own API", "rp.allow.api", |_, _, verb| {
            matches!(verb, Verb::Api).then(refuse)
        }),
    ]
}
