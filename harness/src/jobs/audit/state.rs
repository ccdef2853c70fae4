//! Whether RP was on, from one log's own evidence. RP has no event of its own: it shows as
//! commands, as the note in the prompt, and in what happens to the sandbox.

use std::collections::HashSet;

use dsh_guard::SandboxMode;
use serde::Serialize;

use super::switch::Turned;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rp {
    #[default]
    Off,
    Unknown,
    On,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub time: u64,
    pub rp: Rp,
    pub has_note: bool,
    /// What the user set the chip to while RP was on.
    pub chip: Option<SandboxMode>,
    /// Whether the sandbox has widened by itself since the last pin: the card's switch, or a bug.
    pub is_widened: bool,
}

#[derive(Debug, Default)]
pub struct Timeline {
    /// One for each change.
    past: Vec<Moment>,
    now: Moment,
    /// The command need not hold before the next step.
    is_entering: bool,
    /// Whether the next change of the sandbox is the user's.
    is_chipping: bool,
    is_read_only: bool,
    /// Whether the user has widened the sandbox since the last pin.
    is_chipped_open: bool,
    /// Whether this plugin is known to write a note while RP is on.
    expects_note: bool,
    is_in_turn: bool,
    /// Whether the sandbox was pinned while a step was being prepared, which only RP does.
    pinned_for_next_step: bool,
    pinned_for_this_step: bool,
    /// Whether RP is taken as off only because the note went away.
    left_quietly: bool,
    /// The latest prompt, if it held the note.
    noted_prompt: Option<String>,
}

impl Timeline {
    pub fn now(&self, time: u64) -> Moment {
        Moment { time, ..self.now }
    }

    pub fn at(&self, time: u64) -> Moment {
        let known = self.past.partition_point(|moment| moment.time <= time);
        Moment {
            time,
            ..known
                .checked_sub(1)
                .map(|index| self.past[index])
                .unwrap_or_default()
        }
    }

    /// The start, and each change after it.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        [Moment::default()]
            .into_iter()
            .chain(self.past.iter().copied())
    }

    /// The switch's command has succeeded.
    pub fn switched(&mut self, time: u64, turned: Turned, promises_note: bool) {
        self.is_entering = turned == Turned::On;
        self.expects_note |= promises_note;
        (self.now.is_widened, self.is_chipped_open, self.left_quietly) = (false, false, false);
        match turned {
            Turned::On => {}
            Turned::Off => self.set(time, Rp::Off),
            Turned::EitherWay => self.set(time, Rp::Unknown),
        }
    }

    pub fn turn_started(&mut self) {
        self.is_in_turn = true;
    }

    pub fn turn_ended(&mut self, time: u64, by_guard: bool) {
        (self.is_in_turn, self.pinned_for_next_step) = (false, false);
        // A guard is still at work, so the note may only have been emptied.
        if by_guard && self.left_quietly && self.now.rp == Rp::Off {
            self.set(time, Rp::Unknown);
        }
    }

    /// If the step's prompt differs from the last, it is logged next and has the last word.
    pub fn step_started(&mut self, time: u64) {
        self.is_chipping = false;
        self.pinned_for_this_step = std::mem::take(&mut self.pinned_for_next_step);
        if std::mem::take(&mut self.is_entering) {
            self.set(time, self.state_after_entering());
        } else if self.now.has_note && self.now.rp == Rp::Unknown {
            self.set(time, Rp::On);
        }
    }

    /// The card's switch may have undone the command before any step.
    fn state_after_entering(&self) -> Rp {
        match (self.now.is_widened, self.expects_note) {
            _ if self.now.has_note || self.pinned_for_this_step => Rp::On,
            (true, true) if !self.is_chipped_open => Rp::Off,
            (true, _) => Rp::Unknown,
            // The note may be the user's own, or the card may have left the sandbox as it was.
            (false, true) if self.is_read_only => Rp::Unknown,
            (false, _) => Rp::On,
        }
    }

    /// Returns whether this prompt ends RP, or may, with no command to say when.
    pub fn prompt(&mut self, time: u64, text: String, has_note: bool) -> bool {
        self.now.has_note = has_note;
        if has_note {
            (self.noted_prompt, self.expects_note, self.left_quietly) = (Some(text), true, false);
            self.set(time, Rp::On);
            return false;
        }
        let Some(before) = self.noted_prompt.take().filter(|_| self.now.rp != Rp::Off) else {
            self.set(time, self.now.rp);
            return false;
        };
        let may_be_edited = !self.now.is_widened && has_new_lines(&before, &text);
        // A guard that the chip lifts drops its note too.
        let is_off = !(may_be_edited || self.pinned_for_this_step || self.is_chipped_open);
        self.left_quietly = is_off && !self.now.is_widened;
        self.set(time, if is_off { Rp::Off } else { Rp::Unknown });
        true
    }

    pub fn chip(&mut self, is_chipping: bool) {
        self.is_chipping = is_chipping;
    }

    pub fn sandbox(&mut self, time: u64, mode: SandboxMode) {
        let by_user = std::mem::take(&mut self.is_chipping);
        self.is_read_only = mode == SandboxMode::ReadOnly;
        match (self.is_read_only, by_user) {
            (true, true) => {}
            (true, false) => self.pinned(time),
            (false, true) => {
                self.is_chipped_open = true;
                self.now.chip = Some(mode).filter(|_| self.now.rp == Rp::On);
            }
            (false, false) => {
                self.now.is_widened = true;
                // With a note, the next prompt tells the card's switch from a bug.
                if self.now.rp == Rp::On && !self.now.has_note {
                    self.set(time, Rp::Unknown);
                }
            }
        }
    }

    fn pinned(&mut self, time: u64) {
        (self.now.is_widened, self.is_chipped_open) = (false, false);
        self.pinned_for_next_step = self.is_in_turn;
        // The card's switch leaves only this trace.
        if self.now.rp == Rp::Off && !self.is_entering {
            self.set(time, Rp::Unknown);
        }
    }

    fn set(&mut self, time: u64, rp: Rp) {
        self.now = Moment {
            time,
            rp,
            chip: self.now.chip.filter(|_| rp == Rp::On),
            ..self.now
        };
        if self
            .past
            .last()
            .is_none_or(|last| (last.rp, last.has_note) != (rp, self.now.has_note))
        {
            self.past.push(self.now);
        }
    }
}

fn has_new_lines(before: &str, after: &str) -> bool {
    let known: HashSet<_> = before.lines().collect();
    after
        .lines()
        .any(|line| !line.is_empty() && !known.contains(line))
}
