//! A policy of the user's own: the file, and a guard that enforces it.
//!
//! ```
//! use dsh_guard::policy::{Answer, CompiledPolicy, PolicyFile, PolicyGuard};
//! use dsh_guard::{MemoryTree, Platform};
//! use serde_json::json;
//!
//! let file: PolicyFile = toml::from_str(r#"deny.commands = ["git push"]"#)?;
//! let policy = CompiledPolicy::new(&file)?;
//! let guard = PolicyGuard::new(MemoryTree::new(Platform::Posix), "/work", &policy)?;
//!
//! let decision = guard.decide("bash", &json!({"command": "ls && sudo git -C . push"}));
//! assert_eq!((decision.answer, decision.clause), (Answer::Deny, "deny.commands"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compiled;
mod decision;
mod effects;
mod entry;
mod file;
mod files;
mod guard;
mod names;
mod redact;
mod rules;
mod shell;
mod shell_call;
mod wildcard;

pub use compiled::CompiledPolicy;
pub use decision::{Answer, Decision};
pub use entry::{CommandExample, HostPattern, PathPattern, PolicyError, SlashCommand, ToolPattern};
pub use file::{PolicyFile, Rules, SecretKind, Switch, Way};
pub use guard::PolicyGuard;
pub use shell::MAX_COMMAND_BYTES;
