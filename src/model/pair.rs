//! Pair mode: what the driver and the verifier answer, and what a session remembers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Severity, named_enum};

/// An edit that replaces `old`, which must occur exactly once in the file. An empty `old` creates the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    pub(crate) path: String,
    #[serde(default)]
    pub(crate) old: String,
    pub(crate) new: String,
}

/// A usable answer in the role `fix`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FixAnswer {
    /// What the edits do, or why there are none.
    pub(crate) summary: String,
    pub(crate) edits: Vec<Edit>,
}

named_enum! {
    /// From the best to the worst.
    FixRuling { Resolved = "resolved", Partial = "partial", Regressed = "regressed" }
}

/// A usable answer in the role `confirm`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Confirmation {
    pub(crate) ruling: FixRuling,
    pub(crate) reason: String,
}

/// What a person has decided about each of a run's findings, by the finding's id.
pub(crate) type PairNotes = BTreeMap<String, PairNote>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PairNote {
    /// How the person wants the finding fixed. This takes the place of the review's suggestion.
    pub(crate) instruction: Option<String>,
    pub(crate) severity: Option<Severity>,
    /// Why earlier patches were not kept, for the driver's next attempt.
    pub(crate) setbacks: Vec<String>,
    pub(crate) outcome: PairOutcome,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PairOutcome {
    #[default]
    Open,
    Deferred,
    Rejected,
    /// The finding's fix prompt was printed.
    Prompted,
    /// A patch was kept, with the verifier's ruling if there was one.
    Fixed(Option<FixRuling>),
}

/// One fix, as whole files before and after.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FixPatch {
    pub(crate) finding: String,
    pub(crate) files: Vec<FixedFile>,
    /// A unified diff, with the files' secrets masked.
    pub(crate) diff: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FixedFile {
    pub(crate) path: String,
    /// The file's content before the fix, or `None` for a new file.
    pub(crate) before: Option<Vec<u8>>,
    pub(crate) after: Vec<u8>,
    /// How many of the folders above a new file are new too.
    pub(crate) new_folders: usize,
}

/// What `tribunal fix` made of one finding.
#[derive(Debug, Serialize)]
pub(crate) struct FixAttempt {
    pub(crate) finding: String,
    pub(crate) path: String,
    pub(crate) line: u32,
    pub(crate) title: String,
    #[serde(flatten)]
    pub(crate) outcome: FixOutcome,
}

#[derive(Debug, Serialize)]
#[serde(tag = "outcome", rename_all = "UPPERCASE")]
pub(crate) enum FixOutcome {
    /// The driver wrote `summary`, and the verifier gave `reason`.
    Fixed {
        summary: String,
        verifier: String,
        reason: String,
    },
    Unfixed {
        reason: String,
    },
}
