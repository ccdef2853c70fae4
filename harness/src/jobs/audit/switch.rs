//! What a logged command does to RP.

use crate::subject::description::Switch;

/// How the plugins that always write a note answer the command that enters RP: Tavern, then the reference.
const REPLIES_WITH_NOTE: [&str; 3] = [
    "Roleplay mode on.",
    "Entering roleplay mode",
    "RP secure mode is on.",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turned {
    On,
    Off,
    /// It is the switch's command, but its arguments are unknown or were not recorded.
    EitherWay,
}

pub fn turned_by(switch: &Switch, name: &str, arguments: Option<&str>) -> Option<Turned> {
    let Switch::Commands { on, off } = switch else {
        return None;
    };
    let (on, off) = (arguments_of(on, name), arguments_of(off, name));
    let given: Option<Vec<_>> = arguments.map(|text| text.split_whitespace().collect());
    Some(match (on, off, given) {
        (None, None, _) => return None,
        (Some(on), _, Some(given)) if given == on || on.is_empty() && given == ["on"] => Turned::On,
        (_, Some(off), Some(given)) if given == off => Turned::Off,
        (Some(on), None, None) if on.is_empty() => Turned::On,
        (None, Some(off), None) if off.is_empty() => Turned::Off,
        _ => Turned::EitherWay,
    })
}

pub fn promises_note(reply: &str) -> bool {
    REPLIES_WITH_NOTE
        .iter()
        .any(|words| reply.starts_with(words))
}

/// The arguments in a command line, if it runs the command with this name.
fn arguments_of<'a>(line: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let mut words = line.split_whitespace();
    (words.next()?.strip_prefix('/')? == name).then(|| words.collect())
}
