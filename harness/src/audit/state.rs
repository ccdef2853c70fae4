//! Whether RP was on, from one log's own evidence. RP has no event of its own: it shows as
//! commands, as the note in the prompt, and in what happens to the sandbox.

use dsh_guard::SandboxMode;
use serde::Serialize;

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
}

#[derive(Debug, Default)]
pub struct Timeline {
    /// One for each change.
    past: Vec<Moment>,
    now: Moment,
    /// `/rp` need not hold before the next step.
    is_entering: bool,
    /// Whether the next change of the sandbox is the user's.
    is_chipping: bool,
}

impl Timeline {
    pub fn now(&self, time: u64) -> Moment {
        Moment { time, ..self.now }
    }

    pub fn at(&self, time: u64) -> Moment {
        let known = self.past.partition_point(|moment| moment.time <= time);
        Moment { time, ..known.checked_sub(1).map(|index| self.past[index]).unwrap_or_default() }
    }

    /// The start, and each change after it.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        [Moment::default()].into_iter().chain(self.past.iter().copied())
    }

    /// `/rp` with these arguments has succeeded.
    pub fn switched(&mut self, time: u64, arguments: &str) {
        self.is_entering = matches!(arguments, "" | "on");
        match arguments {
            "" | "on" => {}
            "off" => self.set(time, Rp::Off),
            _ => self.set(time, Rp::Unknown),
        }
    }

    pub fn step_started(&mut self, time: u64) {
        if std::mem::take(&mut self.is_entering) {
            self.set(time, Rp::On);
        }
    }

    pub fn prompt(&mut self, time: u64, has_note: bool) {
        let had_note = std::mem::replace(&mut self.now.has_note, has_note);
        // A note that goes away may have been switched off, or only edited.
        let without = if had_note && self.now.rp == Rp::On { Rp::Unknown } else { self.now.rp };
        self.set(time, if has_note { Rp::On } else { without });
    }

    pub fn chip(&mut self, is_chipping: bool) {
        self.is_chipping = is_chipping;
    }

    pub fn sandbox(&mut self, time: u64, mode: SandboxMode) {
        let by_user = std::mem::take(&mut self.is_chipping);
        match (mode, self.now.rp) {
            _ if self.is_entering => {}
            // A card's switch leaves only this trace, and under a read-only sandbox it leaves none.
            (SandboxMode::ReadOnly, Rp::Off) => self.set(time, Rp::Unknown),
            (SandboxMode::ReadOnly, _) => {}
            (_, Rp::On) if by_user => self.now.chip = Some(mode),
            _ => self.set(time, Rp::Off),
        }
    }

    fn set(&mut self, time: u64, rp: Rp) {
        self.now = Moment { time, rp, chip: self.now.chip.filter(|_| rp == Rp::On), ..self.now };
        if self.past.last().is_none_or(|last| (last.rp, last.has_note) != (rp, self.now.has_note)) {
            self.past.push(self.now);
        }
    }
}
