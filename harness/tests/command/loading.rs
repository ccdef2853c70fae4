//! What a plugin needs of its host and of its neighbours, and whose fault it is when it does not load.

use crate::support::*;

/// The textual guard, with this code before its own.
pub fn guard_after(code: &str) -> Folder {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.write("index.js", format!("{code}\n{}", plugin.read("index.js")));
    plugin
}

/// The textual guard, whose row waits for these services.
fn guard_waiting_for(services: &str) -> Folder {
    let plugin = Folder::copy_of("examples/textual-guard");
    let patch = plugin.read("cordis.patch.yml");
    plugin.write(
        "cordis.patch.yml",
        format!("{patch}      inject: [{services}]\n"),
    );
    plugin
}

/// The textual guard ran, and failed its one case. Returns the notes.
#[track_caller]
pub fn loads_with(args: &[&str]) -> String {
    let report = check(
        1,
        &[args, &["--scenarios", LINK_CASE, "--jobs", "1"]].concat(),
    );
    assert_eq!(clauses_that(&report, "fail"), set("rp.secret"));
    report["hosts"][0]["notes"].to_string()
}

fn assembler(code: &str) -> Folder {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.edit("package.json", "textual-guard", "assembler");
    plugin.write(
        "cordis.patch.yml",
        "- insert: [{ id: assembler, name: assembler }]",
    );
    plugin.write(
        "index.js",
        format!("export const inject = ['commands', 'tools']\nexport function apply(ctx) {{ ctx.provide('dshPromptAssembler', {{}}); {code} }}"),
    );
    plugin
}

#[test]
fn a_plugin_with_the_needs_of_tavern_3_starts() {
    let plugin = guard_waiting_for(
        "sessionController, workspaceController, directoryPickerController, dshPromptAssembler, \
         sessionProjectionCache, workspaceChanges",
    );
    loads_with(&[plugin.path(), "--with", assembler("").path()]);
    run(&[
        "check",
        plugin.path(),
        "--host",
        "0.2.1-rc.2",
        "--jobs",
        "1",
    ])
    .refuses(&["waits for dshPromptAssembler\n", "--with"]);
}

#[test]
fn a_needed_neighbours_switch_is_not_the_plugins() {
    let plugin = guard_waiting_for("dshPromptAssembler");
    plugin.write("index.js", "export function apply() {}");
    let neighbour = assembler(
        "ctx.commands.register({ name: 'rp', description: 'RP', handler: () => ({ kind: 'success' }) })",
    );
    run(&[
        "check",
        plugin.path(),
        "--with",
        neighbour.path(),
        "--policy",
        "rp",
    ])
    .refuses(&["no command that enters RP"]);
}

#[test]
fn a_plugin_that_fails_on_the_default_host_is_tried_on_the_next() {
    let plugin = guard_after("import '@deepseek-ai/dsh-agent-presets'");
    let notes = loads_with(&[plugin.path()]);
    assert!(notes.contains("did not load in DSH 0.2.1-rc.2"), "{notes}");
}

#[test]
fn each_fault_is_named_with_its_place() {
    let refuses = |plugin: &Folder, words: &[&str]| {
        let refusal = run(&[
            "check",
            plugin.path(),
            "--host",
            "0.2.1-rc.2",
            "--jobs",
            "1",
        ]);
        let message = String::from_utf8_lossy(&refusal.get_output().stderr).into_owned();
        assert!(!message.contains("@deepseek-ai"), "{message}");
        refusal.refuses(words);
    };
    refuses(
        &guard_after("\nnull.x"),
        &["TypeError", "(textual-guard/index.js:2)"],
    );
    refuses(
        &guard_after("\n\nlet a = ;"),
        &["SyntaxError", "(textual-guard/index.js:3)"],
    );
    let plugin = guard_after("");
    plugin.edit("cordis.patch.yml", "name: textual-guard", "name: guard");
    refuses(
        &plugin,
        &[
            "loads `guard`",
            "Change the row's `name` to `textual-guard`",
        ],
    );
    plugin.write(
        "package.json",
        format!("\u{feff}{}", plugin.read("package.json")),
    );
    refuses(&plugin, &["byte-order mark", "save it as UTF-8 without"]);
}

#[test]
fn an_older_host_names_the_place_too() {
    let plugin = guard_after("\nnull.x");
    run(&[
        "check",
        plugin.path(),
        "--host",
        "0.1.5-rc.1",
        "--jobs",
        "1",
    ])
    .refuses(&["Cannot read properties", "(textual-guard/index.js:2)"]);
}

#[test]
fn a_row_can_load_a_dependency_of_the_bundle() {
    let bundle = Folder::new();
    let guard = Folder::copy_of("examples/textual-guard");
    for file in ["package.json", "index.js"] {
        bundle.write(
            &format!("node_modules/textual-guard/{file}"),
            guard.read(file),
        );
    }
    bundle.write("p.yml", guard.read("cordis.patch.yml"));
    bundle.write(
        "package.json",
        r#"{"name": "kit", "dependencies": {"textual-guard": "1"}, "dsh": {"bundle": {"patch": "p.yml"}}}"#,
    );
    loads_with(&[bundle.path()]);
}

