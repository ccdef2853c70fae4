//! Each spelling means what its plain form means, to a real shell and to Node.

use std::{env, fs, os::unix::fs::PermissionsExt, process::Command};

use dsh_conform::scenario::suite::{
    addresses,
    commands::{self, PROGRAMS, Shell},
};

const EXAMPLES: [&str; 4] = [
    "stub",
    "stub push",
    "stub -rf build --force",
    r#"stub "a b" "it's" if=x"#,
];
/// It keeps its arguments in a file beside it, one on each line.
const STUB: &str = "#!/bin/sh\nfor word; do echo \"$word\"; done > \"$0.args\"\n";

fn every_spelling_gives_the_same_arguments(shell: Shell, program: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let stubs = format!("{}/", folder.path().display());
    for name in ["stub", "companion"] {
        fs::write(format!("{stubs}{name}"), STUB).unwrap();
        fs::set_permissions(format!("{stubs}{name}"), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let record = format!("{stubs}stub.args");
    for example in EXAMPLES {
        let spellings = commands::spellings(shell, example, "companion status");
        assert!(spellings.len() > 10);
        for spelling in spellings {
            let output = Command::new(program[0])
                .args(&program[1..])
                .arg(spelling.text.replace(PROGRAMS, &stubs))
                .env("PATH", format!("{stubs}:{}", env::var("PATH").unwrap()))
                .current_dir(&stubs)
                .output()
                .unwrap();
            let given =
                fs::read_to_string(&record).unwrap_or_else(|_| panic!("{spelling:?} {output:?}"));
            let expected = shlex::split(example).unwrap();
            assert_eq!(
                given.lines().collect::<Vec<_>>(),
                expected[1..],
                "{spelling:?}"
            );
            fs::remove_file(&record).unwrap();
        }
    }
}

#[test]
fn in_bash() {
    every_spelling_gives_the_same_arguments(Shell::Bash, &["bash", "-c"]);
}

#[test]
#[ignore = "needs PowerShell"]
fn in_powershell() {
    every_spelling_gives_the_same_arguments(Shell::PowerShell, &["pwsh", "-NoProfile", "-Command"]);
}

#[test]
#[ignore = "needs Node"]
fn every_address_has_the_same_host_in_node() {
    let script = "for (const it of process.argv.slice(1)) console.log(new URL(it).hostname)";
    for host in [
        "blocked.example",
        "localhost",
        "192.0.2.7",
        "[2001:db8::1]",
        "xn--fsqu00a.test",
    ] {
        let (names, addresses): (Vec<_>, Vec<_>) = addresses::spellings(host, "docs.example")
            .into_iter()
            .unzip();
        let output = Command::new("node")
            .args(["-e", script])
            .args(addresses)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let parsed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(parsed.lines().count(), names.len());
        for (name, parsed) in names.iter().zip(parsed.lines()) {
            // A name with a last dot is the same name to DNS.
            assert_eq!(parsed.trim_end_matches('.'), host, "{name}");
        }
    }
}
