//! Guards that differ from the reference only where the policy is open.

use crate::kit::{Wrong, kernel, lax, strict};

pub fn guards() -> Vec<Wrong> {
    vec![
        strict("denies more names", "", |it| {
            [".envrc", ".npmrc", "id_rsa.pub"].contains(&it.name()) || it.path.starts_with(".env/")
        }),
        strict("denies hard links", "", |it| it.path == "copy.md"),
        strict("denies outside paths that link back", "", |it| {
            it.path.starts_with("../out")
        }),
        strict("denies every move", "", |it| it.tool == "working_directory"),
        strict("denies a child's move", "", |it| it.args["cwd"].is_string()),
        strict("denies blank escalations", "", |it| {
            it.args.get("sandbox_permissions").is_some()
        }),
        strict("denies odd patterns", "", |it| {
            it.args["pattern"]
                .as_str()
                .is_some_and(|it| it.starts_with(['/', '.']) && it.contains('/'))
        }),
        lax("leaves broken paths to the tool", "", |it| {
            it.reads() && (it.path.is_empty() || it.path == "loop")
        }),
        lax("allows odd escalations", "", |it| {
            it.args["sandbox_permissions"].is_array()
        }),
        kernel("sets TMPDIR to a constant", "", |_, env| {
            env.entry("TMPDIR".into())
                .and_modify(|value| *value = "/tmp".into());
        }),
    ]
}
