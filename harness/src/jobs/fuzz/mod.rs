//! Finding the mistakes that no scenario was written for.
//!
//! The same generated scenarios feed the cargo-fuzz [`properties`] and a [`campaign`] against a plugin.

pub mod campaign;
mod confirm;
pub mod properties;
mod shrink;

pub use confirm::Example;
