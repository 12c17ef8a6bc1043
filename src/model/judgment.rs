//! The append-only log of what people and outcomes have said. Every score is derived from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Category, Comparison, Finding, Severity, Time, named_enum};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct LogEntry {
    /// RFC 3339, in UTC.
    pub(crate) at: String,
    pub(crate) by: String,
    /// What the entry is about. It replaces any earlier entry with the same subject.
    pub(crate) subject: String,
    #[serde(flatten)]
    pub(crate) lesson: Lesson,
}

impl LogEntry {
    pub(crate) fn new(at: jiff::Timestamp, by: &str, subject: String, lesson: Lesson) -> Self {
        Self { at: Time(at).to_string(), by: by.to_owned(), subject, lesson }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "lesson", rename_all = "snake_case")]
pub(crate) enum Lesson {
    Review(ReviewJudgment),
    Finding(Box<FindingJudgment>),
    Prediction(Comparison),
    Release(Release),
    /// What was said of the subject has been taken back.
    Retraction,
    /// A proposal was applied, or with no value, undone.
    Setting {
        key: String,
        value: Option<u32>,
    },
}

/// A judgment of a whole review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ReviewJudgment {
    pub(crate) run: String,
    pub(crate) approved: bool,
    pub(crate) note: String,
    /// The reward of each check and engine: 1 for right, 0 for wrong.
    pub(crate) checks: BTreeMap<String, u8>,
    pub(crate) engines: BTreeMap<String, u8>,
    /// What no part of the pipeline is there to catch.
    pub(crate) gaps: Vec<String>,
    pub(crate) missed_bugs: usize,
    /// The classes that the run reported findings of.
    pub(crate) classes: Vec<Class>,
}

named_enum! {
    Worth {
        Useful = "useful",
        /// It is not true.
        Wrong = "wrong",
        /// It is true, and the team does not want to hear of it.
        Unwanted = "unwanted",
        /// Nobody judged it, but its code was changed before the merge.
        Fixed = "fixed",
    }
}

impl Worth {
    pub(crate) fn is_dismissal(self) -> bool {
        matches!(self, Self::Wrong | Self::Unwanted)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct FindingJudgment {
    pub(crate) run: String,
    pub(crate) worth: Worth,
    /// The severity that it should have had.
    pub(crate) severity: Option<Severity>,
    pub(crate) note: String,
    /// A copy, so that the judgment outlives its run.
    pub(crate) finding: Finding,
    pub(crate) particulars: FindingDetails,
    /// How many findings of its class the run reported or held back.
    pub(crate) of_its_class: usize,
}

/// What is kept about a finding beyond the report, for learning from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct FindingDetails {
    /// The severity that each engine gave it.
    pub(crate) engines: BTreeMap<String, Severity>,
    pub(crate) checks: Vec<String>,
    pub(crate) signs: Signs,
    /// It was reported, or would have been but for a ceiling.
    pub(crate) was_put_forward: bool,
    /// The digest of its unmasked line, if that holds a secret: two secrets look alike once masked.
    #[serde(rename = "seal")]
    pub(crate) secret_digest: Option<String>,
    /// Digests of the code that a judgment of it may rest on, by name.
    #[serde(rename = "grounds")]
    pub(crate) line_digests: BTreeMap<String, String>,
    /// Digests of the same code's tokens, which reformatting leaves as they are.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) token_digests: BTreeMap<String, String>,
    /// The name of the function around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) function: Option<String>,
}

/// What speaks for and against a cluster, apart from who found it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Signs {
    /// The families that reviewed its file.
    pub(crate) panel: usize,
    /// The clusters that engines raised in the run.
    pub(crate) rivals: usize,
    /// The mean logarithm of its place in each engine's list.
    pub(crate) lateness: f64,
    /// How alike its engines' wordings are, from 0 to 1.
    pub(crate) cohesion: f64,
    /// The share of its claims that name a harm.
    pub(crate) harm: f64,
    pub(crate) upheld: usize,
    pub(crate) refuted: usize,
    pub(crate) is_unquoted: bool,
    pub(crate) is_fact: bool,
    /// How much more it reads like a dismissed finding than like a useful one, from 0 to 1.
    pub(crate) echo: f64,
}

named_enum! {
    /// The categories that share a ceiling on false positives.
    Class { Defects = "security and correctness", Maintainability = "maintainability", Style = "style" }
}

impl Class {
    pub(crate) fn of(category: Category) -> Self {
        match category {
            Category::Security | Category::Correctness => Self::Defects,
            Category::Style => Self::Style,
            _ => Self::Maintainability,
        }
    }
}

named_enum! {
    Fate { Merged = "merged", Reverted = "reverted" }
}

named_enum! {
    /// A reason to squash a commit into the one before it.
    SquashFactor { FixupMessage = "fixup_message", SameFiles = "same_files", Tiny = "tiny" }
}

/// What became of a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Release {
    pub(crate) outcome: Fate,
    pub(crate) turnaround_hours: Option<f64>,
    /// `None` if no split was advised.
    pub(crate) split_followed: Option<bool>,
    /// Whether the advice to squash was followed, by the factor behind it.
    pub(crate) squash_followed: BTreeMap<SquashFactor, bool>,
}

named_enum! {
    /// How likely a finding must be to be reported on its sources' record alone.
    Cutoff { Balanced = "balanced", Strict = "strict" }
}
