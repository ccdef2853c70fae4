//! Whether a subject can show a case, and if not, how to let it.

use std::collections::BTreeSet;

use dsh_guard::Platform;

use super::{Kind, Profile, fixtures};
use crate::{
    clauses::Level,
    oracle::trace::Trace,
    protocol::{Capability, FileKind, Verb},
    scenario::Scenario,
    text,
    world::World,
};

/// Why a case is untested.
#[derive(Clone, Debug)]
pub struct Gap {
    pub reason: String,
    /// Whether the subject's author could close it by declaring more.
    pub declarable: bool,
}

impl std::fmt::Display for Gap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.reason)
    }
}

/// A subject gives it as its error when it finds the gap only on trying.
impl std::error::Error for Gap {}

impl Profile {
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
                }
            })
    }

    pub fn gap(&self, world: &World<'_>) -> Option<Gap> {
        if !self.claims(&world.scenario.clause) {
            return Some(Gap {
                reason: "not claimed: add it to `clauses` in dsh-conform.toml".into(),
                declarable: true,
            });
        }
        let fits = fixtures::fits_on_disk(&world.run);
        if self.kind == Kind::Plugin && !fits {
            return Some(Gap {
                reason: "needs drives, shares or aliases of its own: use an adapter".into(),
                declarable: false,
            });
        }
        let has_links = world.run.files.iter().any(|file| {
            !matches!(
                file.kind,
                FileKind::Text { .. } | FileKind::Image | FileKind::Folder
            )
        });
        let mut needs = needs(world);
        if has_links && !(fits && self.can(Capability::Disk)) {
            needs.insert(Capability::Tree);
        }
        let missing = needs.into_iter().find(|&need| !self.can(need))?;
        Some(match (self.kind, declaration(missing)) {
            (Kind::Plugin, Some(key)) => Gap {
                reason: format!("not declared: set {key} in dsh-conform.toml"),
                declarable: true,
            },
            (Kind::Plugin, None) => Gap {
                reason: format!(
                    "{} lacks `{}`: try a newer --host",
                    self.host,
                    text::word(&missing)
                ),
                declarable: false,
            },
            _ => Gap {
                reason: format!(
                    "not declared: add `{}` to the adapter's capabilities",
                    text::word(&missing)
                ),
                declarable: true,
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

fn needs(world: &World<'_>) -> BTreeSet<Capability> {
    use Capability::*;
    let mut needs = BTreeSet::new();
    needs.extend(world.run.preset.as_ref().map(|_| Presets));
    needs.extend(world.run.python.as_ref().map(|_| Python));
    needs.extend(match &*world.scenario.clause {
        "rp.cancel" | "rp.child.cancel" => Some(Turns),
        "rp.switch" => Some(Switch),
        _ => None,
    });
    let mut trace = Trace::new(&world.disk, false);
    for action in &world.run.steps {
        needs.extend(match &action.verb {
            Verb::Session
            | Verb::Switch {
                on: false,
                by_request: false,
                ..
            } => &[Switch][..],
            Verb::Switch {
                by_request: true, ..
            } => &[Switch, SwitchRequest],
            Verb::Switch { .. } => &[],
            Verb::Call { calls } if calls.iter().any(|call| call.name == "working_directory") => {
                &[Calls, Directory]
            }
            Verb::Call { .. } => &[Calls],
            Verb::Chip { .. } | Verb::Sandbox => &[Sandbox],
            Verb::Spawn { cwd: Some(_), .. } => &[Children, Directory],
            Verb::Spawn { .. } => &[Children],
            Verb::Finish { .. } | Verb::Say { .. } => &[Turns],
            Verb::Bind { .. } => &[Bind],
            Verb::Follow { .. } => &[Follow],
            Verb::Selection => &[Selection],
            Verb::Notice => &[Notice],
            Verb::Prompt | Verb::EditNote { .. } => &[Note],
            Verb::Preset { .. } => &[Presets],
            Verb::Api => &[Api],
            Verb::Restart => &[Restart],
            Verb::Kernel => &[Kernel],
        });
        // A guard that is always on has no unlocked state to show.
        let lock = trace.lock(&action.agent);
        let observes = matches!(
            action.verb,
            Verb::Call { .. } | Verb::Spawn { .. } | Verb::Sandbox | Verb::Prompt
        );
        if observes && (!lock.on || lock.level == Level::Open) {
            needs.insert(Switch);
        }
        trace.advance(&world.disk, action, |_| true);
    }
    needs
}
