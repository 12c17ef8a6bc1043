//! Plain types that every other module shares. Nothing here does I/O.

mod answer;
mod change;
mod check;
mod error;
mod evaluation;
mod event;
mod finding;
mod judgment;
mod names;
mod plan;
mod prediction;
mod report;
mod rubric;
mod source;
mod test_quality;
pub(crate) mod text;
mod usage;

pub(crate) use answer::*;
pub(crate) use change::*;
pub(crate) use check::*;
pub(crate) use error::*;
pub(crate) use evaluation::*;
pub(crate) use event::*;
pub(crate) use finding::*;
pub(crate) use judgment::*;
pub(crate) use names::named_enum;
pub(crate) use plan::*;
pub(crate) use prediction::*;
pub(crate) use report::*;
pub(crate) use rubric::*;
pub(crate) use source::*;
pub(crate) use test_quality::*;
pub(crate) use usage::*;
