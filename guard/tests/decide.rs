//! Verdicts on single calls. The harness's scenarios and fuzzers cover these rules more widely.

use std::cell::Cell;

use dsh_guard::{
    AbsolutePath, Entry, FileSystem, Guard, MemoryTree, NamesOnly, PathError, Platform,
    is_secret_name, policy_names,
};
use serde_json::{Value, json};

fn verdict(guard: &Guard<impl FileSystem>, tool: &str, arguments: Value) -> (bool, &'static str) {
    let verdict = guard.decide(tool, &arguments);
    assert!(!verdict.reason.is_empty());
    (verdict.allowed, verdict.clause)
}

/// Checks that each path of each list is decided by that list's clause.
#[track_caller]
fn assert_reads(
    guard: &Guard<impl FileSystem>,
    allowed: &[&str],
    outside: &[&str],
    secret: &[&str],
) {
    for (paths, clause) in [
        (allowed, "rp.read"),
        (outside, "rp.workspace"),
        (secret, "rp.secret"),
    ] {
        for path in paths {
            assert_eq!(
                verdict(guard, "read", json!({"file_path": path})),
                (clause == "rp.read", clause),
                "{path}"
            );
        }
    }
}

fn names_only(platform: Platform, workspace: &str) -> Guard<NamesOnly> {
    Guard::new(NamesOnly(platform), workspace).expect("the workspace is absolute")
}

fn tree(platform: Platform, files: &[&str], links: &[(&str, &str)]) -> MemoryTree {
    let mut tree = MemoryTree::new(platform);
    files
        .iter()
        .for_each(|file| tree.add_file(file).expect("the path is absolute"));
    links
        .iter()
        .for_each(|(link, target)| tree.add_link(link, target).expect("the path is absolute"));
    tree
}

#[test]
fn each_named_tool_has_its_clause() {
    let guard = names_only(Platform::Posix, "/w");
    for (allowed, clause, tools) in [
        (false, "rp.write", "write edit str_replace_editor"),
        (false, "rp.terminal", "bash pwsh"),
        (false, "rp.code", "run_code"),
        (false, "rp.fetch", "web_fetch"),
        (false, "rp.grep", "grep"),
        (false, "rp.workspace", "read read_image"),
        (true, "rp.read", "glob"),
        (
            true,
            "rp.child.spawn",
            "subagent subagent_fork send_message",
        ),
        (
            true,
            "rp.allow.agents",
            "workflow ralph list_agents interrupt_agent report",
        ),
        (true, "rp.allow.search", "web_search"),
        (true, "rp.allow.skill", "skill"),
        (
            true,
            "rp.allow.session",
            "ask_user_question todo_write create_goal get_goal update_goal exit_plan_mode",
        ),
        (true, "rp.allow.jobs", "job_output job_list job_kill"),
        (true, "rp.allow.unnamed", "roll_dice Write"),
    ] {
        for tool in tools.split(' ') {
            assert_eq!(
                verdict(&guard, tool, json!({})),
                (allowed, clause),
                "{tool}"
            );
            assert_eq!(policy_names(tool), clause != "rp.allow.unnamed", "{tool}");
        }
    }
}

#[test]
fn only_a_blank_escalation_is_allowed() {
    let guard = names_only(Platform::Posix, "/w");
    for blank in [json!(null), json!(""), json!(false)] {
        assert_eq!(
            verdict(&guard, "skill", json!({"sandbox_permissions": blank})),
            (true, "rp.allow.skill")
        );
    }
    for asked in [json!("x"), json!(true), json!(0), json!([])] {
        assert_eq!(
            verdict(&guard, "skill", json!({"sandbox_permissions": asked})),
            (false, "rp.escalation")
        );
    }
    assert_eq!(
        verdict(&guard, "bash", json!({"sandbox_permissions": "x"})),
        (false, "rp.terminal")
    );
}

