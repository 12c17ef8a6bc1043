//! What a deterministic check concludes.

use super::{Claim, named_enum};

named_enum! {
    CheckResult { Pass = "PASS", Fail = "FAIL", Warn = "WARN", NotChecked = "NOT_CHECKED" }
}

/// How far a check's finding can be believed without a model's help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) enum Certainty {
    /// The check suspects a defect and cannot prove it. It is reported only if a model also finds it or upholds it.
    Hint,
    /// The finding is reported unless an examiner refutes it. Examples are an analyser's result and a syntax rule.
    Inference,
    /// The finding is always reported. Examples are a failed build, a secret and a stub.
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
