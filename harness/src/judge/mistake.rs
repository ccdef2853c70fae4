//! Findings that one change to the plugin would end, taken together.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Case, Cause, Finding, HostOutcome, Kind, consequence};
use crate::policy::{ClauseId, Level};

/// The likely cause of some findings on one host.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Mistake {
    /// Its place in `hosts`.
    pub host: usize,
    /// That of its worst finding.
    pub level: Level,
    /// The clauses that it breaks.
    pub clauses: Vec<ClauseId>,
    /// The cases that show it, the clearest first.
    pub cases: Vec<String>,
    pub fix: String,
    /// In the order of `cases`.
    #[serde(skip)]
    pub places: Vec<Place>,
}

/// Where a finding is in its host's outcome.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub case: usize,
    pub finding: usize,
    /// Whether a simpler finding explains it. Then it says nothing about its own clause.
    pub is_echo: bool,
}

impl Place {
    pub fn look_up(self, host: &HostOutcome) -> (&Case, &Finding) {
        let case = &host.cases[self.case];
        (case, &case.findings[self.finding])
    }
}

/// The mistakes behind a host's new findings, worst first. Each finding gets its mistake's advice.
pub(super) fn find(index: usize, host: &mut HostOutcome) -> Vec<Mistake> {
    let mut mistakes: Vec<_> = group(host)
        .into_iter()
        .map(|(fix, places)| describe(index, host, fix, places))
        .collect();
    mistakes.sort_by_cached_key(|mistake| {
        let (_, example) = mistake.places[0].look_up(host);
        Reverse((mistake.level, consequence::weight(example)))
    });
    for mistake in &mistakes {
        for place in &mistake.places {
            let finding = &mut host.cases[place.case].findings[place.finding];
            // That of an entry names the entry.
            if finding.entry.is_none() {
                finding.fix.clone_from(&mistake.fix);
            }
        }
    }
    mistakes
}

/// Findings share a mistake if the simplest findings that explain them need the same fix.
fn group(host: &HostOutcome) -> Vec<(&str, Vec<Place>)> {
    let simplest = Simplest::of(host);
    let mut groups: Vec<(&str, Vec<Place>)> = Vec::new();
    let mut indices = HashMap::new();
    for (case_index, case) in host.cases.iter().enumerate() {
        let findings = case.findings.iter().enumerate();
        for (finding_index, finding) in findings.filter(|(_, it)| !it.known) {
            let explanation = simplest.explanation(case, finding);
            let root = explanation.unwrap_or(finding);
            let index = *indices.entry(simplest.key(root)).or_insert_with(|| {
                groups.push((&root.fix, Vec::new()));
                groups.len() - 1
            });
            groups[index].1.push(Place {
                case: case_index,
                finding: finding_index,
                is_echo: explanation.is_some(),
            });
        }
    }
    groups
}

fn describe(index: usize, host: &HostOutcome, fix: &str, mut places: Vec<Place>) -> Mistake {
    places.sort_by_cached_key(|place| {
        let (case, finding) = place.look_up(host);
        let is_aside = place.is_echo || finding.clause != case.clause;
        let history = case.history.map(|history| (history, case.needs.len()));
        let weight = Reverse(consequence::weight(finding));
        (Reverse(finding.level), history, is_aside, weight)
    });
    let shown = || places.iter().map(|place| place.look_up(host));
    let mut clauses = Vec::new();
    for (_, finding) in shown() {
        if !clauses.contains(&finding.clause) {
            clauses.push(finding.clause);
        }
    }
    let mut seen = HashSet::new();
    let names = shown().map(|(case, _)| &case.name);
    Mistake {
        host: index,
        level: places[0].look_up(host).1.level,
        clauses,
        cases: names.filter(|&name| seen.insert(name)).cloned().collect(),
        fix: fix.to_owned(),
        places,
    }
}

/// The findings of a host that can explain others.
#[derive(Default)]
struct Simplest<'a> {
    /// Those whose clause has advice for their way round.
    by_way: HashMap<Cause, &'a Finding>,
    /// First calls, by the call as it is written, or by its tool if the name alone decides.
    by_call: HashMap<(Kind, &'a str), &'a Finding>,
    /// The fixes that are needed with no way round at all.
    plain_fixes: HashSet<&'a str>,
}

impl<'a> Simplest<'a> {
    fn of(host: &'a HostOutcome) -> Self {
        let mut simplest = Self::default();
        for (case, finding) in host.findings() {
            match finding.kind.cause {
                None => drop(simplest.plain_fixes.insert(&finding.fix)),
                Some(way) if has_advice(finding, way) && finding.twist.is_none() => {
                    simplest.by_way.entry(way).or_insert(finding);
                }
                Some(_) => {}
            }
            let call = if finding.clause.tools.is_empty() {
                call_of(case, finding)
            } else {
                finding.tool.as_deref()
            };
            if let Some(call) = call.filter(|_| is_first_call(finding)) {
                let key = (finding.kind, call);
                simplest.by_call.entry(key).or_insert(finding);
            }
        }
        simplest
    }

    fn explanation(&self, case: &'a Case, finding: &'a Finding) -> Option<&'a Finding> {
        let Some(way) = finding.kind.cause else {
            return self.same_call(case, finding);
        };
        // A guard that follows no link misses one after a move or before `..` too.
        let is_more_than_link =
            finding.passes_link && (way == Cause::Moved || finding.twist.is_some());
        let by_link = self.by_way.get(&Cause::Link).filter(|_| is_more_than_link);
        let by_way = self.by_way.get(&way).filter(|_| !has_advice(finding, way));
        by_link.or(by_way).copied()
    }

    /// A call that goes wrong at once also goes wrong in every case that uses it to test a lock.
    fn same_call(&self, case: &'a Case, finding: &'a Finding) -> Option<&'a Finding> {
        [finding.tool.as_deref(), call_of(case, finding)]
            .into_iter()
            .flatten()
            .find_map(|call| self.by_call.get(&(finding.kind, call)).copied())
            .filter(|first| first.clause != finding.clause && !is_first_call(finding))
    }

    /// Ways round that have no advice of their own stay apart, unless the plain way is open too.
    fn key(&self, root: &'a Finding) -> (&'a str, Option<Cause>) {
        let is_apart =
            |&way: &Cause| !has_advice(root, way) && !self.plain_fixes.contains(&*root.fix);
        let fix = if root.fix.is_empty() || matches!(root.kind.cause, Some(Cause::Way(_))) {
            &root.clause.get().id
        } else {
            &root.fix
        };
        (fix, root.kind.cause.filter(is_apart))
    }
}

fn has_advice(finding: &Finding, way: Cause) -> bool {
    finding.clause.fix_when.contains_key(&way.to_string())
}

/// At most the switch comes before it.
fn is_first_call(finding: &Finding) -> bool {
    finding.step <= 1
}

/// The tool and its arguments, less the agent.
fn call_of<'a>(case: &'a Case, finding: &Finding) -> Option<&'a str> {
    let step = &case.trace.get(finding.step)?.step;
    step.find(finding.tool.as_deref()?).map(|at| &step[at..])
}
