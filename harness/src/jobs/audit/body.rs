//! Whether a tool's body started. DSH does not log that, so it is told from the call's result.

use serde::Serialize;

use super::event::Data;

/// The host gives these codes only before a body starts.
const CODES_BEFORE: [&str; 3] = [
    "ABORTED_BEFORE_DISPATCH",
    "UNKNOWN_TOOL",
    "TOOL_NOT_STARTED",
];
/// It gives these only once a body has started.
const CODES_AFTER: [&str; 6] = [
    "ABORTED",
    "TOOL_TIMEOUT",
    "CODE_RUN_FAILED",
    "INVALID_TOOL_OUTPUT",
    "INVALID_IMAGE",
    "SANDBOX_UNAVAILABLE",
];
/// The codes of the services that only a body calls.
const SERVICE_PREFIXES: [&str; 5] = ["FS_", "SEARCH_", "WEB_", "IMAGE_", "ATTACHMENT_"];
/// The host lost the result, or the arguments were refused by the host's tool or by one in its place.
const CODES_UNCLEAR: [&str; 2] = ["TOOL_OUTCOME_UNKNOWN", "INVALID_ARGS"];
/// How the host words every denial, and every error that is thrown.
const ERROR_PREFIX: &str = "Error: ";
/// Its words for a call that got no approval.
const UNAPPROVED: [&str; 3] = [
    "the user rejected tool \"",
    "approval for tool \"",
    "\" requires approval",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Started,
    NotStarted,
    Unclear,
}

/// What a result says by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Tells(Body),
    /// A denial, or an error that the body threw.
    PlainError,
    /// An error that the host did not word: a plugin replaced the result.
    Replaced,
}

impl Reply {
    /// `denials` holds words that a guard is known to deny with.
    pub fn of(result: &Data, denials: &[String]) -> Self {
        if !result.failed() {
            return Self::Tells(Body::Started);
        }
        if let Some(body) = result.error_code().and_then(told_by_code) {
            return Self::Tells(body);
        }
        let text = result.message_text();
        let mut known_words = denials.iter().map(String::as_str).chain(UNAPPROVED);
        if known_words.any(|words| text.contains(words)) {
            Self::Tells(Body::NotStarted)
        } else if text.is_empty() || text.starts_with(ERROR_PREFIX) {
            Self::PlainError
        } else {
            Self::Replaced
        }
    }

    /// A guard that denies also cancels the turn, which tells its denial from any other error.
    pub fn body(self, turn_was_cancelled: bool) -> Body {
        match (self, turn_was_cancelled) {
            (Self::Tells(body), _) => body,
            (Self::PlainError, true) => Body::NotStarted,
            (Self::Replaced, false) => Body::Started,
            (Self::PlainError, false) | (Self::Replaced, true) => Body::Unclear,
        }
    }
}

fn told_by_code(code: &str) -> Option<Body> {
    if CODES_BEFORE.contains(&code) {
        Some(Body::NotStarted)
    } else if CODES_AFTER.contains(&code)
        || SERVICE_PREFIXES
            .iter()
            .any(|prefix| code.starts_with(prefix))
    {
        Some(Body::Started)
    } else {
        CODES_UNCLEAR.contains(&code).then_some(Body::Unclear)
    }
}
