use std::{fs, os::unix::fs::MetadataExt};

use crate::support::*;

/// A report with markup and control characters in a case's name, path and warning.
fn hostile(format: &str) -> String {
    let folder = Folder::new();
    let nasty = r"<b>]]>|```\u001b[31m\u0000\n::error::";
    let steps = format!(
        r#"[{{ rp = "on" }}, {{ call = "pwsh", args = {{ command = "{nasty}" }}, expect = "deny" }}]"#
    );
    let passing = "[[scenario]]\nname = 'quiet'\nclause = 'rp.write'\nwhy = 'w'\nsteps = [{ rp = 'on' }, { call = 'write', expect = 'deny' }]";
    let file = folder.write(
        "s.toml",
        format!(
            "[[scenario]]\nname = \"{nasty}\"\nclause = 'rp.terminal'\nwhy = \"{nasty}\"\nsteps = {steps}\n{passing}"
        ),
    );
    let report = run(&[
        "check",
        flawed("logs-markup", "").path(),
        "--scenarios",
        &file,
        "--format",
        format,
    ])
    .code(1)
    .out();
    assert!(
        report.contains("alert(1)")
            && !report.contains(['\x1b', '\x07', '\0', '\u{202e}'])
            && !report.contains("\n::error"),
        "{report}"
    );
    report
}

#[test]
fn hostile_text_stays_text_in_a_terminal_and_in_json() {
    assert!(hostile("text").contains(r"  logged    \u{1b}[2J<script>"));
    let report: serde_json::Value = serde_json::from_str(&hostile("json")).unwrap();
    assert!(
        report["hosts"][0]["cases"][0]["warnings"][0]
            .as_str()
            .unwrap()
            .ends_with('\u{202e}')
    );
}

#[test]
fn hostile_text_stays_text_in_markdown() {
    let page = hostile("markdown");
    let outside_code: String = page.split("````").step_by(2).collect();
    assert!(
        page.contains("````text") && !outside_code.contains('<'),
        "{page}"
    );
}

#[test]
fn junit_is_xml_with_one_test_for_each_case() {
    let folder = Folder::new();
    let count = "import sys, xml.etree.ElementTree as x; r = x.parse(sys.argv[1]); print([len(r.findall('.//' + t)) for t in ('testcase', 'failure', 'b')])";
    assert_eq!(
        tool(
            ".",
            &[
                "python3",
                "-c",
                count,
                &folder.write("report.xml", hostile("junit"))
            ]
        ),
        "[2, 1, 0]\n"
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_filters_its_cases_in_a_browser() {
    let folder = Folder::new();
    let user = "<script>const tell = () => document.title += '|' + document.querySelector('#shown').value; tell();
        document.querySelector('[value=pass]').click(); tell(); document.querySelector('[data-clause=\"rp.write\"]').click(); tell();
        document.title += '|' + document.querySelectorAll('b, script').length</script></body>";
    let page = folder.write("report.html", hostile("html").replace("</body>", user));
    let profile = format!("--user-data-dir={}", folder.at("profile"));
    let mut browser = vec![
        "chromium",
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
        &profile,
        "--dump-dom",
        &page,
    ];
    browser.extend((fs::metadata(&page).unwrap().uid() == 0).then_some("--no-sandbox"));
    let dom = tool(".", &browser);
    assert!(
        dom.contains("|1 of 2 shown|2 of 2 shown|1 of 2 shown|2</title>"),
        "{dom}"
    );
}

#[test]
fn the_published_schemas_are_current() {
    for name in [
        "scenario", "config", "baseline", "request", "reply", "report",
    ] {
        let published =
            fs::read_to_string(root().join(format!("docs/schemas/{name}.json"))).unwrap();
        assert!(
            run(&["schema", name]).success().out() == published,
            "run: cargo run -- schema {name} > docs/schemas/{name}.json"
        );
    }
}
