//! Caps on what engines may be asked for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Budget {
    pub(crate) calls_per_run: usize,
    pub(crate) usd_per_run: f64,
    /// Over all runs that share the store, for each day in UTC.
    pub(crate) usd_per_day: f64,
}
