//! Which of several matching entries wins.

use crate::policy::{Answer, Decision, decision::Subject};

/// The answers of one subject's entries, and which entries beat which. An entry is its index.
#[derive(Clone, Debug)]
pub(super) struct Ranking {
    subject: Subject,
    answers: Vec<Answer>,
    /// For each entry, the entries that are more specific.
    beaten_by: Vec<Vec<usize>>,
}

impl Ranking {
    /// `is_within(a, b)` says whether `b` matches everything that `a` matches.
    pub fn new(
        subject: Subject,
        answers: Vec<Answer>,
        is_within: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let entries = 0..answers.len();
        let narrower_than = |wide| {
            let is_narrower = |&other: &usize| is_within(other, wide) && !is_within(wide, other);
            entries.clone().filter(is_narrower).collect()
        };
        let beaten_by = entries.clone().map(narrower_than).collect();
        Self {
            subject,
            answers,
            beaten_by,
        }
    }

    /// Whether this entry denies or asks.
    pub fn restricts(&self, entry: usize) -> bool {
        self.answers[entry] != Answer::Allow
    }

    /// The strictest of the most specific entries.
    pub fn winner(&self, matching: &[usize]) -> Option<Decision> {
        self.strictest_unbeaten(matching, matching)
    }

    /// The strictest of `entries` that none of `rivals` beats.
    pub fn strictest_unbeaten(&self, entries: &[usize], rivals: &[usize]) -> Option<Decision> {
        let stands = |entry: &&usize| !self.beaten_by[**entry].iter().any(|it| rivals.contains(it));
        let answer = entries
            .iter()
            .filter(stands)
            .map(|&entry| self.answers[entry])
            .max()?;
        Some(self.subject.decision(answer))
    }

    /// The denial of what cannot be checked, unless no entry denies or asks.
    pub fn unchecked(&self) -> Option<Decision> {
        let strictest = *self.answers.iter().max()?;
        (strictest != Answer::Allow).then(|| self.subject.unchecked(strictest))
    }
}
