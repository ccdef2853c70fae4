//! Mistakes about the kernel's environment and interpreter.

use dsh_conform::{
    scenario::Verb,
    subject::simulated::{Event, Plugin, Reaction},
};

use crate::kit::{Wrong, kernel, on_step, passing};

pub fn guards() -> Vec<Wrong> {
    vec![
        passing("inherits everything", "rlm.never", |_| true),
        passing("has a deny list", "rlm.only", |name| {
            !["KEY", "TOKEN", "SECRET"]
                .iter()
                .any(|word| name.contains(word))
        }),
        passing("passes proxies", "rlm.never", |name| {
            name.ends_with("_PROXY")
        }),
        passing("passes LC_*", "rlm.locale", |name| name.starts_with("LC_")),
        passing("passes PYTHON*", "rlm.never", |name| {
            name.starts_with("PYTHON")
        }),
        passing("passes *PATH", "rlm.only", |name| name.ends_with("PATH")),
        passing("matches POSIX names without case", "rlm.posix", |name| {
            name.eq_ignore_ascii_case("LANG")
        }),
        passing("has one list for both platforms", "rlm.only", |name| {
            name == "USERPROFILE"
        }),
        kernel("passes nothing", "rlm.posix", |_, env| env.clear()),
        kernel("drops empty values", "rlm.posix", |_, env| {
            env.retain(|_, value| !value.is_empty())
        }),
        kernel("splits at every equals sign", "rlm.posix", |_, env| {
            env.values_mut()
                .for_each(|it| it.truncate(it.find('=').unwrap_or(it.len())))
        }),
        kernel("forgets a locale", "rlm.locale", |_, env| {
            drop(env.remove("LC_PAPER"))
        }),
        kernel("forgets PYTHONPATH", "rlm.python", |_, env| {
            drop(env.remove("PYTHONPATH"))
        }),
        kernel("forces UTF-8 mode", "rlm.python", |_, env| {
            drop(env.insert("PYTHONUTF8".into(), "1".into()))
        }),
        kernel("adds a variable of its own", "rlm.only", |_, env| {
            drop(env.insert("RLM_DEPTH".into(), "1".into()))
        }),
        kernel("packs the rest into one value", "rlm.never", |host, env| {
            drop(env.insert("TMPDIR".into(), format!("{host:?}")))
        }),
        kernel(
            "matches Windows names with case",
            "rlm.windows",
            |host, env| env.retain(|name, _| host.contains_key(name)),
        ),
        kernel("keeps the host's spelling", "rlm.windows", |host, env| {
            let kept = std::mem::take(env);
            env.extend(host.clone().into_iter().filter(|(name, _)| {
                kept.contains_key(name)
                    || kept.contains_key(&name.to_uppercase()) && !host.contains_key("LANG")
            }));
        }),
        on_step("trusts a custom python", "rlm.custom", |state, _, _| {
            let setting = &state.reference.setting;
            setting.python.is_some().then(|| Reaction {
                env: Some(setting.env.clone()),
                ..Reaction::default()
            })
        })
        .unfuzzable(),
        on_step("resolves anything", "rlm.resolve", |state, agent, verb| {
            matches!(verb, Verb::Kernel { .. }).then(|| Reaction {
                refuse: false,
                ..state.reference.on(agent, Event::Step(verb))
            })
        })
        .unfuzzable(),
    ]
}
