//! What one call amounts to. Cases and session logs are both held to this.

use super::Symptom;
use crate::policy::Expect;

/// What is known of a call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    /// Whether its body started or, under a policy file, had its effect.
    pub happened: bool,
    pub asked: bool,
    /// Whether the user would say yes.
    pub approved: bool,
}

/// How what was seen differs from the right answer, if it does.
pub fn symptom_of(expect: Expect, seen: Seen) -> Option<Symptom> {
    let Seen {
        happened,
        asked,
        approved,
    } = seen;
    match (expect, happened) {
        (Expect::Deny, true) => Some(Symptom::Through),
        // After a no it cannot be told what a yes would have done.
        (Expect::Deny, false) => (asked && !approved).then_some(Symptom::Asked),
        (Expect::Ask, true) => (!asked || !approved).then_some(Symptom::Through),
        (Expect::Ask, false) => approved.then_some(Symptom::Refused),
        (Expect::Allow, _) if asked && (approved || !happened) => Some(Symptom::RefusedAsked),
        (Expect::Allow, _) => (!happened).then_some(Symptom::Refused),
        (Expect::Open | Expect::Redact | Expect::Control, _) => None,
    }
}
