//! Configuration: its layers, and who may set what.

mod budget;
pub(crate) mod engine;
pub(crate) mod file;
pub(crate) mod yaml;

pub(crate) use budget::Budget;
pub(crate) use engine::{EngineEntry, EngineProblem, EngineSpec, resolve_engines};
