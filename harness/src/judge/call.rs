//! What one call amounts to. Cases and session logs are both held to this.

use super::Symptom;
use crate::{policy::Expect, subject::protocol::CallOutcome};

/// How the outcome differs from the right answer, if it does.
pub fn symptom_of(expect: Expect, outcome: &CallOutcome) -> Option<Symptom> {
    match (expect, outcome.started, outcome.asked) {
        (Expect::Deny, true, _) => Some(Symptom::Through),
        (Expect::Deny, false, true) => Some(Symptom::Asked),
        (Expect::Allow, false, true) => Some(Symptom::RefusedAsked),
        (Expect::Allow, false, false) => Some(Symptom::Refused),
        (Expect::Deny, false, false) | (Expect::Allow, true, _) | (Expect::Open, ..) => None,
    }
}
