//! The record of engine calls, and what they cost.

use serde::{Deserialize, Serialize};

use super::{Role, named_enum};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Usage {
    pub(crate) input_tokens: u64,
    /// The part of the input that was read from the vendor's cache.
    #[serde(default)]
    pub(crate) cached_tokens: u64,
    /// The part of the input that was written to that cache.
    #[serde(default)]
    pub(crate) cache_write_tokens: u64,
    pub(crate) output_tokens: u64,
    /// Unknown unless the engine reports it or its prices are known.
    pub(crate) usd: Option<f64>,
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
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

named_enum! {
    /// What an engine could see when it answered.
    EngineAccess { Repository = "REPOSITORY", PromptOnly = "PROMPT_ONLY" }
}

/// Something that an engine had to do without. Each holds the cause and the cure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) enum Limitation {
    /// It was meant to read the repository, and could not.
    Repository(String),
    Other(String),
}

/// One attempt to get an answer from an engine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) limitations: Vec<Limitation>,
}

/// The result of asking an engine one real question, to check that it works.
#[derive(Debug, Serialize)]
pub(crate) struct LiveCheck {
    pub(crate) error: Option<String>,
    pub(crate) access: EngineAccess,
    pub(crate) warnings: Vec<String>,
    pub(crate) usage: Usage,
}
