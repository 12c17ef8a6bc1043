//! The review pipeline. Every front end goes through [`Scope::new`] and [`run`].
//!
//! ```text
//! SCOPE → RUBRIC → FAN-OUT → NORMALIZE → CLUSTER → GROUND → ARBITRATE → FILTER → VERDICT
//! ```

mod advice;
mod ask;
mod assemble;
pub(crate) mod audit;
pub(crate) mod conversation;
pub(crate) mod eval;
mod extent;
pub(crate) mod feedback;
pub(crate) mod gate;
mod history;
#[cfg(test)]
mod model_test;
mod open;
#[cfg(test)]
mod panel_tests;
mod pipeline;
mod prepare;
mod sift;
mod site;
mod warnings;

pub(crate) use advice::advise;
pub(crate) use ask::proof::{run_proof, try_proofs};
pub(crate) use open::open_findings;
pub(crate) use pipeline::{Services, run};
pub(crate) use prepare::assignment::{Assignment, SharedRubric};
pub(crate) use prepare::panel::default_panel;
pub(crate) use prepare::plan::plan;
pub(crate) use prepare::prompt::render_template;
pub(crate) use prepare::recording::Recording;
pub(crate) use prepare::scope::{Answers, Options, RubricChoice, Scope, kept_intent};
pub(crate) use sift::arbitrate::fix_instructions;
