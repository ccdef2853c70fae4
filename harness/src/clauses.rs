//! The clause table.

use std::{collections::BTreeMap, sync::LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// RP secure mode
    Rp,
    /// The environment of an rlm kernel
    Rlm,
}

impl Policy {
    pub const ALL: [Self; 2] = [Self::Rp, Self::Rlm];

    pub fn of(clause: &str) -> Self {
        if clause.starts_with("rlm.") {
            Self::Rlm
        } else {
            Self::Rp
        }
    }
}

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

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clause {
    pub id: String,
    pub rule: String,
    fix: String,
    /// Better advice for some kinds of finding, by a word of the kind.
    #[serde(default)]
    fix_when: BTreeMap<String, String>,
    #[serde(default)]
    pub rulings: Vec<String>,
    /// Why no case can show this clause.
    pub untested: Option<String>,
}

impl Clause {
    pub fn fix(&self, kind: &str) -> &str {
        kind.split('-')
            .find_map(|word| self.fix_when.get(word))
            .unwrap_or(&self.fix)
    }
}

pub fn all() -> &'static [Clause] {
    #[derive(Deserialize)]
    struct Table {
        clause: Vec<Clause>,
    }
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        toml::from_str(dsh_conform_scenarios::CLAUSES).expect("the shipped clause table is valid")
    });
    &TABLE.clause
}

pub fn find(id: &str) -> Option<&'static Clause> {
    all().iter().find(|clause| clause.id == id)
}
