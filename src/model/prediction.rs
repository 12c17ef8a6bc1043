//! What is predicted of a change without a model, and how the prediction fared.

use serde::{Deserialize, Serialize};

use super::{Category, Severity, SplitPart, SquashFactor, named_enum};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct PredictedIssue {
    /// A pattern's id, or the name of a check.
    pub(crate) pattern: String,
    pub(crate) path: String,
    pub(crate) category: Category,
    pub(crate) severity: Severity,
    /// How likely the issue is, in per cent.
    pub(crate) confidence: u32,
    pub(crate) reason: String,
}

/// The result of `advise`.
#[derive(Debug, Serialize)]
pub(crate) struct Advice {
    pub(crate) description: String,
    pub(crate) lines: usize,
    /// From 0 to 100.
    pub(crate) score: u32,
    pub(crate) grade: &'static str,
    pub(crate) issues: Vec<PredictedIssue>,
    pub(crate) split_plan: Vec<SplitPart>,
    pub(crate) squash: Vec<Squash>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Squash {
    pub(crate) commit: String,
    pub(crate) subject: String,
    pub(crate) into: String,
    pub(crate) factors: Vec<SquashFactor>,
}

named_enum! {
    Match { TruePositive = "TRUE_POSITIVE", FalsePositive = "FALSE_POSITIVE", FalseNegative = "FALSE_NEGATIVE" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ComparedIssue {
    /// Null for a finding that nothing predicted.
    pub(crate) pattern: Option<String>,
    pub(crate) predicted_severity: Option<Severity>,
    /// Null for a prediction that nothing bore out.
    pub(crate) finding: Option<String>,
    pub(crate) category: Category,
    pub(crate) result: Match,
}

/// A prediction beside the findings of a review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Comparison {
    pub(crate) issues: Vec<ComparedIssue>,
    pub(crate) predicted_score: Option<u32>,
    pub(crate) actual_score: Option<u32>,
    pub(crate) true_positives: usize,
    pub(crate) false_positives: usize,
    pub(crate) false_negatives: usize,
    pub(crate) precision: Option<f64>,
    pub(crate) recall: Option<f64>,
}

impl Comparison {
    pub(crate) fn new(issues: Vec<ComparedIssue>, predicted_score: Option<u32>, actual_score: Option<u32>) -> Self {
        let count = |result| issues.iter().filter(|issue| issue.result == result).count();
        let [hits, false_positives, false_negatives] =
            [Match::TruePositive, Match::FalsePositive, Match::FalseNegative].map(count);
        let (precision, recall) = (share(hits, hits + false_positives), share(hits, hits + false_negatives));
        Self {
            issues,
            predicted_score,
            actual_score,
            true_positives: hits,
            false_positives,
            false_negatives,
            precision,
            recall,
        }
    }
}

/// `part` divided by `whole`, to three decimal places. It is `None` if `whole` is zero.
pub(crate) fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| thousandths(part as f64 / whole as f64))
}

pub(crate) fn thousandths(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}
