//! The clause table and the cases of dsh-conform, as TOML text.

use include_dir::{Dir, include_dir};

/// Every clause, with its rulings and how to fix a failure.
pub const CLAUSES: &str = include_str!("../clauses.toml");

/// What unnamed tools are known to do, and the probes of what the policy leaves open.
pub const EXPOSURE: &str = include_str!("../exposure.toml");

/// The words for a policy of the user's own, and the ways round its rules.
pub const OWN: &str = include_str!("../own.toml");

/// What `probe` tries.
pub const PROBE: &str = include_str!("../probe.toml");

/// The arguments that the fuzzers give each tool.
pub const TOOLS: &str = include_str!("../tools.toml");

static CASES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cases");

/// The name and text of each scenario file, in a fixed order.
pub fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    CASES.files().map(|file| {
        file.path()
            .to_str()
            .zip(file.contents_utf8())
            .expect("the shipped scenarios are UTF-8")
    })
}
