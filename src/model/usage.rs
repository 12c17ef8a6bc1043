//! The record of engine calls, and what they cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Role, named_enum};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Usage {
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
    /// Unknown unless the engine reports it or has configured prices.
    pub(crate) usd: Option<f64>,
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            usd: [self.usd, other.usd].into_iter().flatten().reduce(|a, b| a + b),
        }
    }
}

named_enum! {
    /// Why an engine gave no usable answer.
    FailureKind {
        NotInstalled = "NOT_INSTALLED",
        /// Not logged in, or the key is missing or refused.
        Auth = "AUTH",
        Throttled = "THROTTLED",
        Quota = "QUOTA",
        /// The server failed, is overloaded or cannot be reached.
        Unavailable = "UNAVAILABLE",
        Timeout = "TIMEOUT",
        Truncated = "TRUNCATED",
        /// The model or its safety filter declined.
        Declined = "DECLINED",
        /// Empty, prose, or not the shape that was asked for.
        Unusable = "UNUSABLE",
        /// A cap on calls, turns or spend was reached.
        Budget = "BUDGET",
        Cancelled = "CANCELLED",
        /// Anything else, such as a crash or a rejected request.
        Failed = "FAILED",
    }
}

/// One attempt to get an answer from an engine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Call {
    pub(crate) engine: String,
    pub(crate) role: Role,
    /// The model that answered, where the engine says.
    pub(crate) model: Option<String>,
    /// The raw answer, usable or not.
    pub(crate) answer: Option<String>,
    pub(crate) failure: Option<(FailureKind, String)>,
    pub(crate) usage: Usage,
    pub(crate) seconds: f64,
    /// Taken from the store, so that nothing was sent or paid.
    pub(crate) cached: bool,
}
