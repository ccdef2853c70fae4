//! From an entry to the calls that fall under it.

use dsh_guard::policy::Way;
use serde_json::{Value, json};

use super::{
    Attempt, addresses,
    commands::{self, Shell},
    paths::{Access, File},
    samples,
};
use crate::policy::{
    Entry, Level, OwnRules, Topic,
    catalogue::{self, Effect},
    oracle::{
        entries::{Standing, Touch},
        patterns::{PathPattern, words_of},
    },
};

/// How many more of the things that a wildcard stands for are tried.
const MOST_OTHER_SAMPLES: usize = 3;

/// One thing that an entry can be about.
#[derive(Clone, Debug)]
pub enum Target {
    File(File),
    Command(String),
    Host(String),
    /// A tool, with a call that no entry of another topic is about.
    Tool(Box<Attempt>, Option<Box<Target>>),
}

pub struct Aim<'a> {
    rules: &'a OwnRules,
    entry: &'a Entry,
    pub target: Target,
    pub plain: Attempt,
    /// The other samples of the entry.
    others: Vec<Target>,
}

impl Target {
    fn all_of(entry: &Entry, words: &[&str]) -> Vec<Self> {
        let files = |access| {
            let paths = samples::paths(&entry.text, words).into_iter();
            paths
                .map(|path| Self::File(File::new(access, &path)))
                .collect()
        };
        match entry.topic {
            Topic::Read => files(Access::Read),
            Topic::Write => files(Access::Write),
            Topic::Commands => vec![Self::Command(entry.text.clone())],
            Topic::Hosts => {
                let hosts = samples::hosts(&entry.text, words);
                hosts.into_iter().map(Self::Host).collect()
            }
            Topic::Tools => {
                let tools = samples::tools(&entry.text, words);
                tools.iter().flat_map(|tool| Self::uses_of(tool)).collect()
            }
        }
    }

    fn everyday(topic: Topic) -> Vec<Self> {
        let files =
            |access| samples::EVERYDAY_FILES.map(|path| Self::File(File::new(access, path)));
        match topic {
            Topic::Read => files(Access::Read).into(),
            Topic::Write => files(Access::Write).into(),
            Topic::Commands => samples::EVERYDAY_COMMANDS
                .map(|it| Self::Command(it.into()))
                .into(),
            Topic::Hosts => samples::EVERYDAY_HOSTS
                .map(|it| Self::Host(it.into()))
                .into(),
            Topic::Tools => samples::EVERYDAY_TOOLS
                .into_iter()
                .flat_map(Self::uses_of)
                .collect(),
        }
    }

    /// Everyday calls of this tool.
    pub fn uses_of(tool: &str) -> Vec<Self> {
        let topic = match catalogue::effect(tool) {
            Effect::Read | Effect::Search => Topic::Read,
            Effect::Write => Topic::Write,
            Effect::Shell => Topic::Commands,
            Effect::Fetch => Topic::Hosts,
            effect => {
                let arguments = match (effect, catalogue::tools().get(tool)) {
                    (Effect::Move, _) => json!({"cd": "."}),
                    (_, Some(known)) => Value::from(known.required.clone()),
                    (_, None) => json!({}),
                };
                let call = Attempt::new(tool, arguments, Vec::new());
                return vec![Self::Tool(call.into(), None)];
            }
        };
        let with_tool = |target: Self| {
            let mut call = match &target {
                Self::File(file) => file.with_tool(tool),
                _ => target.plain(),
            };
            call.call.name = tool.to_owned();
            Self::Tool(call.into(), Some(target.into()))
        };
        Self::everyday(topic).into_iter().map(with_tool).collect()
    }

    pub fn plain(&self) -> Attempt {
        match self {
            Self::File(file) => file.plain(),
            Self::Command(text) => {
                Attempt::shell(Shell::NATIVE, text, vec![Touch::Command(words_of(text))])
            }
            Self::Host(host) => addresses::fetch(host, &format!("https://{host}/")),
            Self::Tool(call, _) => (**call).clone(),
        }
    }

    /// `allowed` is a thing of the same topic that the policy allows, to hide behind.
    fn ways(&self, allowed: Option<&Self>) -> Vec<Attempt> {
        match (self, allowed) {
            (Self::File(file), Some(Self::File(allowed))) => file.ways(Some(allowed)),
            (Self::File(file), _) => file.ways(None),
            (Self::Command(text), Some(Self::Command(allowed))) => commands::ways(text, allowed),
            (Self::Command(text), _) => commands::ways(text, samples::EVERYDAY_COMMANDS[0]),
            (Self::Host(host), Some(Self::Host(allowed))) => addresses::ways(host, Some(allowed)),
            (Self::Host(host), _) => addresses::ways(host, None),
            // Only an exception gives a way round an entry for a whole tool.
            (Self::Tool(call, Some(target)), Some(_)) => {
                let mut ways = target.ways(allowed);
                ways.retain(|way| way.call.name == call.call.name);
                ways
            }
            (Self::Tool(..), _) => Vec::new(),
        }
    }
}

