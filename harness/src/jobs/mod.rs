//! What the command can be asked to do.

pub mod audit;
pub mod check;
pub mod decide;
mod demands;
pub mod doctor;
pub mod fuzz;
mod hosting;
pub mod probe;
pub mod target;

pub use demands::Demands;