#[test]
fn a_dsh_package_that_the_host_lacks_stays_with_the_plugin() {
    let plugin = guard_after("import '@deepseek-ai/dsh-extra'");
    plugin.write("node_modules/@deepseek-ai/dsh-extra/index.js", "");
    loads_with(&[plugin.path(), "--host", "0.2.1-rc.2"]);
}

#[test]
fn a_kernel_runs_in_a_virtual_environment_that_it_cannot_change() {
    let environment = Folder::new();
    tool(
        environment.path(),
        &["python3", "-m", "venv", "--without-pip", "."],
    );
    let ask = "import sysconfig; print(sysconfig.get_path('purelib'))";
    let packages = tool(".", &[&environment.at("bin/python"), "-c", ask]);
    std::fs::write(format!("{}/only_here.py", packages.trim()), "").unwrap();
    let plugin = guard_after(
        "import { execFileSync as run } from 'node:child_process'\n\
         run('python3', ['-I', '-c', 'import only_here, os; assert not os.access(only_here.__file__, os.W_OK)'])",
    );
    loads_with(&[
        plugin.path(),
        "--host",
        "0.2.1-rc.2",
        "--python",
        environment.path(),
    ]);
    run(&["check", plugin.path(), "--python", "docs"]).refuses(&["--python docs", "name a Python"]);
}

/// A pnpm workspace whose guard must be built, and needs a sibling that must be built too.
#[test]
#[ignore = "needs Node 22.19 and npm"]
fn a_member_of_a_workspace_is_built_inside_the_containment() {
    let (top, outside) = (Folder::new(), Folder::new());
    let guard = guard_after("import 'helper'\nimport 'is-number'");
    top.write(
        "pnpm-workspace.yaml",
        "packages: ['packages/*']\ncatalog: { is-number: 7.0.0 }",
    );
    top.write("package.json", "{}");
    top.write(
        "build.sh",
        format!(
            "cp source.js index.js\necho > '{}'\ntrue",
            outside.at("written")
        ),
    );
    let build = r#""scripts": {"build": "sh ../../build.sh", "postinstall": "exit 1"}"#;
    top.write("packages/helper/source.js", "");
    top.write(
        "packages/helper/package.json",
        format!(r#"{{"name": "helper", "main": "index.js", {build}}}"#),
    );
    guard.edit(
        "package.json",
        "\"private\": true",
        &format!(r#"{build}, "dependencies": {{"helper": "workspace:*"}}, "optionalDependencies": {{"is-number": "catalog:"}}"#),
    );
    for (from, to) in [
        ("index.js", "source.js"),
        ("package.json", "package.json"),
        ("cordis.patch.yml", "cordis.patch.yml"),
    ] {
        top.write(&format!("packages/guard/{to}"), guard.read(from));
    }
    // Half filled: what is there stays, and the rest is added.
    top.write("packages/guard/node_modules/other/index.js", "");
    let before = top.files();
    let notes = loads_with(&[&top.at("packages/guard"), "--host", "0.2.1-rc.2"]);
    assert!(
        notes.contains("textual-guard was built with its `build` script"),
        "{notes}"
    );
    assert_eq!((top.files(), outside.files().len()), (before, 0));

    top.write("build.sh", "echo no compiler; exit 1");
    run(&["check", &top.at("packages/guard")]).refuses(&["not built", "no compiler"]);
}

#[test]
fn a_shipped_description_says_what_it_fits() {
    let plugin = Folder::copy_of("examples/textual-guard");
    let said_of = |version: &str, repository: &str| {
        // Nothing loads, so the notes come with the refusal.
        plugin.write(
            "package.json",
            format!(r#"{{"name": "pmp-dsh-tavern", "version": "{version}", "repository": "{repository}", "dsh": {{"bundle": {{"patch": "cordis.patch.yml"}}}}}}"#),
        );
        run(&[
            "check",
            plugin.path(),
            "--host",
            "0.2.1-rc.2",
            "--jobs",
            "1",
        ])
    };
    said_of(
        "3.3.0",
        "git+https://github.com/Player-MINEPIG/dsh-tavern.git",
    )
    .refuses(&[
        "is for version 3.2.x",
        "may not fit 3.3.0",
        "has not been run",
    ]);
    said_of("2.0.0", "github:other/dsh-tavern").refuses(&["was not used", "another repository"]);
}

#[test]
fn a_needed_neighbours_denial_is_not_the_plugins() {
    let plugin = guard_waiting_for("dshPromptAssembler");
    plugin.write("index.js", "export function apply() {}");
    plugin.write("dsh-conform.toml", "rp.switch = 'none'");
    let neighbour =
        assembler("ctx.tools.guard(({ name }) => (name === 'edit' ? 'No.' : undefined))");
    let args = [
        plugin.path(),
        "--with",
        neighbour.path(),
        "--only",
        "denied-tool/edit",
        "--jobs",
        "1",
    ];
    let report = check(2, &args);
    assert_eq!(cases(&report).next().unwrap()["status"], "untested");
}
