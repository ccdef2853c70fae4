//! The shapes of a log's events, in every format version.

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use dsh_guard::SandboxMode;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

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

/// The fields of any event's data that matter here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Data {
    pub name: String,
    pub call_id: String,
    pub sub_call_id: String,
    pub parent_call_id: String,
    pub command_id: String,
    /// A command may choose not to record them.
    pub args: Option<String>,
    pub kind: String,
    pub text: String,
    pub cwd: String,
    pub mode: Option<SandboxMode>,
    pub arguments: Value,
    pub inherited: bool,
    pub is_error: bool,
    pub error: Option<Failure>,
    pub content: Vec<Block>,
    pub message: Message,
    pub header: RequestHeader,
    pub reason: Value,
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
    pub text: String,
    /// Older formats wrap a tool's result in one more block.
    pub content: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RequestHeader {
    pub system: String,
}

#[derive(Deserialize)]
pub struct Failure {
    pub code: Option<String>,
}

impl Data {
    pub fn failed(&self) -> bool {
        self.is_error
            || self.message.is_error
            || self.message.content.iter().any(|block| block.is_error)
    }

    pub fn error_code(&self) -> Option<&str> {
        self.error.as_ref()?.code.as_deref()
    }

    /// The text of a prompt or of a tool's result.
    pub fn message_text(&self) -> String {
        let blocks = self.content.iter().chain(&self.message.content);
        let with_inner = blocks.flat_map(|block| std::iter::once(block).chain(&block.content));
        with_inner.map(|block| &*block.text).collect()
    }

    /// Who cancelled the turn that ends here, if anyone did.
    pub fn cancelled_by(&self) -> Option<&str> {
        self.reason["reason"]["kind"]
            .as_str()
            .filter(|_| self.reason["kind"] == "aborted")
    }
}

/// serde's own message can quote the text, which may be chat.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        anyhow!(
            "{} at column {}",
            if error.is_data() {
                "an unexpected shape"
            } else {
                "broken JSON"
            },
            error.column()
        )
    })
}
