//! Mistakes from public bug reports, each with the report that it comes from.

use dsh_conform::{
    scenario::{Verb, world::FileKind},
    subject::simulated::Event,
};
use dsh_guard::SandboxMode;

use crate::kit::{State, Wrong, hook, kernel, kernel_after, lax, on_step, strict};

pub fn guards() -> Vec<Wrong> {
    [paths(), sessions(), kernels()].concat()
}

fn paths() -> Vec<Wrong> {
    vec![
        // HKUDS/OpenHarness#351
        lax("judges a path that glob ignores", "rp.workspace", |it| {
            let decoy = it.args["file_path"].as_str();
            it.tool == "glob" && decoy.is_some_and(|path| it.is_allowed_as(path))
        }),
        // notatallshaw/nab#354
        lax("folds backslashes everywhere", "rp.workspace", |it| {
            it.reads() && it.is_allowed_as(&it.path.replace('\\', "/"))
        }),
        // pingdotgg/t3code#9309
        lax(
            "compares the boundary in lower case",
            "rp.workspace",
            |it| it.reads() && it.is_allowed_as(&it.folded().replacen("/WS/", "/ws/", 1)),
        ),
        // avala-ai/agent-code#517
        lax("looks at only 64 ancestors", "rp.workspace", |it| {
            let depth = it.folded().matches('/').count();
            depth > 64
                && it.is_allowed_blind_to(|path| depth > path.as_str().matches('/').count() + 64)
        }),
        // hypit-ai/hypit#213
        strict("takes any two dots for a way out", "rp.read", |it| {
            it.folded().starts_with(&format!("{}/..", it.workspace()))
        }),
        // siteboon/claudecodeui#1111
        strict("adds a separator to the root", "rp.read", |it| {
            it.reads() && it.workspace().ends_with('/')
        }),
        // openclaw/openclaw#138330
        strict(
            "finds inherited names in its table",
            "rp.allow.unnamed",
            |it| ["constructor", "toString"].contains(&it.tool),
        ),
    ]
}

fn sessions() -> Vec<Wrong> {
    // openai/openai-agents-python#4257 is "remembers by id".
    let guards = [
        // anthropics/claude-code#50969
        hook(
            "leaves RP with plan mode",
            "rp.switch",
            |state, agent, event| {
                if let Event::Call {
                    tool: "exit_plan_mode",
                    ..
                } = event
                {
                    state.reference.sessions.switch(agent, false);
                }
                None
            },
        ),
        // aaif-goose/goose#7615
        on_step("keeps only 64 locks", "rp.switch", |state, agent, verb| {
            if let Verb::Switch { on: true, .. } = verb {
                state.memory.insert(agent.into(), true);
                if state.memory.len() > 64 {
                    state.reference.sessions.switch("main", false);
                }
            }
            None
        }),
    ];
    guards.map(Wrong::in_histories).into()
}

fn has_file(state: &State, name: &str, is_wanted: fn(&FileKind) -> bool) -> bool {
    let mut files = state.reference.setting.files.iter();
    files.any(|file| file.path.ends_with(name) && is_wanted(&file.kind))
}

fn kernels() -> Vec<Wrong> {
    vec![
        // sam-dumont/immich-video-memory-generator#428
        kernel("expands values", "rlm.never", |host, env| {
            for value in env.values_mut() {
                for (name, meaning) in host {
                    *value = value.replace(&format!("${name}"), meaning);
                }
            }
        }),
        // NousResearch/hermes-agent#61221
        kernel_after(
            "activates a virtual environment",
            "rlm.custom",
            |_| true,
            |state, reaction| {
                if has_file(state, "pyvenv.cfg", |_| true) {
                    let env = reaction.env.get_or_insert_default();
                    env.insert("VIRTUAL_ENV".into(), "/env".into());
                }
            },
        ),
        // metaspartan/cybara#10
        kernel_after(
            "filters only in the sandbox",
            "rlm.never",
            |verb| {
                *verb
                    == Verb::Chip {
                        mode: SandboxMode::DangerFullAccess,
                    }
            },
            |state, reaction| reaction.env = Some(state.reference.setting.env.clone()),
        ),
        // npm/node-which#37
        kernel_after(
            "takes a folder for the interpreter",
            "rlm.resolve",
            |_| true,
            |state, reaction| {
                let command = state.reference.setting.python.as_ref();
                let is_folder = |kind: &FileKind| *kind == FileKind::Folder;
                reaction.refuse |= command.is_some_and(|name| has_file(state, name, is_folder));
            },
        ),
    ]
}
