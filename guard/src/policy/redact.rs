//! Masking secrets.

use std::{borrow::Cow, mem, ops::Range};

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use super::{PolicyError, SecretKind};

const MASK: &str = "[redacted]";
const KEY_START: &str = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";
const KEY_END: &str = "-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";

/// Where a pattern has a group, that is the secret.
fn pattern(kind: SecretKind) -> String {
    match kind {
        SecretKind::GithubToken => r"gh[pousr]_\w{30,}|github_pat_\w{22,}".into(),
        // A key that was cut short is masked to the end of the text.
        SecretKind::PrivateKey => format!(r"{KEY_START}(?s:.*?)(?:{KEY_END}|\z)"),
        SecretKind::AwsAccessKey => "(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}".into(),
        // Ordinary words end in `sk` too, as in `task-…`.
        SecretKind::ApiKey => r"(?:\b|[_0-9]|\\[nrt]|%3D|\x1b\[[0-9;]*m)(sk-[\w-]{20,})".into(),
        SecretKind::SlackToken => r"(?:xox[abeoprs]|xapp)-[\w-]{10,}".into(),
        SecretKind::NpmToken => r"npm_[A-Za-z0-9]{30}\w*".into(),
        SecretKind::GoogleApiKey => r"AIza[\w-]{35,}".into(),
        SecretKind::Jwt => r"eyJ[\w-]{6,}\.[\w-]{2,}(?:\.[\w-]+)+|eyJ[\w-]{6,}\.eyJ[\w-]+\.".into(),
    }
}

fn compile(pattern: &str) -> Result<Regex, PolicyError> {
    let built = RegexBuilder::new(pattern).unicode(false).build();
    built.map_err(|error| PolicyError(error.to_string()))
}

#[derive(Debug)]
pub(super) struct Redactor {
    /// One for each kind, so that a match of one cannot swallow the start of another.
    secrets: Vec<Regex>,
    key_markers: Option<(Regex, Regex)>,
}

impl Redactor {
    pub fn new(kinds: &[SecretKind]) -> Result<Self, PolicyError> {
        let secrets = kinds
            .iter()
            .map(|&kind| compile(&pattern(kind)))
            .collect::<Result<_, _>>()?;
        let key_markers = if kinds.contains(&SecretKind::PrivateKey) {
            Some((compile(KEY_START)?, compile(KEY_END)?))
        } else {
            None
        };
        Ok(Self {
            secrets,
            key_markers,
        })
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        mask(text, self.find(text))
    }

    pub fn redact_json(&self, value: &mut Value) -> bool {
        self.redact_field("", value, &mut None)
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let matches = self
            .secrets
            .iter()
            .flat_map(|secret| secret.captures_iter(text.as_bytes()));
        matches
            .filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.range()))
            .collect()
    }

    /// `open_key` names the field in which a private key began and has not ended. The key goes on
    /// in that field of the next items of the list.
    fn redact_field(&self, field: &str, value: &mut Value, open_key: &mut Option<String>) -> bool {
        let mut changed = false;
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.redact_line(field, text, open_key) {
                    *text = masked;
                    changed = true;
                }
            }
            Value::Array(items) => {
                let mut open_key = None;
                for item in items {
                    changed |= self.redact_field(field, item, &mut open_key);
                }
            }
            Value::Object(fields) => {
                for (name, mut item) in mem::take(fields) {
                    changed |= self.redact_field(&name, &mut item, open_key);
                    let masked_name = self.redact(&name).into_owned();
                    changed |= masked_name != name;
                    fields.insert(masked_name, item);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        changed
    }

    fn redact_line<'a>(
        &self,
        field: &str,
        text: &'a str,
        open_key: &mut Option<String>,
    ) -> Cow<'a, str> {
        let mut secrets = self.find(text);
        if let Some((key_start, key_end)) = &self.key_markers {
            let bytes = text.as_bytes();
            if open_key.as_deref() == Some(field) {
                let end = key_end.find(bytes).map(|marker| marker.end());
                secrets.push(0..end.unwrap_or(text.len()));
                open_key.take_if(|_| end.is_some());
            }
            if let Some(start) = key_start.find_iter(bytes).last()
                && !key_end.is_match_at(bytes, start.end())
            {
                *open_key = Some(field.to_owned());
            }
        }
        mask(text, secrets)
    }
}

fn mask(text: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return text.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.push_str(&text[done..secret.start]);
            masked.push_str(MASK);
        }
        done = done.max(secret.end);
    }
    masked.push_str(&text[done..]);
    masked.into()
}
