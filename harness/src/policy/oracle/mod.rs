//! What a policy demands of each step, worked out from its data and its rulings. It shares no logic
//! with the guard, so each can catch the other. The judge asks it what is protected; the
//! generators and `audit`, what to expect.

pub mod disk;
pub mod entries;
pub mod env;
pub mod patterns;
pub mod rulings;
mod sandbox;
#[cfg(test)]
mod tests;
pub mod trace;
pub mod tree;
