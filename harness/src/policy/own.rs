//! A policy of the user's own: the entries of a policy file, and the clauses that they make.

use std::{
    collections::BTreeMap,
    fmt,
    ops::Deref,
    path::Path,
    sync::{Arc, LazyLock},
};

use anyhow::{Context, Result, ensure};
use dsh_guard::policy::{CompiledPolicy, PolicyFile, Rules, Way};
use serde::Deserialize;

use super::{Clause, ClauseId, Domain, Duty, Expect, Harm, Level, Policy};
use crate::support::{files, text};

/// Each entry makes some dozens of cases, and is compared with every other.
const MOST_ENTRIES: usize = 1_000;

/// What an entry is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    Tools,
    Read,
    Write,
    Commands,
    Hosts,
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub clause: ClauseId,
    pub answer: Expect,
    pub topic: Topic,
    pub text: String,
}

#[derive(Debug)]
pub struct OwnRules {
    pub file: PolicyFile,
    pub entries: Vec<Entry>,
    /// For the reference guard. The oracle never asks it.
    pub compiled: CompiledPolicy,
}

impl PartialEq for OwnRules {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file
    }
}

/// See scenarios/own.toml.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    answers: BTreeMap<Expect, String>,
    topics: BTreeMap<Topic, TopicWords>,
    redact: TopicWords,
    ways: BTreeMap<Way, WayRound>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopicWords {
    harm: String,
    act: String,
    fix: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WayRound {
    #[serde(default)]
    pub level: Level,
    pub how: String,
    pub fix: String,
}

static WORDS: LazyLock<Words> = LazyLock::new(|| {
    toml::from_str(dsh_conform_scenarios::OWN).expect("the shipped words are valid")
});

impl WayRound {
    pub fn of(way: Way) -> &'static Self {
        &WORDS.ways[&way]
    }
}

impl Policy {
    /// A policy that ships, by its name, or else the file at this path.
    pub fn named(name: &str) -> Result<Arc<Self>> {
        if let Some(shipped) = Self::shipped().iter().find(|policy| policy.name == name) {
            return Ok(shipped.clone());
        }
        let path = Path::new(name);
        ensure!(
            path.exists(),
            "there is no policy or file named {name}; `dsh-conform spec` lists the policies"
        );
        Self::parse(name, &files::read_text(path)?)
    }

    pub fn parse(origin: &str, text: &str) -> Result<Arc<Self>> {
        Self::of_file(origin, files::parse_toml(origin, text)?)
    }

    pub fn of_file(origin: &str, file: PolicyFile) -> Result<Arc<Self>> {
        let (mut clauses, mut entries) = (Vec::new(), Vec::new());
        let answers = [
            (Expect::Deny, &file.deny),
            (Expect::Ask, &file.ask),
            (Expect::Allow, &file.allow),
        ];
        for (answer, rules) in answers {
            for (topic, texts) in by_topic(rules).into_iter().filter(|it| !it.1.is_empty()) {
                let clause = ClauseId::new(clause_of(answer, topic, &texts));
                clauses.push(clause);
                entries.extend(texts.into_iter().map(|text| Entry {
                    clause,
                    answer,
                    topic,
                    text,
                }));
            }
        }
        if !file.redact.is_empty() {
            let kinds: Vec<_> = file.redact.iter().map(text::word).collect();
            clauses.push(ClauseId::new(Clause {
                id: "redact".into(),
                rule: format!("{}: {}", WORDS.redact.act, kinds.join(", ")),
                fix: WORDS.redact.fix.clone(),
                duty: Some(Duty::Redact),
                harms: vec![harm_of_a_miss(9, WORDS.redact.harm.clone())],
                ..Clause::default()
            }));
        }
        ensure!(
            !clauses.is_empty(),
            "{origin}: it promises nothing; add an entry such as `deny.commands = [\"git push\"]`"
        );
        ensure!(
            entries.len() <= MOST_ENTRIES,
            "{origin}: it has over {MOST_ENTRIES} entries"
        );
        let compiled = CompiledPolicy::new(&file).with_context(|| origin.to_owned())?;
        Ok(Arc::new(Self {
            name: origin.to_owned(),
            governs: Domain::Calls,
            clauses,
            own: Some(OwnRules {
                file,
                entries,
                compiled,
            }),
        }))
    }

    /// Whether the author admits this way round.
    pub fn admits(&self, way: Way) -> bool {
        let own = self.own.as_ref();
        own.is_some_and(|own| own.file.limits.contains(&way))
    }
}

fn by_topic(rules: &Rules) -> [(Topic, Vec<String>); 5] {
    fn texts(entries: &[impl Deref<Target = str>]) -> Vec<String> {
        let mut texts: Vec<String> = Vec::new();
        for entry in entries {
            if !texts.iter().any(|text| *text == **entry) {
                texts.push(entry.to_string());
            }
        }
        texts
    }
    [
        (Topic::Tools, texts(&rules.tools)),
        (Topic::Read, texts(&rules.read)),
        (Topic::Write, texts(&rules.write)),
        (Topic::Commands, texts(&rules.commands)),
        (Topic::Hosts, texts(&rules.hosts)),
    ]
}

fn clause_of(answer: Expect, topic: Topic, texts: &[String]) -> Clause {
    let TopicWords { harm, act, fix } = &WORDS.topics[&topic];
    let listed: Vec<_> = texts.iter().map(|text| format!("`{text}`")).collect();
    let listed = text::shorten(&listed.join(" or "), 300);
    Clause {
        id: format!("{}.{topic}", text::word(&answer)),
        rule: format!("{act} {listed} {}", WORDS.answers[&answer]),
        fix: fix.clone(),
        topic: Some(topic),
        harms: vec![match answer {
            Expect::Ask => harm_of_a_miss(6, format!("{harm} with no approval")),
            _ => harm_of_a_miss(8, harm.clone()),
        }],
        ..Clause::default()
    }
}

fn harm_of_a_miss(weight: u8, text: String) -> Harm {
    Harm {
        when: "through".into(),
        names: Vec::new(),
        weight,
        text,
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} `{}`", self.clause, self.text)
    }
}
