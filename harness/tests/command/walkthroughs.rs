//! Does what the README and each page in `docs/walkthroughs` tell the reader to do.
//!
//! In a `console` block, a line with `$` is a command, and the lines after it are its output, in
//! which `…` stands for any text. A command must succeed unless `echo $?` follows it. A `diff`
//! block names its file in its first line, and holds one change.

use std::{env, fs, path::Path, process::Command};

use crate::support::*;

#[derive(Debug, PartialEq)]
enum Action {
    Run {
        command: String,
        output: String,
    },
    Edit {
        file: String,
        from: String,
        to: String,
    },
}

fn actions(page: &Path) -> Vec<Action> {
    let text = fs::read_to_string(page).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    let actions = blocks.flat_map(|block| match block.split_once('\n').unwrap() {
        ("console", body) => commands(body),
        ("diff", body) => vec![edit(body)],
        _ => Vec::new(),
    });
    actions.collect()
}

fn commands(block: &str) -> Vec<Action> {
    let block = format!("\n{block}");
    let to_action = |part: &str| {
        let (command, output) = part.split_once('\n').unwrap_or((part, ""));
        let (command, output) = (command.into(), output.into());
        Action::Run { command, output }
    };
    block.split("\n$ ").skip(1).map(to_action).collect()
}

fn edit(block: &str) -> Action {
    let (header, change) = block.split_once('\n').unwrap();
    let without = |mark| {
        let lines = change.lines().filter(|line| !line.starts_with(mark));
        lines
            .map(|line| format!("{}\n", line.get(1..).unwrap_or_default()))
            .collect()
    };
    Action::Edit {
        file: header.strip_prefix("--- ").unwrap().into(),
        from: without('+'),
        to: without('-'),
    }
}

/// Standard output and standard error as a terminal would mix them, and the exit status.
fn shell(folder: &Folder, line: &str) -> (String, i32) {
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    // Tests share the cores, so a check gets time to spare.
    let patient = r#"dsh-conform() { [ "$1" = check ] && set -- "$@" --timeout 2m; command dsh-conform "$@"; }"#;
    let output = Command::new("bash")
        .args(["-c", &format!("{patient}; exec 2>&1; {line}")])
        .env("PATH", format!("{programs}:{}", env::var("PATH").unwrap()))
        .current_dir(folder.path())
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    (
        text.replace(" --timeout 2m", ""),
        output.status.code().unwrap(),
    )
}

#[track_caller]
fn assert_shows(printed: &str, shown: &str) {
    let mut rest = printed;
    for part in shown.split('…').map(str::trim) {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("the page shows\n{part}\nbut the command printed\n{printed}");
        };
        rest = after;
    }
}

fn follow(actions: &[Action]) {
    assert!(!actions.is_empty());
    let folder = Folder::new();
    tool(
        root().to_str().unwrap(),
        &["cp", "-r", "examples", folder.path()],
    );
    let asks_status =
        |it: &Action| matches!(it, Action::Run { command, .. } if command == "echo $?");
    let mut status = 0;
    for (index, action) in actions.iter().enumerate() {
        match action {
            Action::Edit { file, from, to } => folder.edit(file, from, to),
            Action::Run { command, output } => {
                let printed;
                (printed, status) = shell(&folder, &format!("(exit {status}); {command}"));
                assert_shows(&printed, output);
                let may_fail = actions.get(index + 1).is_some_and(asks_status);
                assert!(
                    status == 0 || may_fail,
                    "{command} gave {status}:\n{printed}"
                );
            }
        }
    }
}

/// A translation has the same commands, output and edits, so one run stands for both.
fn follow_both(english: &Path) {
    let steps = actions(english);
    assert_eq!(steps, actions(&english.with_extension("zh.md")));
    follow(&steps);
}

#[test]
fn the_readme_shows_real_output() {
    follow_both(&root().join("README.md"));
}

#[test]
fn every_walkthrough_works() {
    let pages = fs::read_dir(root().join("docs/walkthroughs")).unwrap();
    let (translations, pages): (Vec<_>, Vec<_>) = pages
        .map(|entry| entry.unwrap().path())
        .partition(|page| page.to_string_lossy().ends_with(".zh.md"));
    assert!(!pages.is_empty() && pages.len() == translations.len());
    pages.iter().for_each(|page| follow_both(page));
}
