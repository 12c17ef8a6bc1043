//! Questions about a finding, and their answers.
//!
//! These are stored, printed as JSON and carried in forge comments: an added field needs a default.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Decision, Time, named_enum};

/// One question with its answer. A finding's conversation is a list of them, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Consultation {
    pub(crate) finding: String,
    pub(crate) at: Time,
    pub(crate) by: String,
    pub(crate) question: String,
    pub(crate) engine: String,
    pub(crate) answer: String,
    pub(crate) code: CodeShown,
    /// Empty unless the finding was sent back to be examined. No ruling here closes it.
    pub(crate) rulings: Vec<SecondOpinion>,
    /// The forge's comment that asked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<String>,
}

named_enum! {
    /// The code that a question was answered from.
    CodeShown {
        /// The repository as it was reviewed.
        Reviewed = "REVIEWED",
        /// The repository as it is now, since the reviewed version was not at hand.
        Current = "CURRENT",
        /// Only the lines that were stored with the review.
        Stored = "STORED",
    }
}

/// An examiner's ruling on a finding that somebody disputes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SecondOpinion {
    pub(crate) examiner: String,
    /// `unsure` also for an examiner that failed, and for a refutation that quotes no real code.
    pub(crate) ruling: Decision,
    pub(crate) reason: String,
    /// Empty unless it is code that exists.
    pub(crate) quote: String,
}

impl Consultation {
    pub(crate) fn is_refuted(&self) -> bool {
        self.rulings.iter().any(|it| it.ruling == Decision::Refuted)
    }
}

impl CodeShown {
    /// A warning for the reader of an answer that was not based on the repository as it was reviewed.
    pub(crate) fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Reviewed => None,
            Self::Current => Some(
                "This was answered from the code as it is now, and not as it was reviewed. Only a review finds it fixed.",
            ),
            Self::Stored => Some("This was answered from the review's stored lines alone, without the repository."),
        }
    }
}

impl SecondOpinion {
    pub(crate) fn verb(&self) -> &'static str {
        match self.ruling {
            Decision::Upheld => "upheld it",
            Decision::Refuted => "refuted it",
            Decision::Unsure => "did not settle it",
        }
    }
}

/// A usable answer in the role `ask`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct AskAnswer {
    pub(crate) answer: String,
    /// The question was a rebuttal, so the finding should be examined again.
    pub(crate) is_rebuttal: bool,
}
