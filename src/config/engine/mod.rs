//! Engines as configured: the presets, merged with the user's entries.

mod entry;
mod resolve;
pub(crate) mod script;
mod spec;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use entry::Auth;
pub(super) use entry::EngineEntry;
pub(super) use resolve::resolve_engines;
pub(crate) use spec::{ApiSpec, Backend, CliSpec, EngineSpec, Protocol, Vendor};
