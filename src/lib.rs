//! Tribunal reviews a change with several AI engines and deterministic checks, reports the
//! findings that survive verification, and gives a verdict that a ship gate can trust.
//!
//! Its interface is the `tribunal` command and its JSON reports; `docs/design.md` has the code map.

mod calibrate;
mod change;
mod checks;
mod cli;
mod config;
mod daemon;
mod engine;
mod folder;
mod forge;
mod keyed;
mod mcp;
mod model;
mod pair;
mod process;
mod report;
mod response;
mod review;
mod rewrite;
mod shadow;
mod store;
mod task;
#[cfg(test)]
mod testing;

pub use cli::main;
