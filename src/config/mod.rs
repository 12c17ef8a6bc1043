//! Configuration: its layers, and who may set what.

mod budget;
pub(crate) mod file;
pub(crate) mod yaml;

pub(crate) use budget::Budget;
