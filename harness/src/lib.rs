//! Checks that a DSH plugin keeps its safety promises.
//!
//! The modules are rooms, listed from the top. Each uses only those below it, which
//! `tests/rooms.rs` holds. docs/architecture.md tells how a case goes through them.
//!
//! The command is the supported interface. This library serves it, its tests and its fuzz targets.

pub mod report;

pub mod jobs;

pub mod judge;

pub mod subject;

pub mod scenario;

pub mod policy;

pub mod support;
