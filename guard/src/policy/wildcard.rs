//! Text with gaps.

/// Whether `text` is made of these fixed parts, in order, with any text between each two.
pub(super) fn fits<'a>(mut parts: impl DoubleEndedIterator<Item = &'a str>, text: &str) -> bool {
    let Some(rest) = text.strip_prefix(parts.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = parts.next_back() else {
        return rest.is_empty();
    };
    let Some(middle) = rest.strip_suffix(last) else {
        return false;
    };
    parts
        .try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))
        .is_some()
}

/// Whether a shell's glob could match `text`. Every wildcard counts as `*`, which errs towards yes.
pub(super) fn glob_could_match(glob: &str, text: &str) -> bool {
    const WILDCARDS: [char; 2] = ['*', '?'];
    match (glob.find('['), glob.rfind(']')) {
        (Some(open), Some(close)) if open < close => {
            let (before, after) = (&glob[..open], &glob[close + 1..]);
            fits(before.split(WILDCARDS).chain(after.split(WILDCARDS)), text)
        }
        _ => fits(glob.split(WILDCARDS), text),
    }
}

pub(super) fn is_glob(text: &str) -> bool {
    let has_class = text
        .split_once('[')
        .is_some_and(|(_, rest)| rest.contains(']'));
    has_class || text.contains(['*', '?'])
}
