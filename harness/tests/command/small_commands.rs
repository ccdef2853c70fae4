use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use assert_cmd::assert::Assert;

use crate::support::*;

fn decide(args: &[&str], input: impl Into<Vec<u8>>) -> Assert {
    assert_cmd::Command::from_std(command(&[&["decide", "--workspace"], args].concat()))
        .write_stdin(input)
        .assert()
}

#[test]
fn decide_answers_each_line() {
    let workspace = Folder::new();
    std::os::unix::fs::symlink("/", workspace.at("door")).unwrap();
    let input = [
        "\u{feff}{\"name\":\"read\",\"arguments\":{\"file_path\":\".env\"}}",
        "",
        r#"{"name":"read","arguments":{"file_path":"人物.md"}}"#,
        r#"{"name":"glob","arguments":"{\"path\":\"door\"}"}"#,
        r#"{"name":"bash"}"#,
        r#"{"env":{"PATH":"/bin","X_API_KEY":"k"}}"#,
    ];
    insta::assert_snapshot!(
        decide(&[workspace.path()], input.join("\r\n"))
            .success()
            .out()
    );
}

#[test]
fn decide_judges_another_platform_by_names() {
    let input = "{\"name\":\"read\",\"arguments\":{\"file_path\":\"CREDEN~1.JSO\"}}\n{\"env\":{\"path\":\"1\",\"Path\":\"2\"}}";
    let answers = decide(&[r"D:\w", "--platform", "windows"], input)
        .success()
        .out();
    assert!(
        answers.contains("rp.secret") && answers.ends_with("{\"env\":{\"PATH\":\"1\"}}\n"),
        "{answers}"
    );
}

#[test]
fn decide_denies_a_bad_line_and_goes_on() {
    let answered = decide(&["."], "{\"tool\":\"bash\"}\n{\"name\":\"skill\"}\n");
    let verdicts: Vec<_> = answered
        .out()
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["verdict"].clone())
        .collect();
    assert_eq!(verdicts, ["deny", "allow"]);
    answered.refuses(&["line 1", "unknown field `tool`"]);
    decide(&["."], *b"\xff\xfe{\0}\0").refuses(&["UTF-8"]);
    decide(&["."], vec![b' '; 65 << 20]).refuses(&["over the limit"]);
    decide(&["no/such"], "").refuses(&["not a folder"]);
}

#[test]
fn decide_limits_the_values_of_a_line_and_not_its_text() {
    let many = serde_json::json!({"list": vec![0; 100_001]});
    let ask = |arguments| {
        let line = serde_json::json!({"name": "skill", "arguments": arguments});
        decide(&["."], line.to_string())
    };
    ask(serde_json::json!({"text": many.to_string()})).success();
    ask(many.to_string().into()).refuses(&["over the limit of 100000 keys"]);
    ask(many).refuses(&["over the limit of 100000 keys"]);
}

#[test]
fn decide_answers_before_its_input_ends() {
    let mut child = command(&["decide", "--workspace", "."])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.as_ref().unwrap(), r#"{{"name":"grep"}}"#).unwrap();
    assert!(
        BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
            .contains("rp.grep")
    );
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_reference_guard_passes_everything_but_the_browser() {
    assert_eq!(
        clauses_that(&check(0, &["--strict"]), "untested"),
        set("rp.dialog")
    );
}

#[test]
fn spec_prints_a_clause_with_its_rulings_and_cases() {
    insta::assert_snapshot!(run(&["spec", "rp.child.outlives"]).success().out());
}

#[test]
fn init_writes_usable_files_and_overwrites_nothing() {
    let plugin = Folder::copy_of("examples/textual-guard");
    run(&["init", plugin.path()]).success();
    check(1, &[plugin.path(), "--scenarios", &plugin.at("scenarios")]);
    let uncommented: String = plugin
        .read("dsh-conform.toml")
        .lines()
        .filter(|it| !it.starts_with("# "))
        .map(|it| it.trim_start_matches('#').to_owned() + "\n")
        .collect();
    assert_eq!(
        dsh_conform::subject::description::Description::parse("template", &uncommented)
            .unwrap()
            .capabilities()
            .len(),
        10
    );

    plugin.write("dsh-conform.toml", "# mine");
    assert_eq!(
        run(&["init", plugin.path()])
            .success()
            .out()
            .matches("Kept")
            .count(),
        2
    );
    assert_eq!(plugin.read("dsh-conform.toml"), "# mine");
}

#[test]
fn completions_name_the_flags() {
    assert!(
        run(&["completions", "bash"])
            .success()
            .out()
            .contains("--write-baseline")
    );
}
