//! The result of `eval`.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct Evaluation {
    pub(crate) changes: usize,
    pub(crate) shipped: usize,
    /// Null, and no engines, for input without labels.
    pub(crate) panel: Option<Measurement>,
    /// Each engine on its own.
    pub(crate) engines: Vec<Measurement>,
    /// Engines that failed, which lowers their recall.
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
