//! Measures review quality on labelled changes: from recorded findings, or with the real panel.

mod data;
mod live;
mod recorded;
mod score;

pub(crate) use data::Dataset;
pub(crate) use live::live;
pub(crate) use recorded::recorded;
