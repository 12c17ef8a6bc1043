//! The result of `eval`.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct Evaluation {
    pub(crate) changes: usize,
    pub(crate) shipped: usize,
    /// The figures of the whole panel. If the input has no labels, this is null and `engines` is empty.
    pub(crate) panel: Option<Measurement>,
    /// The figures of each engine on its own.
    pub(crate) engines: Vec<Measurement>,
    /// What may have lowered the figures, such as an engine that failed.
    pub(crate) problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Measurement {
    pub(crate) name: String,
    pub(crate) shipped: usize,
    pub(crate) precision: f64,
    pub(crate) recall: f64,
    pub(crate) f1: f64,
    pub(crate) f1_interval: [f64; 2],
    pub(crate) usd: Option<f64>,
    pub(crate) tokens: Option<u64>,
}
