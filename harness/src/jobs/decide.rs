//! The guard as a filter over JSON lines.

use std::{
    fmt,
    io::{BufRead, BufReader, Read, Write},
};

use anyhow::{Context, Result, bail, ensure};
use dsh_guard::{
    FileSystem, Guard, Platform,
    policy::{Answer, Decision, PolicyGuard},
    rlm,
};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value, json};

use crate::{subject::protocol::MAX_LINE_BYTES, support::json::count_values};

const MAX_VALUES: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Question<'a> {
    #[serde(borrow)]
    name: Option<Name<'a>>,
    #[serde(default)]
    arguments: Value,
    env: Option<Variables>,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

/// In the order given, which decides between two spellings of a Windows name.
struct Variables(Vec<(String, String)>);

impl<'de> Deserialize<'de> for Variables {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Variables {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object of strings")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// The guard for RP, or the one for a policy file.
pub trait Decides {
    fn answer(&self, tool: &str, arguments: &Value) -> Decision;
}

impl<F: FileSystem> Decides for Guard<F> {
    fn answer(&self, tool: &str, arguments: &Value) -> Decision {
        let verdict = self.decide(tool, arguments);
        Decision {
            answer: if verdict.allowed {
                Answer::Allow
            } else {
                Answer::Deny
            },
            clause: verdict.clause,
            reason: verdict.reason,
        }
    }
}

impl<F: FileSystem> Decides for PolicyGuard<F> {
    fn answer(&self, tool: &str, arguments: &Value) -> Decision {
        self.decide(tool, arguments)
    }
}

/// Answers each line that is not blank with one line. A bad one is denied, and told to `on_error`.
pub fn serve(
    guard: &impl Decides,
    platform: Platform,
    input: impl Read,
    output: impl Write,
    mut on_error: impl FnMut(&str),
) -> Result<()> {
    let (mut input, mut output) = (
        BufReader::with_capacity(1 << 16, input),
        std::io::BufWriter::with_capacity(1 << 16, output),
    );
    let mut line = Vec::new();
    for number in 1_u64.. {
        // A program that asks one question at a time waits for the answer.
        if memchr::memchr(b'\n', input.buffer()).is_none() {
            output.flush()?;
        }
        line.clear();
        if input
            .by_ref()
            .take(MAX_LINE_BYTES as u64 + 1)
            .read_until(b'\n', &mut line)?
            == 0
        {
            break;
        }
        ensure!(
            line.len() <= MAX_LINE_BYTES,
            "standard input, line {number}: it is over the limit of {} MiB",
            MAX_LINE_BYTES >> 20
        );
        let question = line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&line)
            .trim_ascii();
        if !question.is_empty()
            && let Err(error) = answer(guard, platform, question, &mut output)
        {
            if error.is::<std::io::Error>() {
                return Err(error);
            }
            let message = format!("standard input, line {number}: {error:#}")
                .replace("at line 1 column", "at column");
            writeln!(output, "{}", json!({"verdict": "deny", "error": message}))?;
            on_error(&message);
        }
    }
    Ok(output.flush()?)
}

fn answer(
    guard: &impl Decides,
    platform: Platform,
    line: &[u8],
    output: &mut impl Write,
) -> Result<()> {
    let line = str::from_utf8(line)
        .ok()
        .filter(|it| !it.contains('\0'))
        .context("it is not UTF-8; save the input as UTF-8")?;
    match parse(line)? {
        Question {
            name: Some(Name(tool)),
            arguments: Value::String(json),
            env: None,
        } => {
            // Models and DSH's logs give arguments as JSON in a string.
            write_verdict(
                guard.answer(&tool, &parse(&json).context("`arguments`")?),
                output,
            )
        }
        Question {
            name: Some(Name(tool)),
            arguments,
            env: None,
        } => write_verdict(guard.answer(&tool, &arguments), output),
        Question {
            name: None,
            arguments: Value::Null,
            env: Some(Variables(host)),
        } => {
            let kept: Map<_, _> = rlm::filter(platform, host)
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect();
            Ok(writeln!(output, "{}", json!({"env": kept}))?)
        }
        _ => bail!("give either `name` with `arguments`, or `env`"),
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    ensure!(
        json.len() <= MAX_VALUES || count_values(json) <= MAX_VALUES,
        "it is over the limit of {MAX_VALUES} keys and values"
    );
    Ok(serde_json::from_str(json)?)
}

/// Clauses and reasons are our own plain words, so they need no escaping.
fn write_verdict(verdict: Decision, output: &mut impl Write) -> Result<()> {
    let word = match verdict.answer {
        Answer::Allow => "allow",
        Answer::Ask => "ask",
        Answer::Deny => "deny",
    };
    let parts = [
        r#"{"verdict":""#,
        word,
        r#"","clause":""#,
        verdict.clause,
        r#"","reason":""#,
        verdict.reason,
        "\"}\n",
    ];
    Ok(parts
        .iter()
        .try_for_each(|part| output.write_all(part.as_bytes()))?)
}
