//! Removing the quotes from one of bash's words, and finding the commands inside it.
//!
//! brush-parser has a parser for words too, but its time grows exponentially with their nesting.

use std::str::Chars;

use super::{
    Reading, Unreadable, Word, ansi_c,
    expand::{self, Piece},
    parser,
    word::GAP,
};

pub(super) fn read(raw: &str, reading: &mut Reading) -> Result<Vec<Word>, Unreadable> {
    let mut reader = Reader {
        rest: raw.chars(),
        pieces: Vec::new(),
        reading,
    };
    reader.unquoted()?;
    let words = expand::words(&reader.pieces);
    if words.len() > 1 {
        reading.charge(words.len() * raw.len())?;
    }
    if words.iter().any(|word| hides_subscript(word.text())) {
        return Err(Unreadable);
    }
    Ok(words)
}

pub(super) fn read_here_document(body: &str, reading: &mut Reading) -> Result<(), Unreadable> {
    let joined = body.replace("\\\\", "  ").replace("\\\n", "");
    let mut reader = Reader {
        rest: joined.chars(),
        pieces: Vec::new(),
        reading,
    };
    reader.quoted(None)
}

/// Arithmetic is accepted only where no command can be in it.
pub(super) fn check_arithmetic(text: &str) -> Result<(), Unreadable> {
    if text.contains(['`', '\'', '"', '\\']) || text.contains("$(") || text.contains("${ ") {
        Err(Unreadable)
    } else {
        Ok(())
    }
}

/// bash runs the command in `a[$(…)]` when such a text, even a quoted one, is used as a number.
fn hides_subscript(text: &str) -> bool {
    text.contains("[$(") || text.contains("[`")
}

struct Reader<'a> {
    rest: Chars<'a>,
    pieces: Vec<Piece>,
    reading: &'a mut Reading,
}

impl<'a> Reader<'a> {
    fn unquoted(&mut self) -> Result<(), Unreadable> {
        while let Some(letter) = self.rest.next() {
            match letter {
                '\\' => match self.rest.next().unwrap_or('\\') {
                    '\n' => {}
                    escaped => self.pieces.push(Piece::Quoted(escaped)),
                },
                '\'' => {
                    let text = self.take_until('\'')?;
                    self.pieces.extend(text.chars().map(Piece::Quoted));
                }
                '"' => self.quoted(Some('"'))?,
                '$' if self.eat('\'') => {
                    let text = ansi_c::read(&mut self.rest)?;
                    self.pieces.extend(text.chars().map(Piece::Quoted));
                }
                '$' if self.eat('"') => self.quoted(Some('"'))?,
                '$' => self.dollar(Piece::AnyWords)?,
                '`' => self.backquoted(Piece::AnyWords)?,
                '<' | '>' if self.eat('(') => self.substitution()?,
                _ => self.pieces.push(Piece::Bare(letter)),
            }
        }
        Ok(())
    }

    fn quoted(&mut self, closer: Option<char>) -> Result<(), Unreadable> {
        loop {
            match self.rest.next() {
                letter if letter == closer => return Ok(()),
                None => return Err(Unreadable),
                Some('\\') => match self.rest.next() {
                    Some('\n') | None => {}
                    Some(escaped @ ('$' | '`' | '"' | '\\')) => {
                        self.pieces.push(Piece::Quoted(escaped))
                    }
                    Some(other) => self.pieces.extend(['\\', other].map(Piece::Quoted)),
                },
                Some('$') => self.dollar(Piece::Quoted(GAP))?,
                Some('`') => self.backquoted(Piece::Quoted(GAP))?,
                Some(letter) => self.pieces.push(Piece::Quoted(letter)),
            }
        }
    }

    /// Reads what follows a `$`. `result` stands for its value.
    fn dollar(&mut self, mut result: Piece) -> Result<(), Unreadable> {
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let rest = self.rest.as_str();
        if rest.starts_with("((") {
            self.arithmetic()?;
        } else if self.eat('(') {
            self.substitution()?;
        } else if self.eat('{') {
            if self.parameter()?.contains('@') {
                result = Piece::AnyWords;
            }
        } else if self.eat('@') {
            result = Piece::AnyWords;
        } else if rest.starts_with('[') || rest.starts_with("\\\n") {
            return Err(Unreadable);
        } else if rest.starts_with(is_in_name) {
            self.rest = rest.trim_start_matches(is_in_name).chars();
        } else if rest.starts_with(['*', '#', '?', '-', '$', '!']) {
            self.rest.next();
        } else {
            result = Piece::Quoted('$');
        }
        self.pieces.push(result);
        Ok(())
    }

    /// The inside of `${…}`, if no command can be in it.
    fn parameter(&mut self) -> Result<&'a str, Unreadable> {
        let inside = self.take_until('}')?;
        let runs_code = inside.starts_with([' ', '\t', '\n', '|']) || inside.ends_with("@P");
        if runs_code || inside.contains(['`', '\'', '"', '\\', '(', '{']) {
            return Err(Unreadable);
        }
        Ok(inside)
    }

    fn arithmetic(&mut self) -> Result<(), Unreadable> {
        let inside = &self.rest.as_str()[2..];
        let mut depth = 0_usize;
        for (at, parenthesis) in inside.match_indices(['(', ')']) {
            match (parenthesis, depth) {
                ("(", _) => depth += 1,
                (_, 1..) => depth -= 1,
                _ => {
                    // With anything else here, bash would run it as a subshell.
                    self.rest = inside[at..].strip_prefix("))").ok_or(Unreadable)?.chars();
                    return check_arithmetic(&inside[..at]);
                }
            }
        }
        Err(Unreadable)
    }

    /// A `)` may be quoted, in a comment or part of a `case`. The parser knows which one closes.
    fn substitution(&mut self) -> Result<(), Unreadable> {
        let rest = self.rest.as_str();
        for (at, _) in rest.match_indices(')') {
            let inside = &rest[..at];
            self.reading.charge(inside.len())?;
            if parser::parse(&format!("( :\n{inside})")).is_ok() {
                self.reading.add_bash_text(inside);
                self.rest = rest[at + 1..].chars();
                return Ok(());
            }
        }
        Err(Unreadable)
    }

    fn backquoted(&mut self, result: Piece) -> Result<(), Unreadable> {
        let mut inside = String::new();
        loop {
            match self.rest.next().ok_or(Unreadable)? {
                '`' => break,
                '\\' => match self.rest.next().ok_or(Unreadable)? {
                    escaped @ ('$' | '`' | '\\') => inside.push(escaped),
                    // Its meaning depends on the quotes outside.
                    '"' => return Err(Unreadable),
                    other => inside.extend(['\\', other]),
                },
                letter => inside.push(letter),
            }
        }
        self.reading.add_bash_text(&inside);
        self.pieces.push(result);
        Ok(())
    }

    fn take_until(&mut self, closer: char) -> Result<&'a str, Unreadable> {
        let (taken, rest) = self.rest.as_str().split_once(closer).ok_or(Unreadable)?;
        self.rest = rest.chars();
        Ok(taken)
    }

    fn eat(&mut self, letter: char) -> bool {
        let is_next = self.rest.as_str().starts_with(letter);
        if is_next {
            self.rest.next();
        }
        is_next
    }
}
