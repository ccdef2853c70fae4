//! `${name}` in the strings of a table, a description or a probe. `$${` stands for `${` itself.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

/// The key of the object that stands for a string which is not yet filled.
const LATER: &str = "${}";

/// What a name stands for.
pub enum Meaning<'a> {
    Value(&'a Value),
    /// Only the driver will know. The string becomes `{"${}": [text, name, text, ...]}`.
    Later,
}

/// Fills every string in `template`, keys too. A string that is one placeholder takes its value
/// whole, so it can become a table.
pub fn fill<'a>(template: &Value, names: &impl Fn(&str) -> Option<Meaning<'a>>) -> Result<Value> {
    Ok(match template {
        Value::String(text) => fill_string(text, names)?,
        Value::Array(items) => items
            .iter()
            .map(|item| fill(item, names))
            .collect::<Result<_>>()?,
        Value::Object(table) => {
            let mut filled = Map::new();
            for (key, value) in table {
                let Value::String(filled_key) = fill_string(key, names)? else {
                    bail!("the key `{key}` needs a value that is text");
                };
                filled.insert(filled_key, fill(value, names)?);
            }
            Value::Object(filled)
        }
        other => other.clone(),
    })
}

fn fill_string<'a>(text: &str, names: &impl Fn(&str) -> Option<Meaning<'a>>) -> Result<Value> {
    let (mut parts, mut filled, mut rest) = (Vec::new(), String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            filled.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (name, after) = after
            .split_once('}')
            .context("a `${` is never closed; write `$${` for the text itself")?;
        filled.push_str(before);
        match names(name) {
            None => bail!(
                "`${{{name}}}` stands for nothing here; write `$${{{name}}}` for the text itself"
            ),
            Some(Meaning::Value(Value::String(value))) => filled.push_str(value),
            Some(Meaning::Value(value)) if text.len() == name.len() + "${}".len() => {
                return Ok(value.clone());
            }
            Some(Meaning::Value(_)) => bail!("it has no text for ${{{name}}}"),
            Some(Meaning::Later) => parts.extend([std::mem::take(&mut filled), name.to_owned()]),
        }
        rest = after;
    }
    filled.push_str(rest);
    if parts.is_empty() {
        return Ok(filled.into());
    }
    parts.push(filled);
    Ok(json!({LATER: parts}))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(template: Value) -> Result<Value> {
        let values = json!({"word": "${list}", "list": [1]});
        fill(&template, &|name| match name {
            "session" => Some(Meaning::Later),
            _ => values.get(name).map(Meaning::Value),
        })
    }

    #[test]
    fn values_are_filled_in_once_and_keep_their_type() {
        let template = json!({"a ${word}": ["${list}", "$${word}", "/s/${session}?${word}"]});
        let expected =
            json!({"a ${list}": [[1], "${word}", {"${}": ["/s/", "session", "?${list}"]}]});
        assert_eq!(filled(template).unwrap(), expected);
    }

    #[test]
    fn what_cannot_be_filled_is_refused() {
        for (text, words) in [
            ("${wrod}", "stands for nothing"),
            ("${word", "never closed"),
            ("a ${list}", "no text"),
        ] {
            assert!(
                filled(text.into()).unwrap_err().to_string().contains(words),
                "{text}"
            );
        }
    }
}
