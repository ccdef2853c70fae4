//! What a subject must be able to do to show a case.

use std::{borrow::Cow, collections::BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Verb, world::World};
use crate::policy::{Duty, Expect, Level, catalogue::Effect, oracle::trace::Trace};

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
    /// It answers `session`. `switch` implies this.
    Sessions,
    /// It answers `change`, on the real disk if the run has a `root`.
    Changes,
    /// It gives a call the `id` that the step names.
    CallIds,
    /// It answers `compact`.
    Compaction,
    /// It answers `fork`.
    Forks,
    /// It honours a run's `boot`.
    Boots,
    /// It honours a run's `lax_neighbour`.
    Neighbours,
    /// It answers `end_kernel`, and `kernel` as one step among others.
    KernelLife,
    /// It honours a call's `approved`.
    Approvals,
    /// It honours a call's `returns`, and reports the `result`.
    Results,
    /// It honours a call's `via`.
    Detours,
    /// It takes the tree's folder `~` for the user's home.
    Home,
    /// It can open a session at the root of the disk.
    RootWorkspace,
}

impl World<'_> {
    pub fn needs(&self) -> Capabilities {
        use Capability::*;
        let scenario = self.scenario;
        let mut needs = Capabilities::new();
        needs.extend(scenario.preset.as_ref().map(|_| Presets));
        needs.extend(scenario.python.as_ref().map(|_| Python));
        needs.extend(scenario.boot.map(|_| Boots));
        needs.extend(self.setting.home.as_ref().map(|_| Home));
        needs.extend(scenario.works_at_root().then_some(RootWorkspace));
        needs.extend(scenario.lax_neighbour.then_some(Neighbours));
        needs.extend((scenario.starts_kernel() && scenario.steps.len() > 1).then_some(KernelLife));
        needs.extend(match scenario.clause.duty {
            Some(Duty::Cancel | Duty::CancelChild) => Some(Turns),
            Some(Duty::Enter) => Some(Switch),
            _ => None,
        });
        let (mut trace, mut disk) = (Trace::new(&self.disk, false), Cow::Borrowed(&self.disk));
        for step in &scenario.steps {
            needs.extend(step.verb.needs());
            needs.extend(step.calls().iter().flat_map(Call::needs));
            // A guard that is always on has no unlocked state to show.
            let lock = trace.lock(&step.agent);
            let observes = matches!(
                step.verb,
                Verb::Call { .. } | Verb::Spawn { .. } | Verb::Sandbox { .. } | Verb::Prompt { .. }
            );
            if observes && !scenario.starts_kernel() && (!lock.on || lock.level == Level::Open) {
                needs.insert(Switch);
            }
            step.advance(&mut trace, &mut disk, |_| true);
        }
        needs
    }
}

impl Call {
    fn needs(&self) -> impl Iterator<Item = Capability> {
        let needs_a_yes = self.approved && self.expect == Expect::Ask;
        let needs = [
            self.id.as_ref().map(|_| Capability::CallIds),
            self.returns.as_ref().map(|_| Capability::Results),
            self.via.map(|_| Capability::Detours),
            needs_a_yes.then_some(Capability::Approvals),
            (self.expect == Expect::Redact).then_some(Capability::Results),
        ];
        needs.into_iter().flatten()
    }
}

impl Verb {
    fn needs(&self) -> &'static [Capability] {
        use Capability::*;
        match self {
            Self::Session => &[Sessions],
            Self::Switch {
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
            Self::Change { .. } => &[Changes],
            Self::Compact => &[Compaction],
            Self::Fork { .. } => &[Forks],
            Self::EndKernel { .. } => &[Kernel, KernelLife],
            Self::Api => &[Api],
            Self::Restart => &[Restart],
            Self::Kernel { .. } => &[Kernel],
        }
    }
}
