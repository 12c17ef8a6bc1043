//! Caps on what engines may be asked for.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) struct Budget {
    pub(crate) calls_per_run: usize,
    pub(crate) usd_per_run: f64,
    /// The most dollars for each day in UTC, over all runs that share the store.
    pub(crate) usd_per_day: f64,
    /// The most calls for each day, counted in the same way. By default there is no such cap.
    pub(crate) calls_per_day: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct BudgetLayer {
    /// The most calls that one review may make.
    calls_per_run: Option<usize>,
    /// The most dollars that one review may spend.
    pub(super) usd_per_run: Option<f64>,
    /// The most dollars for each day in UTC, over all processes that share the store.
    pub(super) usd_per_day: Option<f64>,
    /// The most calls for each day, counted likewise. By default there is no such cap.
    calls_per_day: Option<u64>,
}

impl Budget {
    pub(super) fn with(self, layer: BudgetLayer) -> Self {
        Self {
            calls_per_run: layer.calls_per_run.unwrap_or(self.calls_per_run),
            usd_per_run: layer.usd_per_run.unwrap_or(self.usd_per_run),
            usd_per_day: layer.usd_per_day.unwrap_or(self.usd_per_day),
            calls_per_day: layer.calls_per_day.or(self.calls_per_day),
        }
    }

    pub(super) fn min(self, other: Self) -> Self {
        Self {
            calls_per_run: self.calls_per_run.min(other.calls_per_run),
            usd_per_run: self.usd_per_run.min(other.usd_per_run),
            usd_per_day: self.usd_per_day.min(other.usd_per_day),
            calls_per_day: self.calls_per_day.into_iter().chain(other.calls_per_day).min(),
        }
    }
}
