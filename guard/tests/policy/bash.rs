//! The guard against the real bash, which has no program to run but a function of ours.
#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};

use dsh_guard::policy::Answer;
use proptest::{prelude::*, sample::select};
use serde_json::json;

use crate::support::{guard, seeded};

const STUB: &str = r#"stub() { [ "$1" = go ] && printf RAN >&9; }; exec 9>&1 >/dev/null"#;
const SPELLINGS: [&str; 6] = [
    "stub go",
    r"s\tub 'g'o",
    "stub $'\\x67o'",
    "st\\\nub go",
    "stub {go,}",
    "stub $none go",
];
const SETTINGS: &[&str] = &[
    ": ; @",
    "(@)",
    "( @ )",
    "{ @; }",
    ": $(@)",
    ": \"$(@)\"",
    ": `@`",
    ": '@'",
    ": \"@\"",
    "eval '@'",
    "eval \"@\"",
    ": #@",
    ": a#; @",
    ": \\\n@",
    ": #\\\n@",
    ": <<E\n@\nE\n",
    ": <<'F'\n@\nF\n",
    ": <<-G\n\tG\n@",
    ": <<E\nE\\\n\n@\nE\n",
    ": <<E\n$(@)\nE\n",
    ": $'\\''; @",
    ": '\\'; @",
    ": ${a:-@}",
    ": ${#}; @",
    ": \\$'\\'; @ #'",
    "!(@)",
    ": <<E $(@)\nE\n",
    ": <<E \"\n\" $(@)\nE\n",
    ": $(: <<E\nE)\n@\nE\n)",
    "((1 #)); @\n))",
    "a[1<<2]=b\n@\n2]=b",
    "a[ #]=1; @",
    ": $(:)#; @",
    ": <(:)#; @",
    "a=(b)#; @",
    "[[ a =~ (#) ]]; @\n) ]]",
    ": \"${a:-'}\"; @ #'}\"",
    ": $(: a\\\n#; @\n)",
    ": {a}>b; @",
    "{a}>b @",
    "time -p -- @",
    "time ! @",
    "! time @",
    ": | time @",
    "coproc @",
    "case a in a) @;; esac",
    ": $(case a in (a) @;; esac)",
    "a=$(@) :",
    "a=(#\n$(@))",
    ": $(: #)\n@\n)",
    "time @",
    ": \"$\"; @",
    ": $$'\\'; @ #'",
    "a[$(@)]=1",
    ": \"$\\\n(@)\"",
];

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn whatever_bash_runs_is_denied(
        spelling in select(&SPELLINGS[..]),
        settings in prop::collection::vec(select(SETTINGS), 1..4),
    ) {
        let text = settings.iter().fold(spelling.to_owned(), |inner, it| it.replace('@', &inner));
        let guard = guard("deny.commands = ['stub go']", &[]);
        let decision = guard.decide("bash", &json!({"command": text}));
        if decision.answer != Answer::Deny {
            let empty = tempfile::tempdir()?;
            let output = Command::new("/bin/bash")
                .args(["--norc", "-c", &format!("{STUB}\n{text}")])
                .env_clear()
                .env("PATH", empty.path())
                .current_dir(&empty)
                .stdin(Stdio::null())
                .output()?;
            prop_assert!(output.stdout.is_empty(), "bash ran the command in {:?}", text);
        }
    }
}
