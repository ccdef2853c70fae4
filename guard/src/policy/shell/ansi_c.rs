//! bash's `$'…'`.

use std::str::Chars;

use super::Unreadable;

/// Reads up to the closing quote, and past it.
pub(super) fn read(rest: &mut Chars<'_>) -> Result<String, Unreadable> {
    let mut bytes = Vec::new();
    loop {
        match rest.next().ok_or(Unreadable)? {
            '\'' => break,
            '\\' => bytes.extend(escape(rest)?),
            letter => bytes.extend(utf8(letter)),
        }
    }
    // bash drops all that follows a NUL.
    bytes.truncate(
        bytes
            .iter()
            .position(|&byte| byte == 0)
            .unwrap_or(bytes.len()),
    );
    String::from_utf8(bytes).map_err(|_| Unreadable)
}

fn escape(rest: &mut Chars<'_>) -> Result<Vec<u8>, Unreadable> {
    if rest.as_str().starts_with(|digit: char| digit.is_digit(8)) {
        return Ok(vec![number(rest, 8, 3)? as u8]);
    }
    let letter = match rest.next().ok_or(Unreadable)? {
        'x' => return Ok(vec![number(rest, 16, 2)? as u8]),
        'u' => char::from_u32(number(rest, 16, 4)?).ok_or(Unreadable)?,
        'U' => char::from_u32(number(rest, 16, 8)?).ok_or(Unreadable)?,
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        'c' => return Err(Unreadable),
        itself @ ('\\' | '\'' | '"' | '?') => itself,
        other => return Ok(format!("\\{other}").into_bytes()),
    };
    Ok(utf8(letter))
}

fn number(rest: &mut Chars<'_>, radix: u32, most_digits: usize) -> Result<u32, Unreadable> {
    let text = rest.as_str();
    let length = text
        .chars()
        .take(most_digits)
        .take_while(|it| it.is_digit(radix))
        .count();
    *rest = text[length..].chars();
    u32::from_str_radix(&text[..length], radix).map_err(|_| Unreadable)
}

fn utf8(letter: char) -> Vec<u8> {
    letter.to_string().into_bytes()
}
