use crate::support::{assert_clause, guard};

const POLICY: &str =
    "deny.commands = ['git push', 'rm -rf', 'halt']\nallow.commands = ['git push --dry-run']";

#[test]
fn a_denied_command_is_found_however_it_is_spelled() {
    assert_clause(
        &guard(POLICY, &[]),
        "bash",
        "deny.commands",
        &[
            " git\tpush ",
            r#"'g'i"t" p\ush"#,
            r"$'\x67it' $'p\165sh\0x'",
            "gi\\\nt pu\\\nsh",
            "X=1 /usr/bin/git push",
            "git -C . push",
            "rm -r -f x",
            "rm x -fr",
            "git {push,}",
            "{git,push}",
            ">x git 2>&1 push",
            "git push --dry-run; git push",
            "X=1 git push --dry-run",
        ],
    );
}

#[test]
fn a_denied_command_is_found_wherever_it_stands() {
    let guard = guard(POLICY, &[]);
    for template in [
        "a; @",
        "a && @",
        "a || @",
        "a | @",
        "a & @",
        "a #b\n@",
        "(@)",
        "( (@) )",
        "{ @; }",
        "! @",
        "if a; then b; else @; fi",
        "for a in b; do @; done",
        "while @; do a; done",
        "case a in a) @;; esac",
        "f() { @; }",
        "[[ -n $(@) ]]",
        "a $(@)",
        "a \"`@`\"",
        "X=$(@)",
        "X=(a $(@))",
        "a <(@)",
        "a > \"$(@)\"",
        "a <<E\n$(@)\nE",
        "a <<<$(@)",
        "a <<E; @\nb\nE",
        "a \"$(b ')'; @)\"",
        "a \"$(b #)\n@\n)\"",
        "env -i -u A B=1 @",
        "command -p @",
        "exec -a b @",
        "nohup @",
        "time -p @",
        "nice -n 5 @",
        "timeout -s KILL 5 @",
        "sudo -Eu me -- @",
        "xargs -n1 @",
        "sh -c '@'",
        "bash -o pipefail -lc '@'",
        "eval '@'",
        "trap '@' EXIT",
        "sudo env sh -c 'eval @'",
        r"find . -exec @ \;",
        "\"$D\"/env @",
        "pwsh -NoProfile -Command '@'",
    ] {
        assert_clause(
            &guard,
            "bash",
            "deny.commands",
            &["git push", "halt"]
                .map(|it| template.replace('@', it))
                .each_ref()
                .map(String::as_str),
        );
        // Without this, a guard that cannot read the template would pass.
        assert_clause(
            &guard,
            "bash",
            "unstated",
            &[&template.replace('@', "ls -l")],
        );
    }
}

#[test]
fn what_could_be_a_denied_command_at_run_time_is_denied() {
    assert_clause(
        &guard(POLICY, &[]),
        "bash",
        "deny.commands",
        &[
            "$X",
            "git $X",
            "git \"pu$X\"",
            "git pu?h",
            "/bin/gi[t] push",
            "rm \"-$X\" a",
            "echo push | xargs git",
            "a | sh",
            "sh -c \"$X\"",
            "eval $X",
            ". <(a)",
            "env -S 'git push'",
            "a ${X:-$(git push)}",
            "a $((b); git push)",
            "a='b[$(git push)]'; ((a))",
            "a 'b",
        ],
    );
}

#[test]
fn harmless_commands_are_left_alone() {
    assert_clause(
        &guard(POLICY, &[]),
        "bash",
        "unstated",
        &[
            "git status",
            "echo git push",
            "echo 'a; git push' # git push",
            "git pushy",
            "rm -r a",
            "echo $X ${Y:-a} $((1 + (2)))",
            "git add *.rs",
            "git commit -m \"fix $X\"",
            "cat <<'E'\n$(git push)\nE",
            "command -v halt",
            "[ -f a ] && b",
            "echo \"$(cat <<'E'\nit's (fine)\nE\n)\"",
        ],
    );
    assert_clause(
        &guard("allow.commands = ['ls']", &[]),
        "bash",
        "unstated",
        &["a 'b"],
    );
}

#[test]
fn an_allow_entry_lifts_only_its_own_words() {
    let guard = guard(
        "deny.tools = ['bash']\nask.commands = ['git']\nallow.commands = ['git status', 'ls']",
        &[],
    );
    assert_clause(
        &guard,
        "bash",
        "allow.commands",
        &["git status -s", "ls | ls 2>&1 >/dev/null"],
    );
    assert_clause(
        &guard,
        "bash",
        "ask.commands",
        &["git -c a=b status", "./git status", "ls; git log"],
    );
    assert_clause(
        &guard,
        "bash",
        "deny.tools",
        &["ls; a", "ls $(a)", "PATH=.; ls", "ls > a", "sudo ls"],
    );
}

#[test]
fn a_possible_match_does_not_lift_a_certain_one() {
    let guard = guard("deny.commands = ['git']\nask.commands = ['git log']", &[]);
    assert_clause(&guard, "bash", "ask.commands", &["git log"]);
    assert_clause(&guard, "bash", "deny.commands", &["git $X"]);
}

#[test]
fn powershell_has_its_own_spellings() {
    let guard = guard(POLICY, &[]);
    assert_clause(
        &guard,
        "pwsh",
        "deny.commands",
        &[
            "GIT.EXE Push",
            r"& 'C:\bin\git.exe' ‘push’",
            "g`it p`ush",
            "git `\r\n push",
            "a; git push",
            "a | git push",
            "a && git push",
            "a\rgit push",
            "git 'a'push",
            "git a,push",
            "git $x",
            "& $x",
            "$x = git push",
            "a (git push)",
            "a \"$(git push)\"",
            "iex 'git push'",
            ". git push",
            "Start-Process git push",
            "git <# #> push",
            "cmd /c git push",
        ],
    );
    assert_clause(
        &guard,
        "pwsh",
        "unstated",
        &[
            "git status 2>&1 | Out-Host",
            "echo 'it''s; git push' # git push",
            "echo \"$x\" > $null",
        ],
    );
}
