use std::borrow::Cow;

use dsh_guard::policy::{CompiledPolicy, PolicyFile, SecretKind};
use proptest::{
    prelude::*,
    sample::{select, subsequence},
};
use serde_json::json;

use crate::support::seeded;

fn redacting(kinds: &[SecretKind]) -> CompiledPolicy {
    let file = PolicyFile {
        redact: kinds.into(),
        ..PolicyFile::default()
    };
    CompiledPolicy::new(&file).expect("the policy compiles")
}

/// Put together here, so that no scanner takes this file for a leak.
fn sample(kind: SecretKind) -> String {
    let body = |length| "A1".repeat(length);
    match kind {
        SecretKind::GithubToken => format!("ghp_{}", body(18)),
        SecretKind::PrivateKey => format!(
            "-----BEGIN {0}-----\n{1}\n-----END {0}-----",
            "RSA PRIVATE KEY",
            body(32)
        ),
        SecretKind::AwsAccessKey => format!("AKIA{}", body(8)),
        SecretKind::ApiKey => format!("sk-proj-{}", body(16)),
        SecretKind::SlackToken => format!("xoxb-12-{}", body(12)),
        SecretKind::NpmToken => format!("npm_{}", body(18)),
        SecretKind::GoogleApiKey => format!("AIza{}x", body(17)),
        SecretKind::Jwt => format!("eyJ{0}.eyJ{0}.{0}", body(8)),
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn exactly_the_listed_kinds_are_masked(
        listed in subsequence(&SecretKind::ALL[..], 0..=8),
        planted in prop::collection::vec((select(&SecretKind::ALL[..]), "[ \n\"=é]"), 1..12),
    ) {
        let (mut text, mut expected) = (String::new(), String::new());
        for (kind, gap) in planted {
            text += &(sample(kind) + &gap);
            let shown = if listed.contains(&kind) { "[redacted]".into() } else { sample(kind) };
            expected += &(shown + &gap);
        }
        prop_assert_eq!(redacting(&listed).redact(&text), expected);
    }
}

#[test]
fn ordinary_text_is_not_even_copied() {
    let text = "task-with-a-very-long-name-indeed npm_config_registry -----BEGIN PUBLIC KEY-----";
    assert!(matches!(
        redacting(&SecretKind::ALL).redact(text),
        Cow::Borrowed(_)
    ));
}

#[test]
fn a_key_is_masked_when_it_is_cut_short_or_split_into_lines() {
    let policy = redacting(&[SecretKind::PrivateKey]);
    let key = sample(SecretKind::PrivateKey);
    assert_eq!(policy.redact(&key[..50]), "[redacted]");

    let as_lines = |text: &str| -> serde_json::Value {
        text.lines()
            .map(|line| json!({"kind": "line", "text": line}))
            .collect()
    };
    let mut lines = as_lines(&format!("a\n{key}\nb"));
    assert!(policy.redact_json(&mut lines));
    assert_eq!(lines, as_lines("a\n[redacted]\n[redacted]\n[redacted]\nb"));
}
