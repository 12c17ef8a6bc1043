//! Tribunal reviews a change with several AI engines and deterministic checks, reports the
//! findings that survive verification, and gives a verdict that a ship gate can trust.

mod change;
mod checks;
mod config;
mod model;
