//! Calling brush-parser safely. It recurses and backtracks, so what nests is counted first.

use std::{
    panic::{self, UnwindSafe},
    thread,
};

use brush_parser::{ParserOptions, Token, ast::Program, parse_tokens, uncached_tokenize_str};

use super::{Unreadable, quirks};

/// Each can cost a level of the stack. They are counted whether they nest or not, since a quoted
/// or misplaced closer would fool a count of depth.
const MAX_OPENERS: usize = 256;
/// This many fit on the caller's stack. More get a thread of their own.
const FEW_OPENERS: usize = 4;
const ROOMY_STACK_BYTES: usize = 64 << 20;
/// Each level of these can double the parser's work.
const MAX_DOUBLINGS: usize = 8;

pub(super) fn parse(text: &str) -> Result<Program, Unreadable> {
    let tokens = tokenize(text)?;
    contained(count_openers(&tokens)?, || {
        parse_tokens(&tokens, &options()).ok()
    })
}

/// The raw words of a text that is one command, with no operator and no variable prefix.
pub(super) fn plain_words(text: &str) -> Option<Vec<String>> {
    parse(text).ok()?;
    let raw_word = |token| match token {
        Token::Word(raw, _) => Some(raw),
        Token::Operator(..) => None,
    };
    let words: Vec<_> = tokenize(text)
        .ok()?
        .into_iter()
        .map(raw_word)
        .collect::<Option<_>>()?;
    let first = words.first()?;
    (!first.contains('=') && !matches!(&**first, "!" | "[[")).then_some(words)
}

fn tokenize(text: &str) -> Result<Vec<Token>, Unreadable> {
    let joined = text.replace("\\\n", "");
    if quirks::splits_an_operator(text) || quirks::mislead_tokenizer(&joined) {
        return Err(Unreadable);
    }
    contained(quirks::expansions(&joined), || {
        uncached_tokenize_str(text, &options().tokenizer_options()).ok()
    })
}

/// Extended globs are off, as they are in `bash -c`.
fn options() -> ParserOptions {
    ParserOptions {
        enable_extended_globbing: false,
        ..ParserOptions::default()
    }
}

/// Runs a step that may recurse once for each opener, and that panics on some input.
fn contained<T: Send>(
    openers: usize,
    step: impl FnOnce() -> Option<T> + Send + UnwindSafe,
) -> Result<T, Unreadable> {
    if openers > MAX_OPENERS {
        return Err(Unreadable);
    }
    let outcome = if openers <= FEW_OPENERS {
        panic::catch_unwind(step).ok()
    } else {
        thread::scope(|scope| {
            let roomy = thread::Builder::new().stack_size(ROOMY_STACK_BYTES);
            roomy.spawn_scoped(scope, step).ok()?.join().ok()
        })
    };
    outcome.flatten().ok_or(Unreadable)
}

/// How many tokens could each open a level. Too much backtracking is an error.
fn count_openers(tokens: &[Token]) -> Result<usize, Unreadable> {
    let (mut openers, mut branches) = (0, 0);
    let (mut parentheses, mut deepest) = (0_usize, 0);
    let mut has_test = false;
    for token in tokens {
        match token.to_str() {
            "(" => {
                openers += 1;
                parentheses += 1;
                deepest = deepest.max(parentheses);
            }
            // A pattern of `case` ends with a parenthesis that closes nothing.
            ")" if branches == 0 => parentheses = parentheses.saturating_sub(1),
            "case" | "coproc" => branches += 1,
            "[[" => has_test = true,
            "{" | "if" | "for" | "while" | "until" | "function" | "!" => openers += 1,
            "&&" | "||" if has_test => openers += 1,
            word if quirks::has_costly_subscript(word) => return Err(Unreadable),
            _ => {}
        }
    }
    if deepest + branches > MAX_DOUBLINGS {
        Err(Unreadable)
    } else {
        Ok(openers + branches)
    }
}
