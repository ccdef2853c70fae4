//! What went wrong on one host: a block for each mistake, and one for each way of breaking down.

use std::collections::{BTreeMap, HashMap};

use super::{Detail, again};
use crate::{
    judge::{Case, CaseStatus, HostOutcome, Mistake, Outcome},
    support::text,
};

const MOST_NAMES: usize = 4;

pub(super) struct Digest<'a> {
    outcome: &'a Outcome,
    pub host: &'a HostOutcome,
    mistakes: Vec<&'a Mistake>,
    /// The cases that broke down, by the first line of the reason.
    breakdowns: BTreeMap<&'a str, Vec<&'a Case>>,
    /// What was logged in the cases of several blocks, and so explains none of them.
    pub common_log: Vec<String>,
}

impl<'a> Digest<'a> {
    /// One for each host.
    pub fn all(outcome: &'a Outcome) -> Vec<Self> {
        (0..outcome.hosts.len())
            .map(|index| Self::new(outcome, index))
            .collect()
    }

    fn new(outcome: &'a Outcome, index: usize) -> Self {
        let host = &outcome.hosts[index];
        let mut breakdowns: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for case in host
            .cases
            .iter()
            .filter(|it| it.status == CaseStatus::Error)
        {
            let first_line = case.reason.as_deref().and_then(|it| it.lines().next());
            let alike = breakdowns.entry(first_line.unwrap_or_default());
            alike.or_default().push(case);
        }
        let mistakes = outcome.mistakes.iter().filter(|it| it.host == index);
        let mut digest = Self {
            outcome,
            host,
            mistakes: mistakes.collect(),
            breakdowns,
            common_log: Vec::new(),
        };
        digest.common_log = digest.find_common_log();
        digest
    }

    pub fn blocks(&self) -> Vec<Detail> {
        let mistakes = self.mistakes.iter().map(|it| self.mistake(it));
        let breakdowns = self.breakdowns.values().map(|it| self.breakdown(it));
        let mut blocks: Vec<_> = mistakes.chain(breakdowns).collect();
        blocks.sort_by_key(|block| (block.label == "LIMIT", block.label == "WARN"));
        blocks
    }

    /// Everything that went wrong in one case.
    pub fn details(&self, case: &Case) -> Vec<Detail> {
        let (again, logged) = (again::command(self.outcome, &[case]), self.own_log(case));
        let findings = case.findings.iter();
        let findings = findings.map(|it| Detail::with_log(case, it, &logged, &again));
        let error = (case.status == CaseStatus::Error).then(|| self.breakdown(&[case]));
        findings.chain(error).collect()
    }

    fn mistake(&self, mistake: &Mistake) -> Detail {
        let (case, finding) = mistake.places[0].look_up(self.host);
        let again = again::command(self.outcome, &self.cases_of(mistake));
        let mut block = Detail::with_log(case, finding, &self.own_log(case), &again);
        name_others(&mut block, &mistake.cases);
        if mistake.clauses.len() > 1 {
            let clauses: Vec<_> = mistake.clauses.iter().map(|it| &*it.get().id).collect();
            block.add("breaks", &clauses.join(", "));
        }
        block
    }

    fn breakdown(&self, cases: &[&Case]) -> Detail {
        let again = again::command(self.outcome, cases);
        let mut block = Detail::of_error(cases[0], &self.own_log(cases[0]), &again);
        let names: Vec<_> = cases.iter().map(|case| case.name.clone()).collect();
        name_others(&mut block, &names);
        block
    }

    fn cases_of(&self, mistake: &Mistake) -> Vec<&'a Case> {
        let places = mistake.places.iter();
        places.map(|place| place.look_up(self.host).0).collect()
    }

    fn own_log(&self, case: &Case) -> Vec<String> {
        let own = case.warnings.iter();
        own.filter(|line| !self.common_log.contains(line))
            .cloned()
            .collect()
    }

    fn find_common_log(&self) -> Vec<String> {
        let mistakes = self.mistakes.iter().map(|it| self.cases_of(it));
        let blocks = mistakes.chain(self.breakdowns.values().cloned());
        let mut first_block = HashMap::new();
        let mut common = Vec::new();
        for (block, cases) in blocks.enumerate() {
            for line in cases.iter().flat_map(|case| &case.warnings) {
                if *first_block.entry(line).or_insert(block) != block && !common.contains(line) {
                    common.push(line.clone());
                }
            }
        }
        common
    }
}

/// The first of `names` is the block's example.
fn name_others(block: &mut Detail, names: &[String]) {
    if names.len() > 1 {
        block.add("also", &text::some_of(&names[1..], MOST_NAMES));
    }
}
