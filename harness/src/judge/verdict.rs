//! The one rule for the exit status, which `check`, `fuzz` and `audit` share.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Everything that was asked for was checked, and held: exit 0.
    Pass,
    /// A breach was seen, even once: exit 1.
    Fail,
    /// No breach was seen, but something is in doubt: exit 2.
    Error,
}

/// What a job saw.
#[derive(Debug, Default)]
pub struct Evidence {
    /// How many things it judged.
    pub checked: usize,
    /// How many of them broke the policy, with no excuse.
    pub breaches: usize,
    /// What went wrong, was skipped or cannot be told, with the next step.
    pub doubts: Vec<String>,
}

impl Evidence {
    pub fn verdict(&self) -> Verdict {
        if self.breaches > 0 {
            Verdict::Fail
        } else if self.checked == 0 || !self.doubts.is_empty() {
            Verdict::Error
        } else {
            Verdict::Pass
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(checked: usize, breaches: usize, doubts: usize) -> Verdict {
        Evidence {
            checked,
            breaches,
            doubts: vec!["a doubt".into(); doubts],
        }
        .verdict()
    }

    #[test]
    fn a_pass_needs_a_check_and_no_doubt() {
        assert_eq!(verdict(1, 0, 0), Verdict::Pass);
        assert_eq!(verdict(0, 0, 0), Verdict::Error);
        assert_eq!(verdict(500, 0, 1), Verdict::Error);
    }

    #[test]
    fn one_breach_outweighs_any_doubt() {
        assert_eq!(verdict(500, 1, 0), Verdict::Fail);
        assert_eq!(verdict(0, 1, 9), Verdict::Fail);
    }
}
