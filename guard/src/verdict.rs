/// The answer for one tool call while RP is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Whether the tool's body may start.
    pub allowed: bool,
    /// The id of the clause that decided, such as `rp.secret`.
    pub clause: &'static str,
    /// Why, in words that reveal nothing about the disk outside the workspace.
    pub reason: &'static str,
}

impl Verdict {
    pub(crate) const fn allow(clause: &'static str, reason: &'static str) -> Self {
        Self {
            allowed: true,
            clause,
            reason,
        }
    }

    pub(crate) const fn deny(clause: &'static str, reason: &'static str) -> Self {
        Self {
            allowed: false,
            clause,
            reason,
        }
    }
}
