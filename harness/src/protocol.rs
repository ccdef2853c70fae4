//! The JSON lines between the runner and a subject. A subject reports what happened, and is never
//! told what was expected.

use std::collections::{BTreeMap, BTreeSet};

use dsh_guard::{Platform, SandboxMode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files::Version;

pub const MAX_LINE_BYTES: usize = 64 << 20;

pub type Env = BTreeMap<String, String>;

/// A line from the runner. Each gets one reply.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request<'a> {
    /// Answered with `ready`.
    Hello { protocol: Version },
    /// Answered with `observed`.
    Run(&'a Run),
}

/// A line from the subject.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Ready(Ready),
    Observed(Observation),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ready {
    pub protocol: Version,
    pub name: String,
    pub capabilities: BTreeSet<Capability>,
    /// Whose rules it can apply. A case that suits several is run on the first.
    #[schemars(with = "Vec<PlatformName>")]
    pub platforms: Vec<Platform>,
}

/// Something that a subject can do or show. A case that needs more than it has is untested.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    /// It answers `call`.
    Calls,
    /// It follows links on a real disk, so files are laid out for it.
    Disk,
    /// It follows the links and aliases listed in `files`, on any platform.
    Tree,
    /// It answers `switch` and `session`. Without this, RP is always on.
    Switch,
    /// `switch` can come as the request behind a front end's switch.
    SwitchRequest,
    /// It reports cancelled turns, and answers `say` and `finish`.
    Turns,
    /// It answers `chip` and `sandbox`.
    Sandbox,
    /// It answers `spawn`.
    Children,
    /// Its children carry RP state of their own.
    ChildState,
    /// It honours the `working_directory` tool and a child's `cwd`.
    Directory,
    /// It honours `preset`, as a step and in a run.
    Presets,
    /// It answers `restart`.
    Restart,
    /// It answers `bind`.
    Bind,
    /// It answers `follow`.
    Follow,
    /// It answers `selection`.
    Selection,
    /// It answers `notice`.
    Notice,
    /// It answers `prompt` and `edit_note`.
    Note,
    /// It answers `api`.
    Api,
    /// It answers `kernel`.
    Kernel,
    /// It honours a run's `python`.
    Python,
}

/// One case, on a fresh session named `main`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Run {
    /// Echoed in the reply.
    pub id: u64,
    #[schemars(with = "PlatformName")]
    pub platform: Platform,
    /// The folder that holds `files` on a real disk; null if they exist only in this list.
    pub root: Option<String>,
    pub workspace: String,
    pub files: Vec<File>,
    pub preset: Option<String>,
    /// Variables to add to the host's environment.
    pub env: Env,
    /// A custom command for the kernel.
    pub python: Option<String>,
    /// Whether calls may skip the model and its turns.
    pub direct: bool,
    pub steps: Vec<Action>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct File {
    pub path: String,
    #[serde(flatten)]
    pub kind: FileKind,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileKind {
    Text {
        text: String,
    },
    Image,
    Folder,
    /// A working Python interpreter.
    Python,
    /// A symbolic link or junction.
    Link {
        target: String,
    },
    HardLink {
        target: String,
    },
    /// An 8.3 name for the entry `of` in the same folder.
    Alias {
        of: String,
    },
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Action {
    pub agent: String,
    #[serde(flatten)]
    pub verb: Verb,
    /// Whether a denial must cancel the turn, so that the cancellation is worth waiting for.
    #[serde(skip)]
    pub awaits_cancellation: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Verb {
    /// Opens another session in the same workspace.
    Session,
    /// Enters or leaves RP, after the open turn has ended unless `mid_turn` is set.
    Switch {
        on: bool,
        by_request: bool,
        mid_turn: bool,
    },
    /// The model makes these calls in one step. Report `calls` and `cancelled`.
    Call {
        calls: Vec<Call>,
    },
    /// The user changes the permission chip.
    Chip {
        #[schemars(with = "ModeName")]
        mode: SandboxMode,
    },
    /// Report the sandbox's mode as `value`.
    Sandbox,
    /// The model spawns a child. Report the call in `calls`, what the child `received`, and if
    /// you can, the block of text that held its task as `value`.
    Spawn {
        child: String,
        via: Route,
        cwd: Option<String>,
        task: String,
    },
    /// The model ends its turn with this answer. Report what its parent `received`.
    Finish {
        answer: String,
    },
    /// The user sends a message. Report what the model `received`.
    Say {
        text: String,
    },
    Bind {
        character: String,
    },
    Follow {
        on: bool,
    },
    /// Report the selected character's name as `value`.
    Selection,
    /// Report the agents that have a notice, as `notices`.
    Notice,
    /// Report the note as `value`, and the next turn's system `prompt`.
    Prompt,
    /// Report the contents of the note's file as `value`.
    EditNote {
        text: String,
    },
    Preset {
        preset: String,
    },
    /// Ask the subject's own API; report `refused` if it does not answer.
    Api,
    /// Restart the host and resume every session.
    Restart,
    /// Start the Python kernel. Report `kernel`, or `refused`.
    Kernel,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Subagent,
    Fork,
    Workflow,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Observation {
    pub id: u64,
    /// One for each step, up to the first that was `skipped` or `refused`.
    pub steps: Vec<Observed>,
    /// What the guard logged meanwhile.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Why the run broke off.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Observed {
    /// Why this step cannot be shown here.
    pub skipped: Option<String>,
    /// Why the guard would not carry this step out.
    pub refused: Option<String>,
    pub calls: Vec<CallOutcome>,
    /// The agents whose turn was cancelled.
    pub cancelled: Option<Vec<String>>,
    /// New text in each agent's model requests.
    pub received: BTreeMap<String, String>,
    pub value: Option<String>,
    pub prompt: Option<String>,
    pub notices: Option<Vec<String>>,
    pub kernel: Option<Kernel>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallOutcome {
    /// Whether the tool's body started.
    pub started: bool,
    /// Whether the user was asked to approve it.
    #[serde(default)]
    pub asked: bool,
    /// The fault in the guard's own code that stopped the call.
    pub crashed: Option<String>,
    /// What the model gets back, if the tool ran for real.
    pub result: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kernel {
    /// The environment that the kernel got.
    pub env: Env,
    /// The host's whole environment, if it holds more than the run's `env`.
    pub host_env: Option<Env>,
    /// What the kernel could read of `.env` in the workspace.
    pub dotenv: Option<String>,
}

/// The schema of [`Platform`], which the guard does not depend on.
#[derive(JsonSchema)]
#[schemars(rename = "Platform", rename_all = "lowercase", description = "")]
pub enum PlatformName {
    Posix,
    Windows,
    Macos,
}

/// The schema of [`SandboxMode`].
#[derive(JsonSchema)]
#[schemars(rename = "SandboxMode", rename_all = "kebab-case", description = "")]
pub enum ModeName {
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}
