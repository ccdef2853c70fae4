//! Text that is meant to hang or crash a parser.

use std::{sync::mpsc, thread, time::Duration};

use dsh_guard::policy::{Answer, MAX_COMMAND_BYTES};
use proptest::{prelude::*, sample::select};
use serde_json::json;

use crate::support::{guard, seeded};

const FRAGMENTS: &[&str] = &[
    "(",
    ")",
    "( ",
    "((",
    "))",
    "$(",
    "$((",
    "${",
    "${a[",
    "}",
    "{ ",
    "{a,",
    "$[",
    "[[ ",
    " ]]",
    "! ",
    "\"",
    "\"$(",
    "'",
    "$'",
    "`",
    "\\",
    "<<",
    "<<-",
    "<<E ",
    "<<''",
    "E",
    "\n",
    " ",
    "\t",
    ";",
    "&&",
    "|",
    "<(",
    "@(",
    "a=(",
    "a[",
    "a=([",
    "[[ a =~ ",
    "else ",
    "for a in ",
    "case a in a) ",
    "case a in (a) ",
    "if ",
    "f() ",
    "coproc ",
    "eval ",
    "env ",
    "#",
    "é",
    "99999999999>",
    "$",
    "~",
    "a",
    "cd a;",
    "cp a ",
];

/// Decides on a stack as small as Node's on Windows, and fails if that takes long.
fn answer(tool: &'static str, command: String) -> Answer {
    let guard = guard("deny.commands = ['git push']", &[]);
    let start: String = command.chars().take(100).collect();
    let (sender, receiver) = mpsc::channel();
    let decide = move || sender.send(guard.decide(tool, &json!({"command": command})).answer);
    thread::Builder::new()
        .stack_size(1 << 20)
        .spawn(decide)
        .expect("a thread starts");
    receiver
        .recv_timeout(Duration::from_secs(10))
        .unwrap_or_else(|_| panic!("no answer for {start:?}"))
}

#[test]
fn deep_nesting_gets_an_answer() {
    for fragment in FRAGMENTS {
        for depth in [4, 8, 32, 256, 2000] {
            let command = format!("git push\n{}", fragment.repeat(depth));
            assert_eq!(answer("bash", command), Answer::Deny, "{fragment}");
        }
    }
}

#[test]
fn an_empty_end_marker_gets_an_answer() {
    for ending in [
        "<<'' ",
        r"\<<<'' ",
        "#<\\\n<\\\n<'' ",
        "$(<<  E",
        "$(<<-  E ",
        "${a<<E }",
    ] {
        assert_eq!(answer("bash", format!("git push {ending}")), Answer::Deny);
    }
}

#[test]
fn the_size_limit_denies() {
    assert_eq!(answer("bash", "a".repeat(MAX_COMMAND_BYTES)), Answer::Allow);
    assert_eq!(
        answer("bash", "a".repeat(MAX_COMMAND_BYTES + 1)),
        Answer::Deny
    );
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn nothing_that_follows_hides_a_command(
        fragments in prop::collection::vec(select(FRAGMENTS), 0..12),
    ) {
        let command = format!("git push\n{}", fragments.concat());
        for tool in ["bash", "pwsh"] {
            prop_assert_eq!(answer(tool, command.clone()), Answer::Deny);
        }
    }

    #[test]
    fn every_here_document_gets_an_answer(
        text in r#"(<<|<<-|<<E|<|\$\(|\$\{|[E '"\\\n\t#)}]|''){1,9}"#,
    ) {
        prop_assert_eq!(answer("bash", format!("git push\n{text}")), Answer::Deny);
    }
}