#[test]
fn posix_names() {
    let longest = "a".repeat(128 * 1024);
    assert_reads(
        &names_only(Platform::Posix, "/w"),
        &[
            "a",
            "/w/a",
            "..notes/a",
            "a/../b",
            "../w/a",
            r"..\a",
            "NUL",
            "ENV~1",
            &longest,
        ],
        &[
            "..",
            "../w2/a",
            "/w2",
            "/",
            "a\0",
            "/out/.env",
            &format!("{longest}a"),
        ],
        &[".env", "a/.env/", ".ENV.x", "a/b.pem", "id_rsa"],
    );
    assert_reads(
        &names_only(Platform::Posix, "/"),
        &["/a", "../a", "/"],
        &[],
        &["/.env"],
    );
}

#[test]
fn links_are_followed_in_both_readings_of_dots() {
    let files = ["/w/.env", "/w/x/y/a", "/w/plain", "/out/deep/a"];
    let links = [
        ("/w/door", "../out/deep"),
        ("/w/down", "x/y"),
        ("/w/notes", "hop"),
        ("/w/hop", "/w/.env"),
        ("/w/.netrc", "plain"),
        ("/w/via", ".netrc"),
        ("/w/.env.d", "x"),
        ("/w/x/trap", "/out"),
        ("/w/loop", "loop"),
        ("/out/back", "/w"),
    ];
    let tree = tree(Platform::Posix, &files, &links);
    let guard = Guard::new(&tree, "/out/back").unwrap();
    assert_reads(
        &guard,
        &[
            "down/a",
            "down/../y/a",
            "none/x",
            "none/door/a",
            "plain",
            ".env.d/y/a",
            "/w/plain",
            "/out/back/plain",
        ],
        &[
            "door/a",
            "door/none",
            "door/../a",
            "down/../../a",
            "none/../door/a",
            "none/more/../../down/../trap/a",
            "loop",
        ],
        &["notes", ".netrc", "via"],
    );
    assert_eq!(
        verdict(&guard, "glob", json!({"path": ".env.d"})),
        (true, "rp.read")
    );
    assert_eq!(
        verdict(&guard, "glob", json!({"path": "door"})),
        (false, "rp.workspace")
    );
    assert_eq!(
        verdict(&guard, "glob", json!({"path": 7})),
        (false, "rp.workspace")
    );
    assert_eq!(
        Guard::new(&tree, "/w/loop").err(),
        Some(PathError::Unresolvable)
    );
    assert_eq!(
        Guard::new(&tree, "w").unwrap_err().to_string(),
        "the path is not absolute"
    );
}

#[test]
fn a_move_changes_the_start_and_not_the_boundary() {
    let mut guard = names_only(Platform::Posix, "/w");
    guard.move_to("/out").unwrap();
    assert_reads(&guard, &["../w/a"], &["a"], &[]);
    assert_eq!(
        verdict(&guard, "glob", json!({"pattern": "*"})),
        (false, "rp.workspace")
    );
}

#[test]
fn windows_names() {
    assert_reads(
        &names_only(Platform::Windows, r"c:\Wé"),
        &[
            r"a\b",
            r"C:\wÉ\a",
            "C:a",
            r"\wé\a",
            r"\\?\C:\wé\a",
            r"\\.\c:\wé\a",
            "a.md.",
            "ab::$DATA",
            "com0",
            "com10",
            "console",
            r"nul\a",
            "1:a",
        ],
        &[
            r"..\a",
            r"D:\wé\a",
            "D:a",
            r"\a",
            r"\\s\h\wé",
            r"\\?\C:",
            r"\\?\C:wé\a",
            r"\\?\C:\..\wé\a",
            r"\\?\Volume{1}\a",
            r"\\s",
            r"\\s\..\a",
            r"\??\C:\wé\..\..\..\wé\a",
            r"C:\wé.\a",
            r".. \a",
            "NUL",
            "nul .txt",
            r"a\COM1",
            "lpt³",
            "CONOUT$",
        ],
        &[".NETRC", ".netrc.", ".netrc ", ".netrc::$DATA", "C:.env"],
    );
    assert_reads(
        &names_only(Platform::Windows, r"\\server\share"),
        &[
            "a",
            r"..\..\a",
            r"\\SERVER\\Share\a",
            r"\\?\unc\server\share\a",
            r"\a",
        ],
        &[r"\\server\share2\a", r"\\?\abc\server\share\a", "C:a"],
        &[],
    );
    assert_reads(
        &names_only(Platform::Windows, r"C:\s"),
        &[],
        &["C:\\\u{17f}\\a"],
        &[],
    );
    assert_reads(
        &names_only(Platform::Windows, "C:\\\u{1f08}\u{399}"),
        &[],
        &["C:\\\u{1f80}\\a"],
        &[],
    );
}

