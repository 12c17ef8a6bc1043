//! Why a verdict is not `APPROVE`, and what else a reader should know.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Verdict, named_enum};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reason {
    /// Stable, for programs.
    pub(crate) code: String,
    pub(crate) message: String,
}

impl Reason {
    /// Makes a warning, which has no effect on the verdict.
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    pub(crate) fn of(cause: Cause, message: impl Into<String>) -> Self {
        Self::new(cause.as_str(), message)
    }

    /// The cause that `code` names. It is `None` for a warning, and for a code from a later release.
    pub(crate) fn cause(&self) -> Option<Cause> {
        self.code.parse().ok()
    }

    /// Makes the reason safe to show to a model. An error about the policy file may quote the pass threshold, so its
    /// message is replaced.
    pub(crate) fn without_policy_text(self) -> Self {
        match self.cause() {
            Some(cause @ Cause::PolicyUnreadable) => {
                Self::of(cause, "the repository's policy cannot be read; ask the user to look at it")
            }
            _ => self,
        }
    }

    /// The mildest verdict that this reason allows. A reason that this release does not know calls for a person.
    pub(crate) fn verdict(&self) -> Verdict {
        self.cause().map_or(Verdict::NeedsHuman, Cause::verdict)
    }
}

named_enum! {
    /// Every reason that a verdict can have.
    Cause {
        TooLarge = "too_large",
        SelfGrading = "self_grading",
        NoUsableReview = "no_usable_review",
        CriticalFinding = "critical_finding",
        Finding = "finding",
        CheckFailed = "check_failed",
        IntentFailed = "intent_failed",
        RubricFailed = "rubric_failed",
        HeldFinding = "held_finding",
        Split = "split",
        UnexplainedScore = "unexplained_score",
        NoEngine = "no_engine",
        NothingToRead = "nothing_to_read",
        AnalyserFailed = "analyser_failed",
        PolicyUnreadable = "policy_unreadable",
        UnreadFile = "unread_file",
        TooFewFamilies = "too_few_families",
        UnreadableFinding = "unreadable_finding",
        LockSource = "lock_source",
        LockChecksum = "lock_checksum",
        LockNotUnderstood = "lock_not_understood",
        SelfGraded = "self_graded",
        OpaqueFile = "opaque_file",
        HumanPath = "human_path",
        NotAWholeChange = "not_a_whole_change",
    }
}

impl Cause {
    /// The mildest verdict that a change can get with this reason.
    pub(crate) fn verdict(self) -> Verdict {
        match self {
            Self::TooLarge | Self::SelfGrading | Self::NoUsableReview => Verdict::Refused,
            Self::CriticalFinding => Verdict::Block,
            Self::Finding | Self::CheckFailed | Self::IntentFailed | Self::RubricFailed => Verdict::RequestChanges,
            _ => Verdict::NeedsHuman,
        }
    }
}
