//! A second model of the policies, written from their rulings. It shares no code with the guard,
//! so each can catch the other. The judge asks it what is protected; the fuzzers, what to expect.

pub mod disk;
pub mod env;
pub mod rulings;
pub mod trace;
