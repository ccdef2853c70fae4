use dsh_guard::policy::{PolicyFile, SecretKind, Way};

#[test]
fn a_file_survives_being_written_and_read() {
    let text = r#"
        version = 1
        deny = { tools = ["mcp__*"], read = ["tale (1)/**", ".*", "~/.ssh/"], hosts = ["*", "[::1]"] }
        ask.commands = ["rm -rf ~", "git commit -m 'a; b'"]
        switch = { on = "/x", off = "/x off" }
    "#;
    let file = PolicyFile {
        redact: SecretKind::ALL.into(),
        limits: Way::ALL.into(),
        ..toml::from_str(text).unwrap()
    };
    let written = toml::to_string(&file).unwrap();
    assert!(written.contains("aws-access-key") && written.contains("moved-directory"));
    assert_eq!(toml::from_str(&written), Ok(file));
}

#[test]
fn a_bad_entry_is_refused_on_its_own_line() {
    for (subject, entries) in [
        (
            "read",
            &[
                "", " ", "!a", "a/../b", "[a", r".*\.pem", "^a", "(a|b)", "*.{a,b}", r"a\x", "a//b",
            ][..],
        ),
        ("tools", &["web_.*", "a b", "a|b"]),
        (
            "hosts",
            &[
                "https://a.test",
                "a.test/x",
                "a.test:80",
                "u@a.test",
                "a*.test",
                "*.192.0.2.1",
                ".test",
            ],
        ),
        (
            "commands",
            &[
                "a; b", "a | b", "a > b", "a &", "X=1 a", "a $X", "a $(b)", "git .*", "'a", "(a)",
            ],
        ),
    ] {
        for entry in entries {
            let text = format!("deny.{subject} = [\n\"good\",\n{entry:?},\n]");
            let error = toml::from_str::<PolicyFile>(&text)
                .expect_err(entry)
                .to_string();
            assert!(error.contains("line 3"), "{error}");
        }
    }
}

#[test]
fn unknown_keys_and_values_are_refused() {
    for line in [
        "version = 2",
        "denny = {}",
        "deny.files = []",
        "redact = ['x']",
        "switch = { on = 'x', off = '/y' }",
        "switch = { on = '/x', off = '/x' }",
    ] {
        let error = toml::from_str::<PolicyFile>(&format!("\n{line}")).expect_err(line);
        assert!(error.to_string().contains("line 2"), "{error}");
    }
}

#[cfg(feature = "schema")]
#[test]
fn the_schema_gives_entries_as_strings_and_refuses_other_keys() {
    let schema = schemars::schema_for!(PolicyFile).to_value();
    assert_eq!(schema["additionalProperties"], false);
    assert_eq!(schema["$defs"]["PathPattern"]["type"], "string");
}
