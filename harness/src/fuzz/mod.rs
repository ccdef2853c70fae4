//! Finding the mistakes that no scenario was written for.
//!
//! One [generator](generate) turns bytes into scenarios, and the oracle says what each step should
//! give. The same scenarios feed the cargo-fuzz [`properties`] and a [`campaign`] against a plugin.

mod annotate;
pub mod campaign;
pub mod generate;
pub mod properties;
mod shrink;
