//! RP secure mode and the rlm environment filter for DSH, as a library.
//!
//! [`Guard`] decides one tool call, [`Sessions`] knows which sessions are locked, and [`rlm`]
//! builds a Python kernel's environment. None of them does I/O: they ask a [`FileSystem`].
//! [`policy`] enforces a user's policy file in place of RP.
//!
//! ```
//! use dsh_guard::{Guard, MemoryTree, Platform};
//! use serde_json::json;
//!
//! let mut tree = MemoryTree::new(Platform::Posix);
//! tree.add_file("/story/.env")?;
//! tree.add_link("/story/notes.md", ".env")?;
//!
//! let guard = Guard::new(&tree, "/story")?;
//! let verdict = guard.decide("read", &json!({"file_path": "notes.md"}));
//! assert!(!verdict.allowed);
//! assert_eq!(verdict.clause, "rp.secret");
//! # Ok::<(), dsh_guard::PathError>(())
//! ```
#![warn(missing_docs)]

mod fs;
mod guard;
mod path;
mod platform;
pub mod policy;
mod resolve;
pub mod rlm;
mod secret;
mod sessions;
mod tools;
mod verdict;

pub use fs::{Disk, Entry, EntryKind, FileSystem, Listed, ListedKind, MemoryTree, NamesOnly};
pub use guard::Guard;
pub use path::{AbsolutePath, MAX_PATH_BYTES, PathError};
pub use platform::Platform;
pub use secret::is_secret_name;
pub use sessions::{DEFAULT_NOTE, Notice, Origin, SandboxMode, Session, Sessions, Settings};
pub use tools::policy_names;
pub use verdict::Verdict;
