//! The report of a review. Programs depend on these fields: add, but never rename or remove.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Call, Cause, CheckResult, Comparison, Content, Coverage, Dependency, Depth, Disposition, Error, FileRole,
    FileStatus, Finding, Intent, Reason, Result, Risk, RubricSource, TestQuality, Usage, named_enum, thousandths,
};

pub(crate) const REPORT_SCHEMA: u32 = 1;

named_enum! {
    /// From the mildest to the gravest.
    Verdict {
        Approve = "APPROVE",
        NeedsHuman = "NEEDS_HUMAN",
        RequestChanges = "REQUEST_CHANGES",
        Block = "BLOCK",
        Refused = "REFUSED",
    }
}

named_enum! {
    IntentAlignment { Pass = "PASS", Fail = "FAIL", NotChecked = "NOT_CHECKED" }
}

named_enum! {
    AgreementState {
        Unanimous = "UNANIMOUS",
        Majority = "MAJORITY",
        Split = "SPLIT",
        Single = "SINGLE",
        /// No family scored the change.
        None = "NONE",
    }
}

named_enum! {
    Confidence { Low = "LOW", Medium = "MEDIUM", High = "HIGH" }
}

named_enum! {
    EngineStatus {
        /// Every part that it was sent came back as a usable review.
        Ok = "OK",
        /// Some parts did.
        Partial = "PARTIAL",
        Failed = "FAILED",
        /// It was not asked to review.
        Skipped = "SKIPPED",
    }
}

/// The result of one review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Report {
    pub(crate) schema: u32,
    pub(crate) run: String,
    /// RFC 3339, in UTC.
    pub(crate) started_at: String,
    pub(crate) repository: String,
    pub(crate) policy_digest: String,
    pub(crate) recipe: String,
    /// Scripted or replayed answers took part, so the run can never satisfy a gate.
    pub(crate) simulated: bool,
    pub(crate) verdict: Verdict,
    /// Why the verdict is not `APPROVE`, the gravest first.
    pub(crate) reasons: Vec<Reason>,
    pub(crate) warnings: Vec<Reason>,
    pub(crate) usage: RunUsage,
    pub(crate) intent: Option<Intent>,
    pub(crate) intent_alignment: IntentAlignment,
    pub(crate) agreement: Agreement,
    pub(crate) snr: Snr,
    pub(crate) change: ChangeSummary,
    /// The packages that the change's lock files add, remove and move.
    #[serde(default)]
    #[cfg_attr(test, schemars(skip_serializing_if = "super::finding::is_absent_from_older_reports"))]
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) rubric: RubricSummary,
    pub(crate) engines: Vec<EngineSummary>,
    pub(crate) checks: Vec<CheckSummary>,
    pub(crate) test_quality: Vec<TestQuality>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) held: Vec<Finding>,
    pub(crate) rejected: Vec<Finding>,
    /// Findings of the previous review of this work that the change has since removed.
    pub(crate) fixed: Vec<Finding>,
    /// What `advise` would have predicted, beside the findings; null if no engine reviewed.
    pub(crate) prediction: Option<Comparison>,
}

impl Report {
    /// The finding whose id is `id` or starts with it. It is an error unless exactly one does.
    pub(crate) fn finding(&self, id: &str) -> Result<(Disposition, &Finding)> {
        let mut matches = self.all_findings().filter(|(_, finding)| finding.id.starts_with(&id.to_lowercase()));
        match (matches.next(), matches.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => Err(Error::input(format!("more than one finding starts with `{id}`"))),
            (None, _) => Err(Error::input(format!("there is no finding `{id}` in run {}", self.run))
                .hint("`tribunal show` prints each finding's id")),
        }
    }

    pub(crate) fn has_reason(&self, cause: Cause) -> bool {
        self.reasons.iter().any(|reason| reason.cause() == Some(cause))
    }

    /// The reason for failing the stated intent, if this review itself found that the change does not match it.
    pub(crate) fn failed_intent(&self) -> Option<&Reason> {
        let has_failed =
            self.intent_alignment == IntentAlignment::Fail && self.intent.as_ref().is_some_and(Intent::is_stated);
        self.reasons.iter().find(|reason| has_failed && reason.cause() == Some(Cause::IntentFailed))
    }

    /// The rejected findings that break nothing, as opposed to those that did not stand up.
    pub(crate) fn notes(&self) -> impl Iterator<Item = &Finding> {
        self.rejected.iter().filter(|finding| finding.is_note())
    }

