//! The review pipeline. Every front end goes through [`Scope::new`] and [`run`].
//!
//! ```text
//! SCOPE → RUBRIC → FAN-OUT → NORMALIZE → CLUSTER → GROUND → ARBITRATE → FILTER → VERDICT
//! ```

mod advice;
mod arbitrate;
mod assemble;
mod assignment;
mod briefing;
mod cluster;
mod code;
mod context;
mod deliberate;
pub(crate) mod eval;
mod fan_out;
pub(crate) mod feedback;
mod filter;
pub(crate) mod gate;
mod ground;
mod history;
mod identity;
mod inspect;
mod judge;
mod lessons;
#[cfg(test)]
mod lessons_tests;
mod memo;
mod normalize;
mod open;
mod panel;
mod pipeline;
mod plan;
pub(crate) mod precedent;
mod prompt;
mod recording;
mod rubric;
mod scope;
mod session;
mod site;
mod verdict;
mod warnings;

pub(crate) use advice::advise;
pub(crate) use arbitrate::fix_instructions;
pub(crate) use assignment::{Assignment, SharedRubric};
pub(crate) use open::open_findings;
pub(crate) use panel::default_panel;
pub(crate) use pipeline::{Services, run};
pub(crate) use plan::plan;
pub(crate) use prompt::render_template;
pub(crate) use recording::Recording;
pub(crate) use scope::{Answers, Options, RubricChoice, Scope, kept_intent};
