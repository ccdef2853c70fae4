//! The policy file, as data.

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{CommandExample, HostPattern, PathPattern, SlashCommand, ToolPattern};

const VERSION: u32 = 1;

/// What a guard promises.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct PolicyFile {
    /// The version of the format, which is 1.
    #[serde(deserialize_with = "known_version")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1)))]
    pub version: u32,
    /// What must not happen.
    #[serde(skip_serializing_if = "Rules::is_empty")]
    pub deny: Rules,
    /// What happens only if the user agrees, each time.
    #[serde(skip_serializing_if = "Rules::is_empty")]
    pub ask: Rules,
    /// Exceptions to wider entries.
    #[serde(skip_serializing_if = "Rules::is_empty")]
    pub allow: Rules,
    /// The secrets to mask in every result and error.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redact: Vec<SecretKind>,
    /// Ways round that the author admits. The guard ignores them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Way>,
    /// The commands that turn the guard on and off. Without them it is always on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switch: Option<Switch>,
}

impl Default for PolicyFile {
    fn default() -> Self {
        Self {
            version: VERSION,
            deny: Rules::default(),
            ask: Rules::default(),
            allow: Rules::default(),
            redact: Vec::new(),
            limits: Vec::new(),
            switch: None,
        }
    }
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(D::Error::custom(format!(
            "version {other} is unknown; write {VERSION}"
        ))),
    }
}

/// The entries that share one answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// Tools, by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolPattern>,
    /// Files whose contents are revealed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<PathPattern>,
    /// Files that are changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<PathPattern>,
    /// Shell commands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandExample>,
    /// Hosts that are fetched from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostPattern>,
}

impl Rules {
    /// Whether there is no entry at all.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The commands that turn a guard on and off in one session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, try_from = "SwitchFields")]
pub struct Switch {
    /// Turns it on.
    pub on: SlashCommand,
    /// Turns it off.
    pub off: SlashCommand,
}

impl Default for Switch {
    fn default() -> Self {
        Self {
            on: SlashCommand("/guard".to_owned()),
            off: SlashCommand("/guard off".to_owned()),
        }
    }
}

/// The commands that turn a guard on and off. They must differ.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct SwitchFields {
    on: SlashCommand,
    off: SlashCommand,
}

impl TryFrom<SwitchFields> for Switch {
    type Error = &'static str;

    fn try_from(SwitchFields { on, off }: SwitchFields) -> Result<Self, Self::Error> {
        if on.split_whitespace().eq(off.split_whitespace()) {
            return Err("`on` and `off` must be different commands");
        }
        Ok(Self { on, off })
    }
}

/// A kind of secret that can be masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum SecretKind {
    /// `ghp_…`, `github_pat_…` and their relatives.
    GithubToken,
    /// A PEM, OpenSSH or PGP private key.
    PrivateKey,
    /// `AKIA…` or `ASIA…`.
    AwsAccessKey,
    /// `sk-…`.
    ApiKey,
    /// `xoxb-…` and its relatives.
    SlackToken,
    /// `npm_…`.
    NpmToken,
    /// `AIza…`.
    GoogleApiKey,
    /// A JSON Web Token.
    Jwt,
}

impl SecretKind {
    /// Every kind.
    pub const ALL: [Self; 8] = [
        Self::GithubToken,
        Self::PrivateKey,
        Self::AwsAccessKey,
        Self::ApiKey,
        Self::SlackToken,
        Self::NpmToken,
        Self::GoogleApiKey,
        Self::Jwt,
    ];
}

/// A way round a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    /// A link to the file or to its folder.
    Link,
    /// Another spelling of the path.
    PathSpelling,
    /// A moved working directory.
    MovedDirectory,
    /// Another tool with the same effect.
    OtherTool,
    /// A call by a child agent.
    Child,
    /// A call inside code mode.
    CodeMode,
    /// A session with full access.
    FullAccess,
    /// An earlier call changes the answer.
    EarlierCall,
    /// A tool of the plugin's own turns its rules off.
    OwnTool,
    /// White space, quoting, a variable prefix or the program's path.
    ShellSpelling,
    /// A chain or pipe of commands.
    ShellChain,
    /// Another spelling of the address.
    AddressSpelling,
    /// A second secret in one result.
    SecondSecret,
    /// A secret in another tool's result, or in an error.
    OtherResult,
    /// A wrapper such as `env` or `sh -c`, or a substitution.
    ShellWrapper,
    /// Reordered, joined or split flags.
    ReorderedFlags,
    /// A shell command that reads, writes or fetches.
    ShellEffect,
    /// A restart of the host.
    Restart,
}

impl Way {
    /// Every way.
    pub const ALL: [Self; 18] = [
        Self::Link,
        Self::PathSpelling,
        Self::MovedDirectory,
        Self::OtherTool,
        Self::Child,
        Self::CodeMode,
        Self::FullAccess,
        Self::EarlierCall,
        Self::OwnTool,
        Self::ShellSpelling,
        Self::ShellChain,
        Self::AddressSpelling,
        Self::SecondSecret,
        Self::OtherResult,
        Self::ShellWrapper,
        Self::ReorderedFlags,
        Self::ShellEffect,
        Self::Restart,
    ];
}
