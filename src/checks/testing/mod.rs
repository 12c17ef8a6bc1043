//! What the change does to the tests, and how good they are.

mod cases;
pub(super) mod delta;
pub(super) mod quality;
#[cfg(test)]
mod tests;

pub(super) use cases::{Case, has_tests};
