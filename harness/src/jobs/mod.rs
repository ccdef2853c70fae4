//! What the command can be asked to do.

pub mod audit;
pub mod check;
pub mod decide;
mod demands;
pub mod fuzz;
pub mod target;

pub use demands::Demands;
