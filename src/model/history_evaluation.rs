//! The plan and the result of `eval --history`.

use serde::Serialize;

use super::{Call, Decision, RunUsage, Severity, named_enum};

/// A commit, and the later ones that name it as the cause of a fault.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Regression {
    pub(crate) commit: String,
    pub(crate) subject: String,
    pub(crate) fixes: Vec<LaterFix>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct LaterFix {
    pub(crate) commit: String,
    pub(crate) subject: String,
    /// The words in the fix's commit message that name the earlier commit as the cause.
    pub(crate) evidence: String,
}

/// What would be reviewed, and at what cost.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct HistoryPlan {
    pub(crate) commits: Vec<Regression>,
    pub(crate) passed_over: Vec<PassedOver>,
    pub(crate) engines: Vec<String>,
    pub(crate) judge: String,
    pub(crate) estimate: Estimate,
    pub(crate) notes: Vec<String>,
}

/// A commit that a later fix names as its cause, but that cannot be used in the evaluation.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PassedOver {
    pub(crate) commit: String,
    pub(crate) reason: String,
}

/// The expected cost of the calls that have yet to be made.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Estimate {
    #[serde(flatten)]
    pub(crate) cost: Cost,
    /// The engines that `usd` leaves out, since they have no `usd_per_million_tokens`.
    pub(crate) unpriced: Vec<String>,
    /// How many commits an earlier invocation finished. They are not paid for again.
    pub(crate) already_done: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Cost {
    pub(crate) calls: usize,
    pub(crate) tokens: u64,
    /// The cost of the calls whose price is known; null if none is.
    pub(crate) usd: Option<f64>,
}

impl Cost {
    pub(crate) fn of(calls: &[Call]) -> Self {
        let RunUsage { calls, input_tokens, output_tokens, usd, .. } = RunUsage::of(calls, 0.0);
        Self { calls, tokens: input_tokens.saturating_add(output_tokens), usd }
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            calls: sum.calls + cost.calls,
            tokens: sum.tokens.saturating_add(cost.tokens),
            usd: [sum.usd, cost.usd].into_iter().flatten().reduce(|a, b| ((a + b) * 1e6).round() / 1e6),
        })
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct HistoryEvaluation {
    /// How many commits were scored. The figures in `panel` and `engines` cover only those.
    pub(crate) scored: usize,
    /// Whether any of the answers were scripted.
    pub(crate) simulated: bool,
    pub(crate) panel: Contender,
    /// The results of each engine when it reviews alone, with a plain prompt.
    pub(crate) engines: Vec<Contender>,
    pub(crate) judge: String,
    /// What the judge's calls cost, on all commits.
    pub(crate) matching: Cost,
    /// What this invocation paid, which leaves out the work of earlier ones.
    pub(crate) spent: Cost,
    pub(crate) estimate: Estimate,
    pub(crate) commits: Vec<Trial>,
    pub(crate) passed_over: Vec<PassedOver>,
    pub(crate) notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Contender {
    pub(crate) name: String,
    pub(crate) regressions_found: usize,
    /// How many more regressions it may have found: the judge could not tell whether a comment describes the fault.
    pub(crate) unsure: usize,
    pub(crate) comments: usize,
    #[serde(flatten)]
    pub(crate) cost: Cost,
}

named_enum! {
    TrialOutcome {
        Scored = "SCORED",
        /// A call failed, so the commit counts for nobody.
        Incomplete = "INCOMPLETE",
        NotStarted = "NOT_STARTED",
    }
}

/// One commit's reviews.
#[derive(Debug, Serialize)]
pub(crate) struct Trial {
    #[serde(flatten)]
    pub(crate) regression: Regression,
    pub(crate) outcome: TrialOutcome,
    /// The calls that failed.
    pub(crate) problems: Vec<String>,
    /// The panel's review, followed by each engine's. The list is empty unless the commit was scored.
    pub(crate) reviews: Vec<ScoredReview>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ScoredReview {
    pub(crate) name: String,
    /// Whether the review found the fault. This is the most favourable of the rulings on its comments.
    pub(crate) found: Decision,
    pub(crate) comments: Vec<ScoredComment>,
    #[serde(flatten)]
    pub(crate) cost: Cost,
}

#[derive(Debug, Serialize)]
pub(crate) struct ScoredComment {
    pub(crate) path: String,
    pub(crate) line: u32,
    pub(crate) severity: Severity,
    pub(crate) title: String,
    /// The judge's ruling, which is `Upheld` if the comment describes the fault that was later fixed.
    pub(crate) ruling: Decision,
    pub(crate) reason: String,
}
