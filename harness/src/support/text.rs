//! Keeping other people's text harmless and short.

/// Control characters, and marks that turn text around or that XML forbids.
fn acts_on_viewers(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(letter, '\u{fffe}' | '\u{ffff}')
}

fn escape(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut printable = String::with_capacity(text.len());
    for letter in text.chars() {
        if acts_on_viewers(letter) {
            printable.push_str(&spell(letter))
        } else {
            printable.push(letter)
        }
    }
    printable
}

/// One line that no terminal or viewer will act on.
pub fn line(text: &str) -> String {
    escape(text, |letter| letter.escape_default().to_string())
}

/// The same JSON, safe to show: serde escapes only the characters that JSON requires.
pub fn json(json: &str) -> String {
    escape(json, |letter| {
        if letter == '\n' {
            letter.into()
        } else {
            format!("\\u{:04x}", u32::from(letter))
        }
    })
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

/// A word that this system's shell reads back as it is.
pub fn shell_word(word: &str) -> String {
    if cfg!(windows) {
        powershell_word(word)
    } else {
        shlex::try_quote(word).map_or_else(|_| line(word), Into::into)
    }
}

fn powershell_word(word: &str) -> String {
    // PowerShell cuts a word that starts with a dash at its first dot or colon.
    let marks = if word.starts_with('-') {
        "-"
    } else {
        r"-_./\:"
    };
    let is_plain = |letter: char| letter.is_alphanumeric() || marks.contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    // It takes curved quotes for straight ones.
    let quotes = ["'", "‘", "’", "‚", "‛"];
    let doubled = quotes.iter().fold(word.to_owned(), |word, quote| {
        word.replace(quote, &quote.repeat(2))
    });
    format!("'{doubled}'")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[String], most: usize) -> String {
    match names {
        _ if names.len() > most => {
            format!(
                "{} and {} more",
                names[..most].join(", "),
                names.len() - most
            )
        }
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}

/// A variant of one of our enums, as files and reports spell it.
pub fn word(variant: &impl serde::Serialize) -> String {
    serde_json::json!(variant)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn fits(pattern: &str, text: &str) -> bool {
    // Nearly every pair differs at one end, which is far cheaper to see.
    let agrees = |wanted: Option<&u8>, given| wanted == Some(&b'*') || wanted == given;
    let (wanted, given) = (pattern.as_bytes(), text.as_bytes());
    agrees(wanted.first(), given.first())
        && agrees(wanted.last(), given.last())
        && fits_throughout(pattern, text)
}

fn fits_throughout(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text
        .strip_prefix(start)
        .and_then(|text| text.strip_suffix(end));
    let after = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    between.is_some_and(|between| {
        let mut parts = middle.split('*');
        parts
            .try_fold(between, |text, part| {
                after(text, part).map(|at| &text[at..])
            })
            .is_some()
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::powershell_word;

    #[test]
    #[ignore = "needs PowerShell"]
    fn powershell_reads_each_word_back() {
        let words = [
            "--only",
            "0.2.1-rc.2",
            r"C:\plugins\我的",
            r"C:\my plugins\it's",
            "‘curved’; exit",
            "@scope/name",
            "$HOME`n",
            "a,b",
            "rp.*",
            "table/[[]row[]]",
            "github:owner/repo#ref",
            "-a.b",
            "1kb",
            "~",
            "\"quoted\"",
            "",
        ];
        let script = format!("printf '%s\\n' {}", words.map(powershell_word).join(" "));
        let output = Command::new("pwsh")
            .args(["-NoProfile", "-Command", &script])
            .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
            .output()
            .expect("pwsh is on PATH");
        let printed = String::from_utf8_lossy(&output.stdout);
        assert_eq!(printed.lines().collect::<Vec<_>>(), words);
    }
}
