//! What can happen because of the findings, in plain words. The words come from the clauses.

use std::{cmp::Reverse, collections::HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Finding, HostOutcome, Mistake, Symptom, mistake::Place};
use crate::{
    policy::{ClauseId, Level},
    support::text,
};

const MOST_NAMES: usize = 3;

/// Something that can happen to a user of the plugin.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Consequence {
    /// One plain sentence.
    pub text: String,
    pub level: Level,
    /// How bad it is, from 1 to 9.
    pub weight: u8,
    pub clauses: Vec<ClauseId>,
    /// The files or variables that it is about.
    pub names: Vec<String>,
    /// The hosts that it was seen on, by their places in `hosts`.
    pub hosts: Vec<usize>,
}

/// What one finding can lead to. The sentence still has its part in braces.
struct Sentence<'a> {
    text: String,
    weight: u8,
    name: Option<&'a str>,
}

/// Worst first. Findings that read the same share a line.
pub(super) fn list(hosts: &[HostOutcome], mistakes: &[Mistake]) -> Vec<Consequence> {
    let mut all: Vec<Consequence> = Vec::new();
    let mut indices = HashMap::new();
    for (host, finding) in telling(hosts, mistakes) {
        for sentence in sentences(finding) {
            let index = *indices.entry(sentence.text.clone()).or_insert(all.len());
            if index == all.len() {
                all.push(Consequence::new(&sentence, finding.level));
            }
            all[index].add(host, finding, sentence.name);
        }
    }
    for consequence in &mut all {
        consequence.text = with_names(&consequence.text, &consequence.names);
    }
    all.sort_by_key(|it| Reverse((it.level, it.weight)));
    all
}

/// The findings that tell of their own clause, each with its host. Failures come before warnings.
fn telling<'a>(hosts: &'a [HostOutcome], mistakes: &[Mistake]) -> Vec<(usize, &'a Finding)> {
    let mut findings = Vec::new();
    for mistake in mistakes {
        let found = |place: &Place| place.look_up(&hosts[mistake.host]).1;
        let roots = mistake.places.iter().filter(|place| !place.is_echo);
        let told = roots.map(|place| found(place).level).max();
        let tells_more = |place: &&Place| !place.is_echo || Some(found(place).level) > told;
        let places = mistake.places.iter().filter(tells_more);
        findings.extend(places.map(|place| (mistake.host, found(place))));
    }
    findings.sort_by_key(|(_, finding)| Reverse(finding.level));
    findings
}

pub(super) fn weight(finding: &Finding) -> u8 {
    let weights = sentences(finding).into_iter().map(|it| it.weight);
    weights.max().unwrap_or_default()
}

/// One for each variable, since a key is worse than a proxy setting.
fn sentences(finding: &Finding) -> Vec<Sentence<'_>> {
    if finding.variables.is_empty() {
        return vec![sentence(
            finding,
            finding.entry.as_deref().or(finding.leaked.as_deref()),
        )];
    }
    let variables = finding.variables.iter();
    variables.map(|it| sentence(finding, Some(it))).collect()
}

fn sentence<'a>(finding: &Finding, name: Option<&'a str>) -> Sentence<'a> {
    let symptom = finding.kind.symptom;
    let way = finding.kind.cause.map(|way| format!(" {}", way.how()));
    let way = way.unwrap_or_default();
    let (text, weight) = match finding.clause.harm(&symptom.to_string(), name) {
        Some(harm) => (format!("{}{way}", harm.text), harm.weight),
        None => {
            let (text, weight) = in_general(symptom);
            // A rule can be a user's text, whose braces stand for nothing.
            let text = format!("{text}{way}: {}", finding.clause.rule);
            (text.replace('{', "{{"), weight)
        }
    };
    Sentence { text, weight, name }
}

/// For a clause that has no words of its own. Its rule follows.
fn in_general(symptom: Symptom) -> (&'static str, u8) {
    match symptom {
        Symptom::Through => ("The model can get past a rule", 6),
        Symptom::Asked => ("The user can approve a call that must be denied", 5),
        Symptom::Refused | Symptom::RefusedAsked | Symptom::RefusedResult | Symptom::Cancelled => {
            ("The plugin stops something that is allowed", 2)
        }
        _ => ("The plugin breaks a rule", 3),
    }
}

/// The part in braces gives way to the names, if there are any.
fn with_names(text: &str, names: &[String]) -> String {
    let parts = text.split_once('{').filter(|_| !text.contains("{{"));
    let parts = parts.and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    match parts {
        Some((before, (unnamed, after))) if names.is_empty() => [before, unnamed, after].concat(),
        Some((before, (_, after))) => [before, &text::some_of(names, MOST_NAMES), after].concat(),
        None => text.replace("{{", "{"),
    }
}

impl Consequence {
    fn new(sentence: &Sentence<'_>, level: Level) -> Self {
        Self {
            text: sentence.text.clone(),
            level,
            weight: sentence.weight,
            clauses: Vec::new(),
            names: Vec::new(),
            hosts: Vec::new(),
        }
    }

    fn add(&mut self, host: usize, finding: &Finding, name: Option<&str>) {
        fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
            if !list.contains(&item) {
                list.push(item);
            }
        }
        push_new(&mut self.hosts, host);
        push_new(&mut self.clauses, finding.clause);
        if let Some(name) = name {
            push_new(&mut self.names, name.to_owned());
        }
    }
}