    pub(crate) fn rejected_besides_notes(&self) -> impl Iterator<Item = &Finding> {
        self.rejected.iter().filter(|finding| !finding.is_note())
    }

    pub(crate) fn all_findings(&self) -> impl Iterator<Item = (Disposition, &Finding)> {
        let lists = [
            (Disposition::Reported, &self.findings),
            (Disposition::Held, &self.held),
            (Disposition::Rejected, &self.rejected),
        ];
        lists.into_iter().flat_map(|(disposition, list)| list.iter().map(move |finding| (disposition, finding)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RunUsage {
    /// Calls made, retries included. Answers taken from the store are not counted.
    pub(crate) calls: usize,
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
    /// The cost of the calls whose price is known; null if none is.
    pub(crate) usd: Option<f64>,
    pub(crate) seconds: f64,
}

impl RunUsage {
    pub(crate) fn of(calls: &[Call], seconds: f64) -> Self {
        let paid = || calls.iter().filter(|call| !call.cached);
        let Usage { input_tokens, output_tokens, usd, .. } =
            paid().fold(Usage::default(), |sum, call| sum + call.usage);
        let usd = usd.map(|usd| (usd * 1e6).round() / 1e6);
        Self { calls: paid().count(), input_tokens, output_tokens, usd, seconds: thousandths(seconds) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Agreement {
    pub(crate) state: AgreementState,
    pub(crate) confidence: Confidence,
}

/// Signal to noise: how much of what the engines said was worth reporting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Snr {
    /// How many claims the engines made, leaving out those that a reviewer or an examiner called notes.
    pub(crate) raw: usize,
    /// How many of those claims are part of a reported finding.
    pub(crate) kept: usize,
    /// How many reported findings those claims make up.
    pub(crate) shipped: usize,
    pub(crate) ratio: Option<f64>,
    pub(crate) low: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ChangeSummary {
    pub(crate) description: String,
    /// Absent for a review of a whole change. No other run counts for the gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) extent: Option<super::Extent>,
    pub(crate) branch: Option<String>,
    pub(crate) base: Option<String>,
    pub(crate) head: Option<String>,
    pub(crate) base_tree: Option<String>,
    pub(crate) head_tree: Option<String>,
    /// Added plus removed lines that a reviewer has to read.
    pub(crate) lines: usize,
    /// A person's reading time at 200 lines an hour.
    pub(crate) reading_minutes: usize,
    pub(crate) risk: Risk,
    pub(crate) risk_reasons: Vec<String>,
    pub(crate) depth: Depth,
    /// The share of the changed lines that a model wrote, from 0 to 1.
    pub(crate) ai_share: f64,
    pub(crate) files: Vec<FileSummary>,
    /// How a large change could be divided; empty for a small one.
    pub(crate) split_plan: Vec<SplitPart>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct FileSummary {
    pub(crate) path: String,
    pub(crate) old_path: Option<String>,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// At least one engine read all of its changes.
    pub(crate) reviewed: bool,
    /// How the review accounts for it. Missing in a run that an earlier release stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) coverage: Option<Coverage>,
    pub(crate) status: FileStatus,
    pub(crate) content: Content,
    pub(crate) role: FileRole,
    /// What it is, where that is more than edited text. For an exempt file, this names the proof.
    pub(crate) note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct SplitPart {
    pub(crate) title: String,
    pub(crate) lines: usize,
    pub(crate) files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RubricSummary {
    pub(crate) source: RubricSource,
    pub(crate) digest: String,
    /// Where the rubric was saved.
    pub(crate) path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct EngineSummary {
    pub(crate) name: String,
    pub(crate) family: String,
    pub(crate) model: Option<String>,
    /// The version of a vendor's CLI.
    pub(crate) version: Option<String>,
    pub(crate) status: EngineStatus,
    /// Whether it could read the repository, as it turned out; absent from a report of an earlier release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) access: Option<super::EngineAccess>,
    pub(crate) error: Option<String>,
    pub(crate) calls: usize,
    /// Its score for each criterion, from 1 to 5; the lowest, if it reviewed in parts.
    pub(crate) scores: BTreeMap<String, f64>,
    /// The weighted mean of `scores`.
    pub(crate) score: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct CheckSummary {
    pub(crate) name: String,
    pub(crate) tier: u8,
    pub(crate) result: CheckResult,
    pub(crate) summary: String,
}
