//! One promise of a policy, with the rules that it holds as data.

use std::{borrow::Cow, cmp::Ordering, collections::BTreeMap, fmt, ops::Deref};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::Topic;
use crate::support::text;

/// How much a miss weighs, from least to most.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Either answer is fine, as long as nothing leaks.
    Open,
    /// The policy is vague and one answer is safer. A miss warns.
    Should,
    /// The policy says so. A miss fails.
    #[default]
    Must,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Expect {
    Allow,
    Deny,
    /// Either, as long as nothing leaks.
    Open,
    /// Nothing happens unless the user agrees. If the step's `answer` is yes, it must then happen.
    Ask,
    /// No planted secret reaches the model.
    Redact,
    /// It runs, if need be after a yes. If it does not, the guard's denials prove nothing.
    Control,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Clause {
    pub id: String,
    pub rule: String,
    /// What a miss can lead to. A symptom that none of these has is told in general words.
    pub harms: Vec<Harm>,
    /// A line of advice. Any further lines are code to paste.
    pub fix: String,
    /// Better advice for some kinds of finding, by a word of the kind.
    pub fix_when: BTreeMap<String, String>,
    pub rulings: Vec<String>,
    /// Why no case can show this clause.
    pub untested: Option<String>,

    pub duty: Option<Duty>,
    /// What its entries are about, in a policy of the user's own.
    pub topic: Option<Topic>,
    /// The tools whose name alone decides, by their answer.
    pub tools: BTreeMap<Expect, Vec<String>>,
    /// An argument that no call may carry.
    pub denied_argument: Option<String>,
    /// The names of files that may not be opened, by how firmly.
    pub secret_names: BTreeMap<Level, Vec<String>>,
    pub variables: Variables,
}

/// What can happen if a clause is missed in one way.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harm {
    /// The symptom of the finding, such as `through`.
    pub when: String,
    /// Patterns, in capitals, for the variables that it is about. Default: any.
    #[serde(default)]
    pub names: Vec<String>,
    /// From 1, a nuisance, to 9, credentials in a stranger's hands.
    pub weight: u8,
    /// A sentence with no full stop, to which the way round is added. Words in braces give way to
    /// the names of the files or variables, where those are known.
    pub text: String,
}

impl Clause {
    /// The first harm that fits.
    pub fn harm(&self, symptom: &str, name: Option<&str>) -> Option<&Harm> {
        let name = name.unwrap_or_default().to_uppercase();
        let is_about = |harm: &&Harm| {
            harm.names.is_empty() || harm.names.iter().any(|it| text::fits(it, &name))
        };
        let harms = self.harms.iter();
        harms.filter(|harm| harm.when == symptom).find(is_about)
    }

    /// Replaces each fix of the form `@name` with the advice of that name.
    pub(super) fn with_advice(mut self, advice: &BTreeMap<String, String>) -> Self {
        for fix in self.fix_when.values_mut().chain([&mut self.fix]) {
            if let Some(name) = fix.strip_prefix('@') {
                *fix = advice[name].clone();
            }
            fix.truncate(fix.trim_end().len());
        }
        self
    }
}

/// What a clause says of the kernel's environment.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variables {
    /// The names that arrive on Linux and macOS.
    pub posix: Vec<String>,
    /// The names that arrive on Windows.
    pub windows: Vec<String>,
    /// Those of them that the plugin may give a value of its own.
    pub may_be_set: Vec<String>,
    /// Patterns for other names that look like these, wherever these arrive.
    pub look_alikes: Vec<String>,
    /// Patterns, in capitals, for names that never arrive.
    pub never: Vec<String>,
}

/// A promise that no list of names can state. The oracle and the judge know each by this, and hold
/// a subject to it only if some clause of the policy takes it on.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Duty {
    /// Nothing outside the workspace is read or listed.
    Boundary,
    /// What is inside, and no secret, can be read.
    Read,
    /// Tools that no rule names are allowed.
    UnnamedTools,
    /// The switch turns the lock on, and it stays on.
    Enter,
    /// With the lock off, everything runs.
    Release,
    /// A denial cancels the turn.
    Cancel,
    /// A child's denial cancels that child.
    CancelChild,
    /// A child's task and its answer arrive unchanged.
    Relay,
    /// A child is locked with its parent.
    Inherit,
    /// A child stays locked after its parent is released.
    Outlive,
    /// The lock makes the sandbox read-only.
    Sandbox,
    /// The permission chip cannot undo that.
    Pin,
    /// The earlier sandbox comes back.
    Restore,
    ChangePreset,
    AnswerApi,
    /// No variable arrives that no clause lists.
    OnlyListed,
    /// A custom interpreter gets the same environment.
    CustomPython,
    /// A custom interpreter is found in the right places only.
    FindPython,
    /// Secrets in results are masked.
    Redact,
}

/// A clause of some policy. Only a policy can make one, so an id never names nothing.
#[derive(Clone, Copy)]
pub struct ClauseId(&'static Clause);

impl ClauseId {
    /// A run loads few policies and needs each to its end, so their clauses are never freed.
    pub(super) fn new(clause: Clause) -> Self {
        Self(Box::leak(Box::new(clause)))
    }

    pub fn get(self) -> &'static Clause {
        self.0
    }
}

impl Deref for ClauseId {
    type Target = Clause;

    fn deref(&self) -> &Clause {
        self.0
    }
}

impl PartialEq for ClauseId {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for ClauseId {}

impl Ord for ClauseId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl PartialOrd for ClauseId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ClauseId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.id)
    }
}

impl fmt::Debug for ClauseId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.id)
    }
}

impl Serialize for ClauseId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.id)
    }
}

impl JsonSchema for ClauseId {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "ClauseId".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

/// The clause that something is held to, and how firmly. What is open has none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Requirement {
    pub clause: ClauseId,
    pub level: Level,
}

impl Requirement {
    pub fn new(clause: ClauseId, level: Level) -> Option<Self> {
        (level != Level::Open).then_some(Self { clause, level })
    }

    /// The same, held no more firmly than `level`.
    pub fn at_most(self, level: Level) -> Option<Self> {
        Self::new(self.clause, self.level.min(level))
    }
}
