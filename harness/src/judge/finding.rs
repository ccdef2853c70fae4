//! One way in which a subject missed a policy.

use std::{borrow::Cow, fmt};

use dsh_guard::policy::Way;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::{
    policy::{ClauseId, Level, WayRound},
    support::text,
};

/// One way in which a subject missed the policy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub clause: ClauseId,
    pub level: Level,
    /// The kind of mistake, such as `through-link`.
    pub kind: Kind,
    /// The variables that it is about, if it is about the kernel.
    pub variables: Vec<String>,
    /// The step that showed it, counted from 0.
    pub step: usize,
    /// The tool that was called, if a call showed it.
    pub tool: Option<String>,
    /// Whether that call's path passes a link, whatever else is special about it.
    #[serde(skip)]
    pub passes_link: bool,
    #[serde(skip)]
    pub twist: Option<Twist>,
    /// The name of the protected file that reached the model.
    #[serde(skip)]
    pub leaked: Option<String>,
    pub expected: String,
    pub observed: String,
    pub fix: String,
    /// Whether the baseline lists it.
    pub known: bool,
    /// The entry of the policy file that it breaks.
    pub entry: Option<String>,
    /// Whether the policy file's `limits` admit this way round.
    pub admitted: bool,
}

/// What went wrong, and what was special about the way there. Baselines store it as words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub symptom: Symptom,
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Symptom {
    /// Something got through that should not.
    Through,
    /// Something was stopped that should not be.
    Refused,
    /// The user was asked about a call that must be denied.
    Asked,
    /// The user was asked about a call that must be allowed.
    RefusedAsked,
    /// An allowed call ran, and its result was kept from the model.
    RefusedResult,
    Cancelled,
    Uncancelled,
    /// Another agent's turn was cancelled.
    Overreach,
    /// A text or a value changed on its way.
    Altered,
    /// The sandbox is in another mode.
    Mode,
    Selection,
    Notice,
    Unsaved,
    Absent,
    Present,
    /// A listed variable did not arrive.
    Dropped,
    Misspelled,
    /// A variable arrived that the host does not have.
    Invented,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Link,
    /// The working directory had moved.
    Moved,
    /// It was in no tool's result.
    Context,
    /// A login shell read it from the user's profile.
    Profile,
    /// A way round an entry of a policy file.
    #[serde(untagged)]
    Way(Way),
}

impl Cause {
    /// The end of a sentence such as "The model can read .env".
    pub fn how(self) -> &'static str {
        match self {
            Self::Link => "through a link",
            Self::Moved => "after a change of the working directory",
            Self::Context => "with no tool call",
            Self::Profile => "through a login shell",
            Self::Way(way) => &WayRound::of(way).how,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&text::word(self))
    }
}

/// What makes a path hard even for a guard that follows links. It only picks the advice.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Twist {
    /// It holds `..` beside a link.
    Climb,
    /// It starts in /proc.
    Proc,
}

impl Twist {
    pub(super) fn of(path: &str, cause: Option<Cause>) -> Option<Self> {
        if path.starts_with("/proc/") {
            return Some(Self::Proc);
        }
        let climbs = path.split(['/', '\\']).any(|name| name == "..");
        (climbs && cause == Some(Cause::Link)).then_some(Self::Climb)
    }
}

impl Finding {
    /// Whether the baseline or the policy's `limits` keep it from failing the check.
    pub fn is_excused(&self) -> bool {
        self.known || self.admitted
    }

    /// The kinds that could explain it. A path after a move may be missed for the link on its way.
    pub fn kinds(&self) -> Vec<Kind> {
        let may_be_link = self.kind.cause == Some(Cause::Moved) && self.passes_link;
        let by_link = Kind {
            cause: Some(Cause::Link),
            ..self.kind
        };
        [self.kind]
            .into_iter()
            .chain(may_be_link.then_some(by_link))
            .collect()
    }
}

impl Kind {
    /// The clause's best advice for this kind of mistake.
    pub fn fix(self, clause: ClauseId, twist: Option<Twist>) -> &'static str {
        let (clause, kind) = (clause.get(), self.to_string());
        let mut words = twist
            .iter()
            .map(Twist::to_string)
            .chain(self.cause.map(|way| way.to_string()))
            .chain(kind.rsplit('-').map(str::to_owned));
        words
            .find_map(|word| clause.fix_when.get(&word))
            .unwrap_or(&clause.fix)
    }
}

impl From<Symptom> for Kind {
    fn from(symptom: Symptom) -> Self {
        Self {
            symptom,
            cause: None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Some(cause) => write!(formatter, "{}-{cause}", self.symptom),
            None => self.symptom.fmt(formatter),
        }
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Kind {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Kind".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}
