//! The things that can be checked. Each reports what happened and never judges.

pub mod adapter;
pub mod description;
pub mod dsh;
mod fixtures;
mod peer;
mod profile;
pub mod protocol;
pub mod simulated;
mod windows;

use anyhow::Result;

pub use profile::{Gap, Kind, Profile};

use crate::scenario::world::World;
use protocol::Observation;

pub trait Subject: Send {
    fn profile(&self) -> &Profile;

    fn observe(&mut self, world: &World<'_>) -> Result<Observation>;

    /// Cases that each restart the host. A subject may let them share one restart.
    fn observe_restarts(&mut self, worlds: &[&World<'_>]) -> Vec<Result<Observation>> {
        worlds.iter().map(|world| self.observe(world)).collect()
    }

    /// Whether each kernel case like this one costs a boot, since variables that come later go unseen.
    fn boots_for_variables(&mut self, _like: &World<'_>) -> bool {
        false
    }

    /// Forgets every case so far. False if it never remembers one.
    fn start_afresh(&mut self) -> bool {
        false
    }

    /// Ends the work, and tells what went wrong outside any case.
    fn finish(&mut self) -> Vec<String> {
        Vec::new()
    }
}
