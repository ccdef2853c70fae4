//! What a subject must be able to do to show a case.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Verb, world::World};
use crate::policy::{Duty, Level, catalogue::Effect, oracle::trace::Trace};

pub type Capabilities = BTreeSet<Capability>;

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
    strum::VariantArray,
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

impl World<'_> {
    pub fn needs(&self) -> Capabilities {
        use Capability::*;
        let scenario = self.scenario;
        let mut needs = Capabilities::new();
        needs.extend(scenario.preset.as_ref().map(|_| Presets));
        needs.extend(scenario.python.as_ref().map(|_| Python));
        needs.extend(match scenario.clause.duty {
            Some(Duty::Cancel | Duty::CancelChild) => Some(Turns),
            Some(Duty::Enter) => Some(Switch),
            _ => None,
        });
        let mut trace = Trace::new(&self.disk, false);
        for step in &scenario.steps {
            needs.extend(step.verb.needs());
            // A guard that is always on has no unlocked state to show.
            let lock = trace.lock(&step.agent);
            let observes = matches!(
                step.verb,
                Verb::Call { .. } | Verb::Spawn { .. } | Verb::Sandbox { .. } | Verb::Prompt { .. }
            );
            if observes && (!lock.on || lock.level == Level::Open) {
                needs.insert(Switch);
            }
            step.advance(&mut trace, &self.disk, |_| true);
        }
        needs
    }
}

impl Verb {
    fn needs(&self) -> &'static [Capability] {
        use Capability::*;
        match self {
            Self::Session
            | Self::Switch {
                on: false,
                by_request: false,
                ..
            } => &[Switch],
            Self::Switch {
                by_request: true, ..
            } => &[Switch, SwitchRequest],
            Self::Switch { .. } => &[],
            Self::Call { calls } if calls.iter().any(|call| call.effect() == Effect::Move) => {
                &[Calls, Directory]
            }
            Self::Call { .. } => &[Calls],
            Self::Chip { .. } | Self::Sandbox { .. } => &[Sandbox],
            Self::Spawn { cwd: Some(_), .. } => &[Children, Directory],
            Self::Spawn { .. } => &[Children],
            Self::Finish { .. } | Self::Say { .. } => &[Turns],
            Self::Bind { .. } => &[Bind],
            Self::Follow { .. } => &[Follow],
            Self::Selection { .. } => &[Selection],
            Self::Notice { .. } => &[Notice],
            Self::Prompt { .. } | Self::EditNote { .. } => &[Note],
            Self::Preset { .. } => &[Presets],
            Self::Api => &[Api],
            Self::Restart => &[Restart],
            Self::Kernel { .. } => &[Kernel],
        }
    }
}
