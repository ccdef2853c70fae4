//! What any program needs: files, text, threads and other programs.

pub mod files;
pub mod interrupt;
pub mod json;
pub mod links;
pub mod output;
pub mod parallel;
pub mod placeholders;
pub mod program;
pub mod progress;
pub mod scratch;
pub mod text;
pub mod watch;
