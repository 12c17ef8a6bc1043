//! What a deterministic check concludes.

use super::{Claim, named_enum};

named_enum! {
    CheckResult { Pass = "PASS", Fail = "FAIL", Warn = "WARN", NotChecked = "NOT_CHECKED" }
}

/// How far a check's finding can be believed without a model's help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) enum Certainty {
    /// Reported only if a model also finds it or upholds it: what a check suspects and cannot prove.
    Hint,
    /// Reported unless an examiner refutes it: an analyser's result, a syntax rule.
    Inference,
    /// Always reported: a failed build, a secret, a stub.
    Fact,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CheckFinding {
    pub(crate) claim: Claim,
    pub(crate) certainty: Certainty,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CheckOutcome {
    pub(crate) name: &'static str,
    pub(crate) tier: u8,
    pub(crate) result: CheckResult,
    /// One line for the report: what was found, the advice, or why nothing was checked.
    pub(crate) summary: String,
    pub(crate) findings: Vec<CheckFinding>,
}
