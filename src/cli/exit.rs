//! Exit codes. Scripts depend on them.

use crate::model::{ErrorKind, GateOutcome, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    ChangesRequested = 1,
    BadInput = 2,
    NeedsHuman = 3,
    Refused = 4,
    NoReview = 5,
    Failed = 6,
    Interrupted = 130,
}

impl Exit {
    /// The exit code of a review that was run without `--gate`.
    pub(super) fn of_review(verdict: Verdict) -> Self {
        if verdict == Verdict::Refused { Self::Refused } else { Self::Done }
    }
}

impl From<GateOutcome> for Exit {
    fn from(outcome: GateOutcome) -> Self {
        match outcome {
            GateOutcome::Passed => Self::Done,
            GateOutcome::NeedsHuman => Self::NeedsHuman,
            GateOutcome::Failed => Self::ChangesRequested,
            GateOutcome::Refused => Self::Refused,
            GateOutcome::NoReview => Self::NoReview,
        }
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Input => Self::BadInput,
            ErrorKind::Failure => Self::Failed,
            ErrorKind::Interrupted => Self::Interrupted,
        }
    }
}
