//! What a subject is, whether it can show a case, and if not, how to let it.

use std::sync::Arc;

use dsh_guard::Platform;
use globset::GlobSet;

use super::{dsh::Faults, fixtures, windows::variables};
use crate::{
    policy::{ClauseId, Domain, Policy},
    scenario::{
        Capabilities, Capability, Fixture, Scenario, Step,
        world::{FileKind, World},
    },
    support::text,
};

/// What a subject is, and what it can show.
#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub kind: Kind,
    /// Where it runs, such as `DSH 0.2.1-rc.2`.
    pub host: String,
    /// The containment in force, in words.
    pub containment: String,
    pub platforms: Vec<Platform>,
    pub capabilities: Capabilities,
    /// The clauses that it promises, if not all.
    pub claimed: Option<GlobSet>,
    /// Whether it promises to undo a change of the chip only by the next step.
    pub pins_late: bool,
    /// The policies that its description speaks of.
    pub declared: Vec<Arc<Policy>>,
    /// What it lacks, for each domain whose policies it cannot show.
    pub unshown: Vec<(Domain, String)>,
    /// The tools that its host offers the model.
    pub tools: Vec<String>,
    /// The tools and slash commands that its host has only with it.
    pub added_tools: Vec<String>,
    pub added_commands: Vec<String>,
    /// The tool that evaluates Python, whichever plugin supplies it.
    pub eval_tool: Option<String>,
    /// What a reader of the report should know.
    pub notes: Vec<String>,
    /// What its host fails to do with no plugin.
    pub host_faults: Faults,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Simulated,
    Plugin,
    Adapter,
}

/// Why a case is untested.
#[derive(Clone, Debug)]
pub struct Gap {
    pub reason: String,
    /// Whether the subject's author could close it by declaring more.
    pub declarable: bool,
    /// Whether nothing that the user does on this machine could close it.
    pub out_of_reach: bool,
}

impl std::fmt::Display for Gap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.reason)
    }
}

/// A subject gives it as its error when it finds the gap only on trying.
impl std::error::Error for Gap {}

impl Profile {
    /// A subject that promises every clause, and offers no tools of its own.
    pub fn new(name: &str, kind: Kind, host: &str, containment: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            host: host.to_owned(),
            containment: containment.to_owned(),
            platforms: vec![Platform::NATIVE],
            capabilities: Capabilities::new(),
            claimed: None,
            pins_late: false,
            declared: Vec::new(),
            unshown: Vec::new(),
            tools: Vec::new(),
            added_tools: Vec::new(),
            added_commands: Vec::new(),
            eval_tool: None,
            notes: Vec::new(),
            host_faults: Faults::default(),
        }
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn claims(&self, clause: ClauseId) -> bool {
        self.claimed
            .as_ref()
            .is_none_or(|claimed| claimed.is_match(&clause.id))
    }

    pub fn shows(&self, policy: &Policy) -> bool {
        self.can(match policy.governs {
            Domain::Calls => Capability::Calls,
            Domain::Kernel => Capability::Kernel,
        })
    }

    /// Says that a policy was not checked, and why.
    pub fn lack_of(&self, policy: &Policy) -> String {
        let cause = self
            .unshown
            .iter()
            .find(|(domain, _)| *domain == policy.governs);
        let cause = cause.map_or("it lacks the capability", |(_, cause)| cause);
        format!(
            "{} does not show the {} policy: {cause}",
            self.name, policy.name
        )
    }

    /// The platform whose rules this subject would run the case by.
    pub fn platform_for(&self, scenario: &Scenario) -> Result<Platform, Gap> {
        self.platforms
            .iter()
            .copied()
            .find(|&platform| scenario.suits(platform))
            .ok_or_else(|| {
                let wanted = scenario
                    .platforms
                    .iter()
                    .map(Platform::to_string)
                    .collect::<Vec<_>>()
                    .join(" or ");
                let remedy = if self.kind == Kind::Adapter {
                    "list it in the adapter's `platforms`"
                } else {
                    "run the check there"
                };
                Gap {
                    reason: format!("needs {wanted}: {remedy}"),
                    declarable: false,
                    out_of_reach: self.kind != Kind::Adapter,
                }
            })
    }

    pub fn gap(&self, world: &World<'_>) -> Option<Gap> {
        if !self.claims(world.scenario.clause) {
            return Some(Gap {
                reason: "not claimed: add it to `clauses` in dsh-conform.toml".into(),
                declarable: true,
                out_of_reach: false,
            });
        }
        if let Some(gap) = self.host_faults.gap(world.scenario) {
            return Some(gap);
        }
        let fits = fixtures::fits_on_disk(world);
        if self.kind == Kind::Plugin && !fits {
            return Some(Gap {
                reason: "needs a second drive, a share or a device: use an adapter".into(),
                declarable: false,
                out_of_reach: true,
            });
        }
        if self.kind == Kind::Plugin && variables::has_two_spellings(&world.setting.env) {
            return Some(Gap {
                reason: "needs one variable in two spellings, which a host cannot be given: use an adapter".into(),
                declarable: false,
                out_of_reach: true,
            });
        }
        let has_links = world.setting.files.iter().any(|file| {
            !matches!(
                file.kind,
                FileKind::Text { .. } | FileKind::Image | FileKind::Folder
            )
        });
        let is_link = |step: &Step| matches!(step.changes(), Some((_, Some(Fixture::Link { .. }))));
        let has_links = has_links || world.scenario.steps.iter().any(is_link);
        let mut needs = world.needs();
        if has_links && !(fits && self.can(Capability::Disk)) {
            needs.insert(Capability::Tree);
        }
        let missing = needs.into_iter().find(|&need| !self.can(need))?;
        Some(match (self.kind, declaration(missing)) {
            (Kind::Plugin, Some(key)) => Gap {
                reason: format!("not declared: set {key} in dsh-conform.toml"),
                declarable: true,
                out_of_reach: false,
            },
            (Kind::Plugin, None) if missing == Capability::RootWorkspace => Gap {
                reason: "needs a system that contains the host: run the check there".into(),
                declarable: false,
                out_of_reach: true,
            },
            (Kind::Plugin, None) => Gap {
                reason: format!(
                    "{} lacks `{}`: try a newer --host",
                    self.host,
                    text::word(&missing)
                ),
                declarable: false,
                out_of_reach: false,
            },
            _ => Gap {
                reason: format!(
                    "not declared: add `{}` to the adapter's capabilities",
                    text::word(&missing)
                ),
                declarable: true,
                out_of_reach: false,
            },
        })
    }
}

fn declaration(capability: Capability) -> Option<&'static str> {
    Some(match capability {
        Capability::Switch => "`rp.switch` to the plugin's commands",
        Capability::SwitchRequest => "`rp.requests.switch`",
        Capability::Bind => "`rp.requests.bind`",
        Capability::Follow => "`rp.requests.follow`",
        Capability::Selection => "`rp.requests.selection`",
        Capability::Notice => "`rp.requests.notice`",
        Capability::Note => "`rp.note_file`, `rp.requests.read_note` and `rp.requests.edit_note`",
        Capability::Api => "`rp.requests.api`",
        Capability::Python => "a setting or variable to \"${python}\"",
        _ => return None,
    })
}