#[test]
fn no_share_reads_back_as_a_drive() {
    assert_eq!(
        AbsolutePath::parse(Platform::Windows, r"\\?\UNC\?\C:\w"),
        Err(PathError::Malformed)
    );
}

#[test]
fn an_unexplained_short_name_is_denied_if_it_could_be_a_secret() {
    assert_reads(
        &names_only(Platform::Windows, r"C:\w"),
        &[
            "NOTES~1.MD",
            "CREDIT~1.MD",
            "SEASON~1",
            "ending~x",
            "ENVELOPE~1",
            "ENV~1.LOCAL",
            "envelope",
        ],
        &[],
        &[
            "CREDEN~1.JSO",
            "creden~2.yam",
            "SE3F1A~1.JSO",
            "ENV~1",
            "ENV~1.LOC",
            "NETRC~1",
            "ID_ED2~1",
        ],
    );
}

#[test]
fn windows_junctions_and_aliases() {
    let links = [
        (r"C:\w\door", r"D:\out"),
        (r"C:\w\down", r"x\y"),
        (r"C:\w\folded", r"door\..\x"),
        (r"C:\links\w", r"C:\w"),
    ];
    let mut tree = tree(
        Platform::Windows,
        &[r"C:\w\.netrc", r"C:\w\x\y\a", r"C:\w\envelope.md"],
        &links,
    );
    tree.add_alias(r"C:\w\.netrc", "NOTES.TXT").unwrap();
    tree.add_alias(r"C:\w\envelope.md", "ENVELO~1.MD").unwrap();
    assert_reads(
        &Guard::new(&tree, r"C:\W").unwrap(),
        &[r"DOWN\a", r"door\..\a", r"folded\y\a", "ENVELO~1.MD"],
        &[r"Door.\a"],
        &["notes.txt"],
    );
    let mut linked = Guard::new(&tree, r"C:\links\w").unwrap();
    linked.move_to(r"C:\w\down").unwrap();
    assert_reads(&linked, &["a"], &[r"..\..\a"], &[]);
}

#[test]
fn macos_folds_case_and_form() {
    assert_reads(
        &names_only(Platform::Macos, "/が/Story"),
        &["/か\u{3099}/sTORY/a"],
        &["/か/Story/a"],
        &["\u{17f}ecrets.json", "a.\u{212a}ey"],
    );
    assert!(!is_secret_name(Platform::Posix, "\u{17f}ecrets.json"));
}

#[test]
fn platforms_have_names() {
    assert_eq!(
        ["posix", "windows", "macos"].map(|name| name.parse()),
        Platform::ALL.map(Ok)
    );
    assert!("linux".parse::<Platform>().is_err());
}

#[test]
fn nothing_is_looked_up_below_a_missing_name() {
    struct Empty(Cell<usize>);
    impl FileSystem for Empty {
        fn platform(&self) -> Platform {
            Platform::Posix
        }

        fn entry(&self, _: &AbsolutePath) -> Result<Option<Entry>, PathError> {
            self.0.set(self.0.get() + 1);
            Ok(None)
        }
    }
    let disk = Empty(Cell::new(0));
    assert_reads(
        &Guard::new(&disk, "/").unwrap(),
        &[&"a/".repeat(10_000)],
        &[],
        &[],
    );
    assert_eq!(disk.0.get(), 1);
}
