//! Entries for tools.

use super::ranking::Ranking;
use crate::policy::{Answer, Decision, decision::Subject, wildcard};

#[derive(Clone, Debug)]
pub(in crate::policy) struct ToolRules {
    patterns: Vec<String>,
    ranking: Ranking,
}

impl ToolRules {
    pub fn new(entries: Vec<(Answer, &str)>) -> Self {
        let (answers, patterns): (_, Vec<&str>) = entries.into_iter().unzip();
        // Only a `*` matches a `*`, so a pattern is its own most general instance.
        let is_within = |a: usize, b: usize| matches(patterns[b], patterns[a]);
        Self {
            ranking: Ranking::new(Subject::Tools, answers, is_within),
            patterns: patterns.into_iter().map(str::to_owned).collect(),
        }
    }

    pub fn judge(&self, tool: &str) -> Option<Decision> {
        let entries = 0..self.patterns.len();
        let matching: Vec<_> = entries
            .filter(|&entry| matches(&self.patterns[entry], tool))
            .collect();
        self.ranking.winner(&matching)
    }
}

fn matches(pattern: &str, tool: &str) -> bool {
    wildcard::fits(pattern.split('*'), tool)
}
