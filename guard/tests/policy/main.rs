//! A policy of the user's own.

mod bash;
mod commands;
mod effects;
mod file;
mod hostile;
mod hosts;
mod paths;
mod redact;
mod support;
