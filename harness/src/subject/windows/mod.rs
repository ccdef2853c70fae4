//! What it takes to play a case on a real Windows. It is compiled and tested on every system.

pub mod drive;
pub mod launch_folder;
pub mod python;
pub mod short_names;
pub mod variables;
