//! What engines are asked for, and their answers once read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Claim, Impact, Severity, named_enum};

named_enum! {
    Role {
        Rubric = "rubric",
        Review = "review",
        Verify = "verify",
        Fix = "fix",
        Confirm = "confirm",
        Ask = "ask",
        ShadowDeveloper = "shadow-developer",
        ShadowReviewer = "shadow-reviewer",
        Prove = "prove",
    }
}

/// A usable answer in the role `review`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReviewAnswer {
    /// The files of the request that the engine says it read, spelled as in the request.
    pub(crate) reviewed: Vec<String>,
    /// The defects that the engine claims. Their paths are as the engine wrote them.
    pub(crate) claims: Vec<Claim>,
    /// Entries of `findings` that could not be read as a finding.
    pub(crate) malformed: Vec<MalformedFinding>,
    /// The score, from 1 to 5, of each criterion in the request that the engine scored.
    pub(crate) scores: BTreeMap<String, f64>,
    /// Set when the engine holds that the change does not match its intent.
    pub(crate) intent_objection: Option<IntentObjection>,
    /// Whether the engine gave a verdict on the intent at all.
    pub(crate) intent_judged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MalformedFinding {
    /// The entry as JSON, shortened.
    pub(crate) raw: String,
    pub(crate) problem: String,
    /// Whether the entry is rated high or critical, or is a plain sentence that has one of those words.
    #[serde(default)]
    pub(crate) is_serious: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IntentObjection {
    pub(crate) reason: String,
}

named_enum! {
    Decision { Upheld = "upheld", Refuted = "refuted", Unsure = "unsure" }
}

/// An examiner's ruling on one claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ruling {
    /// The id that the request gave to the claim.
    pub(crate) claim: String,
    pub(crate) decision: Decision,
    pub(crate) reason: String,
    pub(crate) quote: String,
    pub(crate) impact: Option<Impact>,
    pub(crate) trigger: String,
    pub(crate) severity: Option<Severity>,
    /// The claim is true but is only a matter of style.
    pub(crate) style_only: bool,
    /// The proposed fix would not address the defect.
    pub(crate) fix_misses: bool,
    /// The rule that the claim cites is not broken.
    #[serde(default)]
    pub(crate) rule_misses: bool,
    /// The id of another claim of the review about the same defect.
    pub(crate) same_as: Option<String>,
}
