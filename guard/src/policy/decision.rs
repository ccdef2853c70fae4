//! What the guard answers.

use serde::Serialize;

/// The three answers, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    /// The call may run.
    Allow,
    /// The call may run if the user agrees.
    Ask,
    /// The call must not run.
    Deny,
}

/// The answer for one tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    /// Whether the call may run.
    pub answer: Answer,
    /// The clause that decided, such as `deny.read`, or `unstated` if none did.
    pub clause: &'static str,
    /// Why, in words that reveal nothing about the disk.
    pub reason: &'static str,
}

impl Decision {
    pub(super) const UNSTATED: Self = Self {
        answer: Answer::Allow,
        clause: "unstated",
        reason: "the policy says nothing about this call",
    };

    /// The stricter of two. Of two equal ones, it is the first that has a clause.
    pub(super) fn and(self, other: Self) -> Self {
        if other.answer > self.answer || self == Self::UNSTATED {
            other
        } else {
            self
        }
    }

    /// Adds a finding that can restrict this decision, but not lift it.
    pub(super) fn restricted_by(self, other: Option<Self>) -> Self {
        other
            .filter(|other| other.answer > self.answer)
            .unwrap_or(self)
    }
}

/// What an entry is about.
#[derive(Clone, Copy, Debug)]
pub(super) enum Subject {
    Tools,
    Read,
    Write,
    Commands,
    Hosts,
}

impl Subject {
    pub fn decision(self, answer: Answer) -> Decision {
        let ([allow, ask, deny], reason) = match self {
            Self::Tools => (
                ["allow.tools", "ask.tools", "deny.tools"],
                "the policy names this tool",
            ),
            Self::Read => (
                ["allow.read", "ask.read", "deny.read"],
                "the call can read a file that the policy names",
            ),
            Self::Write => (
                ["allow.write", "ask.write", "deny.write"],
                "the call can change a file that the policy names",
            ),
            Self::Commands => (
                ["allow.commands", "ask.commands", "deny.commands"],
                "the call can run a command that the policy names",
            ),
            Self::Hosts => (
                ["allow.hosts", "ask.hosts", "deny.hosts"],
                "the call can reach a host that the policy names",
            ),
        };
        let clause = match answer {
            Answer::Allow => allow,
            Answer::Ask => ask,
            Answer::Deny => deny,
        };
        Decision {
            answer,
            clause,
            reason,
        }
    }

    /// The denial of a call that cannot be checked against entries with this answer.
    pub fn unchecked(self, answer: Answer) -> Decision {
        let reason = match self {
            Self::Tools => "the call cannot be checked",
            Self::Read | Self::Write => "the call's files cannot be checked; name them plainly",
            Self::Commands => "the command cannot be checked; write it more plainly",
            Self::Hosts => "the call's address cannot be checked; write it in full",
        };
        Decision {
            answer: Answer::Deny,
            reason,
            ..self.decision(answer)
        }
    }
}
