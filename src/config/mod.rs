//! Configuration: its layers, and who may set what.

mod budget;
pub(crate) mod file;
mod patterns;
pub(crate) mod yaml;

pub(crate) use budget::Budget;
pub(crate) use patterns::Patterns;

/// The repository's own settings, at its root.
pub(crate) const POLICY_FILE: &str = ".tribunal.yaml";