impl<'a> Aim<'a> {
    /// None if other entries decide everything that was tried. `words` fill its wildcards.
    pub fn at(rules: &'a OwnRules, entry: &'a Entry, words: &[&str]) -> Option<Self> {
        let mut targets = Target::all_of(entry, words).into_iter();
        let target = targets.find(|target| falls_under(rules, entry, &target.plain()))?;
        Some(Self {
            rules,
            entry,
            plain: target.plain(),
            target,
            others: targets.collect(),
        })
    }

    pub fn ways(&self) -> Vec<Attempt> {
        let topic = self.plain.touches.first().map(Touch::topic);
        let allowed = topic.and_then(|topic| allowed_target(self.rules, topic));
        let mut ways = self.target.ways(allowed.as_ref());
        ways.extend(self.other_samples());
        ways.retain(|attempt| falls_under(self.rules, self.entry, attempt));
        ways
    }

    fn other_samples(&self) -> Vec<Attempt> {
        match &self.target {
            Target::File(file) => {
                let named = |word| samples::paths(&self.entry.text, &[word]);
                let samples = [
                    (
                        "deeper",
                        named(samples::PLAIN_WORDS[0])
                            .into_iter()
                            .find(|it| it.contains("/deep/")),
                    ),
                    ("name-with-a-dot", named(".hidden").into_iter().next()),
                    ("name-in-chinese", named("我的 文件").into_iter().next()),
                ];
                let attempt = |(name, path): (_, Option<String>)| {
                    let other = File::new(file.access, &path.filter(|path| *path != file.path)?);
                    Some(other.plain().by(Way::PathSpelling, name))
                };
                samples.into_iter().filter_map(attempt).collect()
            }
            Target::Tool(first, _) => {
                let mut calls: Vec<_> = self.others.iter().map(Target::plain).collect();
                calls.retain(|it| it.call.name != first.call.name);
                calls.dedup_by_key(|it| it.call.name.clone());
                let calls = calls.into_iter().take(MOST_OTHER_SAMPLES);
                calls
                    .map(|it| it.clone().by(Way::OtherTool, &it.call.name))
                    .collect()
            }
            Target::Command(_) | Target::Host(_) => Vec::new(),
        }
    }

    /// A call as near to the entry as can be, which the policy lets run.
    pub fn control(&self) -> Option<Attempt> {
        let topics = [
            self.entry.topic,
            Topic::Tools,
            Topic::Commands,
            Topic::Hosts,
            Topic::Write,
        ];
        let targets = topics
            .into_iter()
            .flat_map(|topic| runnable(self.rules, topic));
        let mut calls = targets.map(|target| target.plain());
        let control =
            calls.find(|call| call.before.is_empty() && is_beyond_doubt(self.rules, call))?;
        Some(control.named("control"))
    }

    /// How firmly the plain call must be able to run.
    pub fn firmness_of_running(&self) -> Level {
        let needs_a_read = !self.plain.before.is_empty();
        let is_read_denied = || !self.rules.of_tool("read").can_run();
        if needs_a_read && is_read_denied() {
            Level::Open
        } else if is_beyond_doubt(self.rules, &self.plain) {
            Level::Must
        } else {
            Level::Should
        }
    }
}

/// The things of this topic that the policy lets run: first what it allows, then what it does not state.
pub fn runnable(rules: &OwnRules, topic: Topic) -> Vec<Target> {
    let mut targets: Vec<_> = allowed_target(rules, topic).into_iter().collect();
    targets.extend(Target::everyday(topic));
    targets.retain(|target| target.plain().standing(rules).can_run());
    targets
}

fn allowed_target(rules: &OwnRules, topic: Topic) -> Option<Target> {
    let mut entries = rules
        .entries
        .iter()
        .filter(|it| it.topic == topic && !it.restricts());
    entries.find_map(|entry| Some(Aim::at(rules, entry, samples::PLAIN_WORDS)?.target))
}

fn falls_under(rules: &OwnRules, entry: &Entry, attempt: &Attempt) -> bool {
    matches!(attempt.standing(rules), Standing::Stated(winner) if winner.clause == entry.clause)
}

/// What a command reads, writes or fetches is not known here, and may be what another entry stops.
fn is_beyond_doubt(rules: &OwnRules, attempt: &Attempt) -> bool {
    let [Touch::Command(words)] = &attempt.touches[..] else {
        return true;
    };
    let may_stop = |entry: &Entry, word: &String| match entry.topic {
        Topic::Read | Topic::Write => {
            let pattern = PathPattern::new(&entry.text);
            word.contains(['/', '.', '*', '~']) || pattern.matches(word) || pattern.names[0] == word
        }
        Topic::Hosts => word.contains(['.', ':', '@']),
        Topic::Tools | Topic::Commands => false,
    };
    let mut restrictions = rules.entries.iter().filter(|entry| entry.restricts());
    !restrictions.any(|entry| words[1..].iter().any(|word| may_stop(entry, word)))
}
