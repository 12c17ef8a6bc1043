//! The gate's answer, and what it rests on. Programs depend on these fields: add, but never rename.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Disposition, Finding, FindingDetails, Reason, Severity, Time, Verdict, named_enum};

/// Identifies the exact content of a change: its base and head trees, or a patch that applies to no known tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ContentId {
    pub(crate) repository: String,
    /// The same digest as `Change::digest`.
    pub(crate) digest: String,
}

named_enum! {
    /// From the mildest to the gravest.
    GateOutcome {
        Passed = "PASSED",
        NeedsHuman = "NEEDS_HUMAN",
        Failed = "FAILED",
        Refused = "REFUSED",
        /// No review of the content meets the policy.
        NoReview = "NO_REVIEW",
    }
}

impl From<Verdict> for GateOutcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Approve => Self::Passed,
            Verdict::NeedsHuman => Self::NeedsHuman,
            Verdict::RequestChanges | Verdict::Block => Self::Failed,
            Verdict::Refused => Self::Refused,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct GateAnswer {
    pub(crate) outcome: GateOutcome,
    pub(crate) passed: bool,
    pub(crate) repository: String,
    pub(crate) description: String,
    pub(crate) base_tree: Option<String>,
    pub(crate) head_tree: Option<String>,
    /// The review that decided; under `NO_REVIEW`, the one that came closest.
    pub(crate) run: Option<String>,
    /// As that review gave it.
    pub(crate) verdict: Option<Verdict>,
    pub(crate) conditions: Vec<Condition>,
    /// The serious findings of any review of this content that nobody has dismissed.
    pub(crate) open_findings: Vec<OpenAtGate>,
    /// The sign-off that let it pass.
    pub(crate) signoff: Option<Signoff>,
    /// What changes no outcome but should be known, such as work that the target leaves out.
    #[serde(default)]
    pub(crate) warnings: Vec<Reason>,
}

named_enum! {
    ConditionResult { Pass = "PASS", NeedsHuman = "NEEDS_HUMAN", Fail = "FAIL" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Condition {
    /// Stable, for programs.
    pub(crate) name: String,
    pub(crate) result: ConditionResult,
    pub(crate) message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct OpenAtGate {
    #[serde(flatten)]
    pub(crate) finding: Finding,
    pub(crate) disposition: Disposition,
    pub(crate) run: String,
}

/// A finding that some review of the content reported or held.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Raised {
    pub(crate) finding: Finding,
    pub(crate) disposition: Disposition,
    pub(crate) run: String,
    pub(crate) particulars: FindingDetails,
}

impl Raised {
    /// Whether this is the same finding as `other`, with a severity and a disposition that are at least as grave.
    pub(crate) fn says_as_much_as(&self, other: &Self) -> bool {
        self.finding.id == other.finding.id
            && self.finding.severity >= other.finding.severity
            && self.disposition <= other.disposition
    }
}

named_enum! {
    SignoffSource {
        /// The `signoff` command or route.
        Direct = "DIRECT",
        ForgeComment = "FORGE_COMMENT",
        /// Settles `NEEDS_HUMAN`, and overrides no failure.
        ForgeApproval = "FORGE_APPROVAL",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Signoff {
    pub(crate) by: String,
    pub(crate) reason: String,
    pub(crate) at: Time,
    pub(crate) source: SignoffSource,
    /// The findings that had been raised by then, which are all that it covers. Null where that
    /// is not known, as for one read from a forge.
    pub(crate) findings: Option<BTreeMap<String, Severity>>,
    /// Likewise the checks that had failed, and `intent` if that had.
    pub(crate) failures: Option<BTreeSet<String>>,
}
