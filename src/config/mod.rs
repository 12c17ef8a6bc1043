//! Configuration: its layers, and who may set what.

mod budget;
mod checks;
pub(crate) mod file;
pub(crate) mod yaml;

pub(crate) use budget::Budget;
pub(crate) use checks::{Analyser, CheckName, ChecksPolicy, Patterns, ResultFormat};
