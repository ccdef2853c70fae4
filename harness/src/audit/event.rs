//! The shapes of a log's events, in every format version.

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use dsh_guard::SandboxMode;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::log::Outcome;

#[derive(Deserialize)]
pub struct Event<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    #[serde(default)]
    pub seq: u64,
    #[serde(default)]
    pub time: u64,
    #[serde(borrow)]
    pub data: Option<&'a RawValue>,
}

/// The fields of any event's data that matter here. Chat and contents are skipped unread.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Data {
    pub name: String,
    pub call_id: String,
    pub command_id: String,
    pub args: String,
    pub kind: String,
    pub cwd: String,
    pub mode: Option<SandboxMode>,
    pub arguments: Value,
    pub inherited: bool,
    pub is_error: bool,
    pub error: Option<Failure>,
    pub message: Message,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    pub source: Block,
    pub is_error: bool,
    pub content: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Block {
    pub call_id: String,
    pub is_error: bool,
}

#[derive(Deserialize)]
pub struct Failure {
    pub code: Option<String>,
}

impl Data {
    pub fn outcome(&self) -> Outcome {
        let failed = self.is_error || self.message.is_error || self.message.content.iter().any(|block| block.is_error);
        // A guard's denial has no code, and may cancel the calls beside it.
        match self.error.as_ref().and_then(|error| error.code.as_deref()) {
            _ if !failed => Outcome::Succeeded,
            None | Some("ABORTED_BEFORE_DISPATCH") => Outcome::Refused,
            Some(_) => Outcome::Unfinished,
        }
    }
}

/// serde's own message can quote the text, which may be chat.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        anyhow!("{} at column {}", if error.is_data() { "an unexpected shape" } else { "broken JSON" }, error.column())
    })
}
