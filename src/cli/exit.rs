//! Exit codes. Scripts depend on them.

use crate::model::{ErrorKind, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    ChangesRequested = 1,
    BadInput = 2,
    NeedsHuman = 3,
    Refused = 4,
    Failed = 6,
    Interrupted = 130,
}

impl Exit {
    pub(super) fn of_review(verdict: Verdict, is_gate: bool) -> Self {
        match verdict {
            Verdict::Refused => Self::Refused,
            Verdict::Block | Verdict::RequestChanges if is_gate => Self::ChangesRequested,
            Verdict::NeedsHuman if is_gate => Self::NeedsHuman,
            _ => Self::Done,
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
