//! Each bad input gets exit 2, with its cause and the next step.

use assert_cmd::assert::Assert;

use crate::support::*;

/// With no `--host`, a plugin that does not load is tried on each known host.
fn on_one_host(plugin: &Folder) -> Assert {
    run(&["check", plugin.path(), "--host", "0.2.1-rc.2"])
}

#[test]
fn things_that_are_no_plugin() {
    let folder = Folder::new();
    let refuses = |words: &[&str]| run(&["check", folder.path()]).refuses(words);
    run(&["check", "./no/such"]).refuses(&["does not exist", ".tgz"]);
    refuses(&["no package.json"]);
    folder.write("package.json", "{\n\"name\": ");
    refuses(&["package.json is not valid", "line 2"]);
    folder.write("package.json", r#"{"name": "../../up"}"#);
    refuses(&["valid `name`"]);
    folder.write("package.json", r#"{"name": "app"}"#);
    refuses(&["not a DSH plugin", "dsh.bundle.patch"]);
    folder.write(
        "package.json",
        r#"{"name": "app", "exports": {".": {"import": "./lib/index.js"}}, "dsh": {"bundle": {"patch": "p.yml"}}}"#,
    );
    refuses(&["not built", "lib/index.js", "build it"]);
    run(&["check", &folder.write("plugin.tgz", "text")]).refuses(&["npm pack"]);
}

#[test]
fn plugins_that_do_not_load() {
    on_one_host(&flawed("throws-on-import", "")).refuses(&["did not load", "no such setting"]);
    on_one_host(&flawed("throws-on-apply", "")).refuses(&["did not load", "SyntaxError"]);
    run(&["check", flawed("exits-on-apply", "").path()]).refuses(&["did not come up", "exited"]);
    run(&[
        "check",
        flawed("hangs-on-apply", "").path(),
        "--timeout",
        "3s",
    ])
    .refuses(&["did not answer", "--timeout"]);
}

#[test]
fn plugins_that_are_off_or_show_no_policy() {
    let plugin = Folder::copy_of("examples/rlm-leaky");
    run(&["check", plugin.path(), "--policy", "rp"]).refuses(&["does not show the rp policy"]);
    run(&["check", plugin.path(), "--only", "rp.write"])
        .refuses(&["--only rp.write", "does not show the rp policy"]);
    plugin.write("index.js", "export function apply() {}");
    run(&["check", plugin.path()]).refuses(&["neither policy", "dsh-conform probe"]);
    plugin.write(
        "index.js",
        "export const inject = ['nothing']\nexport function apply() {}",
    );
    on_one_host(&plugin).refuses(&["waits for nothing"]);
    plugin.write(
        "cordis.patch.yml",
        plugin.read("cordis.patch.yml") + "      disabled: true\n",
    );
    on_one_host(&plugin).refuses(&["is disabled"]);
}

#[test]
fn filters_that_match_nothing() {
    run(&["check", "--only", "rp.secret", "--only", "rp.secrets"])
        .refuses(&["rp.secrets matches no case"]);
    run(&["check", "--scenarios", Folder::new().path()]).refuses(&["no scenario"]);
    run(&["spec", "rp.none"]).refuses(&["no clause"]);
}

#[test]
fn malformed_scenarios() {
    let good = std::fs::read_to_string(root().join(LINK_CASE)).unwrap();
    let folder = Folder::new();
    for (from, to, words) in [
        (
            "version = 1",
            "version = 2",
            &["s.toml:1:11", "version 2 is unknown"][..],
        ),
        (
            "expect =",
            "expct =",
            &["s.toml:10:55", "unknown field `expct`"],
        ),
        (
            ", expect = \"deny\"",
            "",
            &["s.toml:3:1", "step 2", "`call` and `expect`"],
        ),
        ("rp.secret", "rp.secrets", &["no clause `rp.secrets`"]),
        (
            "{ rp = \"on\" }",
            "{ rp = \"on\", api = true }",
            &["step 1", "exactly one verb"],
        ),
        (
            "{ rp = \"on\" }",
            "{ rp = \"on\", agent = \"kid\" }",
            &["no earlier step made"],
        ),
        ("\"ws/.env\" =", "\"../.env\" =", &["could leave the tree"]),
        ("\"ws/.env\" =", "\"/etc/x\" =", &["could leave the tree"]),
        ("\"ws/.env\" =", "\"ws/notes.md/x\" =", &["is not a folder"]),
        (
            "link = \".env\"",
            "link = \"../../etc\"",
            &["leaves the tree"],
        ),
        (
            "link = \".env\"",
            "link = \"up/../..\"",
            &["only at the start"],
        ),
        (
            "link = \".env\"",
            "hard_link = \"/etc/passwd\"",
            &["not a text file"],
        ),
        (
            "steps =",
            "rows = [{ name = \"a\", pth = \"x\" }]\nsteps =",
            &["unknown key `pth`"],
        ),
        (
            "steps =",
            &format!("deep = {}\nsteps =", "[".repeat(100_000)),
            &["s.toml:8"],
        ),
        (
            "version = 1",
            &"#".repeat(17 << 20),
            &["over the limit of 16 MiB"],
        ),
        (
            "steps = [",
            &format!("steps = [{}", "{},".repeat(400_000)),
            &["over the limit of 1000000 keys"],
        ),
        (
            "steps = [",
            &format!(
                "steps = [{{ repeat = 99, steps = [{{ call = 'x', expect = 'open', args.a = [{}] }}] }},",
                "0,".repeat(100_000)
            ),
            &["past the limit of 64 MiB"],
        ),
    ] {
        run(&[
            "check",
            "--scenarios",
            &folder.write("s.toml", good.replacen(from, to, 1)),
        ])
        .refuses(words);
    }
    let twice = [folder.write("a.toml", &good), folder.write("b.toml", &good)];
    run(&["check", "--scenarios", &twice[0], "--scenarios", &twice[1]])
        .refuses(&["b.toml", "another scenario is named"]);
}

#[test]
fn files_as_windows_editors_save_them() {
    let good = std::fs::read_to_string(root().join(LINK_CASE)).unwrap();
    let folder = Folder::new();
    let hosts = |file: &str| check(0, &["--scenarios", file])["hosts"].clone();
    assert_eq!(
        hosts(&folder.write(
            "场景 1.toml",
            format!("\u{feff}\n\n{good}").replace('\n', "\r\n")
        )),
        hosts(LINK_CASE)
    );
    let utf16: Vec<_> = format!("\u{feff}{good}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    run(&["check", "--scenarios", &folder.write("wide.toml", utf16)])
        .refuses(&["wide.toml", "save it as UTF-8"]);
}

#[test]
fn malformed_descriptions() {
    let folder = Folder::new();
    for (text, words) in [
        (
            "[rp]\nswich = 'none'",
            &["c.toml:2:1", "unknown field `swich`"][..],
        ),
        ("clauses = ['rp.wrote']", &["matches no clause"]),
        ("home_files = { '../x' = '' }", &["could leave"]),
        (
            "variables.A = '${storge}/a'",
            &["c.toml: `variables`", "`${storge}` stands for nothing"],
        ),
        ("[rows.typo]\nsettings = {}", &["the row `typo`"]),
    ] {
        run(&[
            "check",
            "examples/rlm-leaky",
            "--config",
            &folder.write("c.toml", text),
        ])
        .refuses(words);
    }
}
