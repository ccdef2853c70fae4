//! Where a plugin can come from.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::symlink,
    thread,
};

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::support::*;

/// The textual guard runs, and fails this one case.
fn loads(source: &str) {
    assert_eq!(
        clauses_that(&check(1, &[source, "--scenarios", LINK_CASE]), "fail"),
        set("rp.secret")
    );
}

#[test]
fn a_tarball() {
    let folder = Folder::new();
    tool(
        root().to_str().unwrap(),
        &[
            "tar",
            "czf",
            &folder.at("guard.tgz"),
            "-C",
            "examples",
            "textual-guard",
        ],
    );
    loads(&folder.at("guard.tgz"));
}

#[test]
fn a_git_url_at_a_revision() {
    let (repository, folder) = (Folder::copy_of("examples/textual-guard"), Folder::new());
    let commit = "git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm m";
    let script = format!(
        "git init -q && {commit} && git tag v1 && echo broken > index.js && {commit} && git clone -q --bare . \"$0/owner/guard\""
    );
    tool(repository.path(), &["sh", "-c", &script, folder.path()]);
    loads(&format!("git+file://{}#v1", folder.at("owner/guard")));
    run(&[
        "check",
        &format!("git+file://{}#v2", folder.at("owner/guard")),
    ])
    .refuses(&["cannot clone", "v2"]);

    let mut short = command(&["check", "github:owner/guard#v1", "--scenarios", LINK_CASE]);
    let key = format!("url.file://{}/.insteadOf", folder.path());
    short
        .envs([
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", &key),
            ("GIT_CONFIG_VALUE_0", "https://github.com/"),
        ])
        .assert()
        .code(1);
}

fn importing_a_dependency() -> Folder {
    let plugin = Folder::copy_of("examples/textual-guard");
    plugin.write(
        "index.js",
        "import 'helper'\nimport '@deepseek-ai/dsh-tools'\n".to_owned() + &plugin.read("index.js"),
    );
    plugin.edit(
        "package.json",
        "\"private\": true",
        r#""dependencies": {"helper": "^1.0.0"}, "scripts": {"prepare": "exit 1", "postinstall": "exit 1"}"#,
    );
    plugin
}

#[test]
fn a_checkout_with_pnpm_links_and_its_own_copy_of_dsh() {
    let plugin = importing_a_dependency();
    let store = "node_modules/.pnpm/helper@1.0.0/node_modules";
    plugin.write(
        &format!("{store}/helper/index.js"),
        "require('@deepseek-ai/cosmokit')",
    );
    for stale in [
        format!("{store}/@deepseek-ai/cosmokit"),
        "node_modules/@deepseek-ai/dsh-tools".into(),
    ] {
        plugin.write(
            &format!("{stale}/index.js"),
            "throw new Error('not the host\\'s own')",
        );
    }
    symlink(
        ".pnpm/helper@1.0.0/node_modules/helper",
        plugin.at("node_modules/helper"),
    )
    .unwrap();
    loads(plugin.path());
}

#[test]
#[ignore = "needs npm"]
fn an_npm_name_with_dependencies_whose_scripts_never_run() {
    let (plugin, helper, folder) = (importing_a_dependency(), Folder::new(), Folder::new());
    helper.write(
        "package.json",
        json!({"name": "helper", "version": "1.0.0", "scripts": {"postinstall": "exit 1"}})
            .to_string(),
    );
    helper.write("index.js", "");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let registry = format!("http://{}", listener.local_addr().unwrap());
    let mut pages = std::collections::HashMap::new();
    for (name, package) in [("textual-guard", &plugin), ("helper", &helper)] {
        tool(
            package.path(),
            &[
                "tar",
                "czf",
                &folder.at(name),
                "--transform",
                "s,^[.],package,",
                ".",
            ],
        );
        let version = json!({"name": name, "version": "1.0.0", "dist": {"tarball": format!("{registry}/{name}.tgz")}});
        pages.insert(
            format!("/{name}"),
            json!({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})
                .to_string()
                .into_bytes(),
        );
        pages.insert(
            format!("/{name}.tgz"),
            std::fs::read(folder.at(name)).unwrap(),
        );
    }
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = pages
                .get(head[0].split(' ').nth(1).unwrap())
                .map_or((404, &[][..]), |page| (200, page));
            write!(
                stream,
                "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
                body.len()
            )
            .unwrap();
            stream.write_all(body).unwrap();
        }
    });
    let by_name = |name| {
        command(&["check", name, "--scenarios", LINK_CASE])
            .env("npm_config_registry", &registry)
            .env("npm_config_cache", folder.at("cache"))
            .assert()
    };
    by_name("textual-guard@1").code(1);
    by_name("no-such-guard").refuses(&["no folder no-such-guard", "npm cannot fetch"]);
}
