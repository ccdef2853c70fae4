use dsh_guard::{NamesOnly, Platform, policy::PolicyGuard};
use serde_json::json;

use crate::support::{assert_clause, compile, guard, guard_on};

const SECRETS: &str = r#"deny.read = ["secrets/**", "*.pem", "~/.ssh"]
    deny.write = ["*.lock"]
    allow.read = ["*.md", "secrets/open.txt"]"#;

#[test]
fn the_more_specific_pattern_wins_and_otherwise_the_stricter() {
    for (deny, allow, path, clause) in [
        ("secrets/**", "*.md", "secrets/a.md", "deny.read"),
        ("secrets/**", "secrets/*.md", "secrets/a.md", "allow.read"),
        ("secrets", "secrets/open/", "secrets/open/a", "allow.read"),
        ("secrets/", "secrets/**", "secrets/a", "allow.read"),
        ("secrets/*", "secrets/**", "secrets/a", "deny.read"),
        ("*", "*.md", "d/a.md", "allow.read"),
        ("**", "d/**", "d/a", "allow.read"),
        ("d/a", "d/**", "d/a", "deny.read"),
        ("a*", "a?", "ab", "allow.read"),
        ("[a-c].md", "[ab].md", "a.md", "allow.read"),
        ("[ab].md", "[ac].md", "a.md", "deny.read"),
        ("d/**/a", "d/*/a", "d/e/a", "allow.read"),
        ("a", "a", "a", "deny.read"),
    ] {
        let policy = format!("deny.read = [{deny:?}]\nallow.read = [{allow:?}]");
        let decision = guard(&policy, &[]).decide("read", &json!({"file_path": path}));
        assert_eq!(decision.clause, clause, "{policy}");
    }
}

#[test]
fn both_the_spelled_and_the_real_name_count() {
    let mut guard = guard(
        SECRETS,
        &[
            "/w/secrets/deep/a",
            "/w/plain",
            "/w/a.md -> secrets/deep/a",
            "/w/door -> secrets/deep",
            "/w/b.pem -> plain",
            "/w/chain -> b.pem",
            "/w/secrets/open.txt -> ../plain",
            "/w/loop -> loop",
            "/w/new -> gone.lock",
        ],
    );
    assert_clause(
        &guard,
        "read",
        "deny.read",
        &[
            "a.md",
            "door/a",
            "door/../x",
            "door/../secrets/x",
            "b.pem",
            "chain",
            "secrets/open.txt",
            "loop",
            "",
            ".//secrets//x",
            "/w/secrets/x",
            "../w/secrets/x",
            "/out/k.pem",
            "k.pem/inside",
            "a\nb/k.pem",
            "/home/me/.ssh/id",
        ],
    );
    assert_clause(
        &guard,
        "read",
        "unstated",
        &[
            "plain",
            "d/secrets/a",
            "/out/secrets/a",
            "K.PEM",
            "secrets/../plain",
            ".ssh/id",
        ],
    );
    assert_clause(&guard, "write", "deny.write", &["new"]);
    guard.move_to("/w/door").unwrap();
    assert_clause(&guard, "read", "deny.read", &["a"]);
}

#[test]
fn a_workspace_behind_a_link_keeps_its_exceptions() {
    let policy = "deny.read = ['*']\nallow.read = ['docs/**']";
    let guard = guard_on(Platform::Posix, "/via", policy, &["/w/docs/a", "/via -> w"]);
    assert_clause(
        &guard,
        "read",
        "allow.read",
        &["docs/a", "/via/docs/a", "/w/docs/a"],
    );
}

#[test]
fn each_platform_has_its_own_spellings() {
    let windows = guard_on(Platform::Windows, r"C:\w", SECRETS, &["C:/w/secrets/a"]);
    assert_clause(
        &windows,
        "read",
        "deny.read",
        &[r"SECRETS\A", r"c:\W\secrets.\a", "k.pem::$DATA", "k.PEM. "],
    );
    assert_clause(&windows, "read", "allow.read", &["A.MD"]);
    assert_clause(
        &guard_on(Platform::Macos, "/w", SECRETS, &[]),
        "read",
        "deny.read",
        &["/W/Secrets/a"],
    );
}

#[test]
fn each_file_tool_is_held_against_what_it_does() {
    let guard = guard(SECRETS, &[]);
    for tool in ["read_image", "grep", "edit", "str_replace_editor"] {
        assert_clause(&guard, tool, "deny.read", &["k.pem"]);
    }
    for tool in ["write", "edit", "str_replace_editor"] {
        assert_clause(&guard, tool, "deny.write", &["a.lock"]);
    }
    assert_clause(&guard, "write", "unstated", &["k.pem"]);
    assert_clause(&guard, "glob", "unstated", &["secrets/a"]);
    let view = json!({"command": "view", "path": "a.lock"});
    assert_eq!(guard.decide("str_replace_editor", &view).clause, "unstated");
}

#[test]
fn a_search_is_denied_only_if_it_can_reach_a_denied_file() {
    let guard = guard(
        SECRETS,
        &[
            "/w/src/a.rs",
            "/w/src/link -> ../keys",
            "/w/keys/deep/k.pem",
            "/w/secrets/open.txt",
        ],
    );
    assert_clause(
        &guard,
        "grep",
        "deny.read",
        &["", ".", "/", "keys", "src/link"],
    );
    assert_clause(&guard, "grep", "unstated", &["src"]);
    assert_clause(&guard, "grep", "allow.read", &["secrets"]);
    let including = |glob| guard.decide("grep", &json!({"include": glob})).clause;
    assert_eq!(
        ["*.rs", "*.{rs,pem}", "!*.rs"].map(including),
        ["unstated", "deny.read", "deny.read"]
    );

    let policy = compile("deny.read = ['secrets/**']");
    let blind = PolicyGuard::new(NamesOnly(Platform::Posix), "/w", &policy).unwrap();
    assert_clause(&blind, "grep", "deny.read", &[".", "secrets", "/"]);
    assert_clause(&blind, "grep", "unstated", &["src"]);
}

#[test]
fn a_path_beats_a_tool_and_an_exact_tool_beats_a_wildcard() {
    let policy = "deny.tools = ['*']\nask.tools = ['write', 'mcp_*']\nallow = { tools = ['mcp_a'], read = ['*.md'], write = ['out/**'] }";
    let guard = guard(policy, &["/w/l.md -> plain"]);
    assert_clause(&guard, "read", "allow.read", &["a.md"]);
    assert_clause(&guard, "read", "deny.tools", &["a.txt", "l.md"]);
    assert_clause(&guard, "write", "ask.tools", &["a.md"]);
    assert_clause(&guard, "edit", "allow.write", &["out/a"]);
    assert_clause(&guard, "edit", "deny.tools", &["a.md"]);
    assert_clause(&guard, "mcp_a", "allow.tools", &[""]);
    assert_clause(&guard, "mcp_b", "ask.tools", &[""]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_real_disk_is_listed_and_procfs_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["keys/k.pem", "src/a.rs"] {
        let path = folder.path().join(name);
        std::fs::create_dir(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    let guard = PolicyGuard::new(
        dsh_guard::Disk,
        folder.path().to_str().unwrap(),
        &compile(SECRETS),
    )
    .unwrap();
    assert_clause(
        &guard,
        "grep",
        "deny.read",
        &[".", "keys", "/proc/self/cwd/src"],
    );
    assert_clause(&guard, "grep", "unstated", &["src", "src/a.rs"]);
}
