//! Text that brush-parser reads differently from bash, or cannot finish reading. It is refused.

use brush_parser::{ast::IoHereDocument, unquote_str};

/// Each one has the rest of the text searched.
const MAX_HERE_DOCUMENTS: usize = 64;

/// A backslash inside `$(`, `<<` or `<<<` would hide it from the other checks.
pub(super) fn splits_an_operator(text: &str) -> bool {
    ["$\\\n", "<\\\n", r"\<<<"]
        .iter()
        .any(|split| text.contains(split))
}

/// `text` has its continued lines joined.
pub(super) fn mislead_tokenizer(text: &str) -> bool {
    let may_have_arithmetic = text.contains("((");
    has_false_ansi_c_quote(text)
        || has_hash_inside_word(text)
        || (may_have_arithmetic && text.lines().any(has_false_comment))
        || has_odd_here_document(text)
}

/// After `\$` or `$$` a quote is a plain one, so `\'` ends it.
fn has_false_ansi_c_quote(text: &str) -> bool {
    (text.contains(r"\$'") || text.contains("$$'")) && text.contains(r"\'")
}

/// A word goes on after `<(…)` or an array, and through the operators of a regular expression.
fn has_hash_inside_word(text: &str) -> bool {
    let has_any = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    let follows_group = text.contains(")#") && has_any(&["<(", ">(", "=("]);
    let is_in_regex = |line: &str| {
        line.split_once("=~")
            .is_some_and(|(_, regex)| regex.contains('#') && regex.contains(['(', '|']))
    };
    follows_group || (text.contains("[[") && text.lines().any(is_in_regex))
}

/// Inside `((…))` a `#` starts no comment.
fn has_false_comment(line: &str) -> bool {
    let starts_word =
        |at: usize| at == 0 || line[..at].ends_with([' ', '\t', '(', ')', ';', '&', '|', '<', '>']);
    let before_closer = &line[..line.rfind("))").unwrap_or(0)];
    before_closer
        .match_indices('#')
        .any(|(at, _)| starts_word(at))
}

/// An empty end marker makes the tokenizer loop for ever, and an expansion that follows the marker
/// on its line loses its contents.
fn has_odd_here_document(text: &str) -> bool {
    let text = text.replace("<<<", " ");
    if text.matches("<<").count() > MAX_HERE_DOCUMENTS {
        return true;
    }
    text.match_indices("<<").any(|(at, operator)| {
        let rest = &text[at + operator.len()..];
        let line = rest
            .strip_prefix('-')
            .unwrap_or(rest)
            .lines()
            .next()
            .unwrap_or_default();
        // Inside `$(…)`, a second space would be taken for the marker.
        let marker = line
            .strip_prefix(' ')
            .unwrap_or(line)
            .trim_start_matches(['\'', '"', '\\']);
        let is_named =
            marker.starts_with(|first: char| first.is_alphanumeric() || "_!=.".contains(first));
        let whole_line = if leaves_quote_open(line) { rest } else { line };
        !is_named || expansions(whole_line) > 0
    })
}

fn leaves_quote_open(line: &str) -> bool {
    let mut open = None;
    for letter in line.chars() {
        match (open, letter) {
            (None, '\'' | '"' | '`') => open = Some(letter),
            (Some(quote), _) if quote == letter => open = None,
            _ => {}
        }
    }
    // An escape could hide a quote.
    open.is_some() || line.contains('\\')
}

pub(super) fn expansions(text: &str) -> usize {
    ["$(", "${", "$["]
        .iter()
        .map(|opener| text.matches(opener).count())
        .sum()
}

/// bash joins continued lines before it looks for the marker, and in `$(…)` accepts `MARKER)`.
pub(super) fn ends_elsewhere(here: &IoHereDocument) -> bool {
    let marker = unquote_str(&here.here_end.value);
    let mut body = here.doc.value.clone();
    if here.requires_expansion {
        if body.ends_with("\\\n") {
            return true;
        }
        body = body.replace("\\\\", "  ").replace("\\\n", "");
    }
    let mut after_markers = body
        .lines()
        .filter_map(|line| line.trim_start_matches('\t').strip_prefix(&marker));
    after_markers.any(|rest| rest.is_empty() || rest.contains(')'))
}

/// Whether bash would not take a command's first word for its program. It reads `a[` up to its
/// `]`, past any space, `#` or `<<`, and `{a}>b` is a redirection.
pub(super) fn is_no_program(raw_word: &str) -> bool {
    let is_open = raw_word.matches('[').count() > raw_word.matches(']').count();
    let names_descriptor =
        raw_word.starts_with('{') && raw_word.ends_with('}') && !raw_word.contains(',');
    names_descriptor || (is_open && has_subscript(raw_word))
}

/// The parser tries `a[…` as an assignment, in a time that grows exponentially with its nesting.
pub(super) fn has_costly_subscript(raw_word: &str) -> bool {
    has_subscript(raw_word) && raw_word.matches(['[', '(', '{']).count() > 3
}

fn has_subscript(raw_word: &str) -> bool {
    let after_name =
        raw_word.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_');
    after_name.len() < raw_word.len() && after_name.starts_with('[')
}
