//! The plain part of PowerShell: commands, quotes, chains and redirections. The rest is refused.

use std::{iter::Peekable, mem, str::Chars};

use super::{Command, Dialect, Reading, Unreadable, Word, word::GAP};
use crate::policy::wildcard;

const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
const DOUBLE_QUOTES: [char; 4] = ['"', '“', '”', '„'];
const DASHES: [char; 3] = ['–', '—', '―'];

type Letters<'a> = Peekable<Chars<'a>>;

pub(super) fn read(text: &str, reading: &mut Reading) -> Result<(), Unreadable> {
    reading.charge(text.len())?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut letters = text.chars().peekable();
    let mut words = Vec::new();
    while let Some(&letter) = letters.peek() {
        match letter {
            // As a call operator, `&` ends a command that has no words yet.
            ';' | '|' | '&' | '\n' => {
                letters.next();
                finish(mem::take(&mut words), reading)?;
            }
            '#' => while letters.next_if(|&it| it != '\n').is_some() {},
            ',' => {
                letters.next();
                // A list goes on in the next line.
                while letters.next_if(|it| it.is_whitespace()).is_some() {}
            }
            _ if skip_blank(&mut letters) => {}
            _ if starts_redirection(&letters) => {
                reading.script.outputs.extend(redirection(&mut letters)?)
            }
            _ => words.push(word(&mut letters)?),
        }
    }
    finish(words, reading)
}

fn finish(mut words: Vec<Word>, reading: &mut Reading) -> Result<(), Unreadable> {
    if words.first().and_then(Word::literal) == Some(".") {
        words.remove(0);
    }
    match words.first() {
        None => Ok(()),
        Some(first) if !first.is_literal() => Err(Unreadable),
        Some(_) => reading.add_command(Command::new(Dialect::PowerShell, words)),
    }
}

/// Skips one white-space character, or a backtick with the white space that it escapes.
fn skip_blank(letters: &mut Letters<'_>) -> bool {
    let mut ahead = letters.clone();
    ahead.next_if_eq(&'`');
    let is_blank = ahead.next().is_some_and(char::is_whitespace);
    if is_blank {
        *letters = ahead;
    }
    is_blank
}

fn starts_redirection(letters: &Letters<'_>) -> bool {
    let mut ahead = letters.clone();
    ahead.next_if(|it| matches!(it, '1'..='6' | '*'));
    ahead.next() == Some('>')
}

/// The file that is written, unless the output joins another stream or is dropped.
fn redirection(letters: &mut Letters<'_>) -> Result<Option<Word>, Unreadable> {
    letters.find(|&it| it == '>');
    letters.next_if_eq(&'>');
    if letters.next_if_eq(&'&').is_some() {
        return letters
            .next_if(char::is_ascii_digit)
            .map(|_| None)
            .ok_or(Unreadable);
    }
    while skip_blank(letters) {}
    let next_word: String = letters
        .clone()
        .take_while(|&it| !ends_word(it))
        .take(6)
        .collect();
    let file = word(letters)?;
    Ok((!next_word.eq_ignore_ascii_case("$null"))
        .then(|| file.with_text(&file.text().replace('\\', "/"))))
}

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, ';' | '|' | '&' | ',')
}

fn word(letters: &mut Letters<'_>) -> Result<Word, Unreadable> {
    let mut text = String::new();
    let mut has_variable = false;
    let mut is_first = true;
    while let Some(letter) = letters.next_if(|&it| !ends_word(it)) {
        match letter {
            '(' | ')' | '{' | '}' | '<' | '>' => return Err(Unreadable),
            '@' if is_first => return Err(Unreadable),
            '`' if letters.peek() == Some(&'\n') => return Err(Unreadable),
            '`' => text.push(escaped(letters)?),
            '$' => has_variable = true,
            _ if is_first && DASHES.contains(&letter) => text.push('-'),
            _ if SINGLE_QUOTES.contains(&letter) || DOUBLE_QUOTES.contains(&letter) => {
                quoted(letter, letters, &mut text)?;
                // A word that starts with a quote ends with it.
                if is_first {
                    break;
                }
            }
            _ => text.push(letter),
        }
        is_first = false;
    }
    match &*text {
        "--%" => Err(Unreadable),
        _ if has_variable => Ok(Word::anything()),
        // Cmdlets expand wildcards in quoted paths too.
        _ if wildcard::is_glob(&text) => Ok(Word::glob(text)),
        _ => Ok(Word::new(text)),
    }
}

fn quoted(opener: char, letters: &mut Letters<'_>, text: &mut String) -> Result<(), Unreadable> {
    let expands = DOUBLE_QUOTES.contains(&opener);
    let closers: &[char] = if expands {
        &DOUBLE_QUOTES
    } else {
        &SINGLE_QUOTES
    };
    let is_in_name = |it: &char| it.is_alphanumeric() || matches!(it, '_' | ':' | '?' | '^');
    loop {
        match letters.next().ok_or(Unreadable)? {
            letter if closers.contains(&letter) => match letters.next_if(|it| closers.contains(it))
            {
                Some(doubled) => text.push(doubled),
                None => return Ok(()),
            },
            '`' if expands => text.push(escaped(letters)?),
            '$' if expands && matches!(letters.peek(), Some('(' | '{')) => return Err(Unreadable),
            '$' if expands => {
                while letters.next_if(is_in_name).is_some() {}
                text.push(GAP);
            }
            letter => text.push(letter),
        }
    }
}

/// What a backtick and the next letter stand for.
fn escaped(letters: &mut Letters<'_>) -> Result<char, Unreadable> {
    Ok(match letters.next().ok_or(Unreadable)? {
        'u' if letters.peek() == Some(&'{') => return Err(Unreadable),
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        // These are control characters to some versions and letters to others.
        '0' | 'a' | 'b' | 'e' | 'f' | 'v' => GAP,
        letter => letter,
    })
}
