//! What bash makes of a word's unquoted characters: braces and globs.

use super::{Word, word::GAP};
use crate::policy::wildcard;

/// Braces that give more words than this count as unknown.
const MAX_WORDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Bare(char),
    Quoted(char),
    /// An unquoted expansion, which the shell splits into words.
    AnyWords,
}

pub(super) fn words(pieces: &[Piece]) -> Vec<Word> {
    let Some(choices) = expand_braces(pieces) else {
        return vec![Word::anything()];
    };
    // An empty choice, as in `{,a}`, gives no word.
    let had_braces = choices.len() > 1;
    choices
        .iter()
        .filter(|it| !(had_braces && it.is_empty()))
        .map(|it| word(it))
        .collect()
}

/// Nothing, if the braces nest, hold a range or give too many words.
fn expand_braces(mut rest: &[Piece]) -> Option<Vec<Vec<Piece>>> {
    let find = |pieces: &[Piece], letter| pieces.iter().position(|it| *it == Piece::Bare(letter));
    let mut words = vec![Vec::new()];
    while let Some(open) = find(rest, '{')
        && let Some(length) = find(&rest[open..], '}')
    {
        let close = open + length;
        let inside = &rest[open + 1..close];
        let is_range = inside.windows(2).any(|pair| pair == [Piece::Bare('.'); 2]);
        let choices: Vec<_> = match find(inside, ',') {
            _ if is_range || find(inside, '{').is_some() => return None,
            Some(_) => inside.split(|it| *it == Piece::Bare(',')).collect(),
            // bash may close such a pair at a later brace.
            None if find(&rest[close + 1..], '}').is_some() => return None,
            None => vec![&rest[open..=close]],
        };
        if words.len() * choices.len() > MAX_WORDS {
            return None;
        }
        let before = &rest[..open];
        words = words
            .iter()
            .flat_map(|start| {
                choices
                    .iter()
                    .map(move |choice| [start, before, choice].concat())
            })
            .collect();
        rest = &rest[close + 1..];
    }
    words.iter_mut().for_each(|word| word.extend(rest));
    Some(words)
}

fn word(pieces: &[Piece]) -> Word {
    let (mut text, mut bare) = (String::new(), String::new());
    for piece in pieces {
        match *piece {
            // A parenthesis inside a word belongs to an array.
            Piece::AnyWords | Piece::Bare('(') => return Word::anything(),
            Piece::Quoted(letter) => text.push(letter),
            Piece::Bare(letter) => {
                text.push(letter);
                bare.push(letter);
            }
        }
    }
    // `~name`, `~+` and `~-` are folders that only the shell knows.
    let first_name = text.split('/').next().unwrap_or_default();
    if pieces.first() == Some(&Piece::Bare('~')) && first_name != "~" {
        text = format!("{GAP}{}", &text[first_name.len()..]);
    }
    if wildcard::is_glob(&bare) {
        Word::glob(text)
    } else {
        Word::new(text)
    }
}
