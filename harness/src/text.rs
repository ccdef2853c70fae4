//! Keeping other people's text harmless and short.

/// One line that no terminal or viewer will act on: control and direction marks are spelled out.
pub fn line(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for letter in text.chars() {
        let is_mark = matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if letter.is_control() || is_mark {
            printable.extend(letter.escape_default());
        } else {
            printable.push(letter);
        }
    }
    printable
}

/// Like [`line()`], but line breaks stay. Later lines are indented, so none can pass for our own.
pub fn block(text: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join("\n  ")
}

pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

/// A word that a shell reads back as it is.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| line(word), Into::into)
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A variant of one of our enums, as files and reports spell it.
pub fn word(variant: &impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
