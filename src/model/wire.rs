//! The bodies of the daemon's requests and answers. Programs depend on these fields: add, but never rename.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Batch, Completion, Grant, Job, JobState, Period, Permission, Report, Role, Schedule, Severity, Stage, Step, Time,
    Verdict, Worth, named_enum,
};

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ErrorBody {
    pub(crate) error: ErrorDetail,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ErrorDetail {
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewSignoff {
    /// Why it may ship. The token's name goes on record with it.
    pub(crate) reason: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewQuestion {
    /// Its id, or the start of one.
    pub(crate) finding: String,
    pub(crate) question: String,
    /// Send the finding back to be examined, even if the engine sees no rebuttal in the question.
    #[serde(default)]
    pub(crate) reexamine: bool,
    /// The engine that answers. By default, one that raised the finding.
    pub(crate) engine: Option<String>,
}

/// No parameters.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Nothing {}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "PageOf{T}"))]
pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    /// Pass it as `before` for the next page; null on the last.
    pub(crate) next: Option<u64>,
}

/// What to review: `diff`, or `repo` with `commit` or `branch`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Submission {
    /// A unified diff. With `repo`, it is applied to the default branch if it fits.
    pub(crate) diff: Option<String>,
    /// A registered repository.
    pub(crate) repo: Option<String>,
    /// Alone, this commit against its parent.
    pub(crate) commit: Option<String>,
    /// This branch, at `commit` or at its tip, against the default branch. A job for the same
    /// branch that is still queued is superseded.
    pub(crate) branch: Option<String>,
    /// Review against the merge base with this revision instead.
    pub(crate) base: Option<String>,
    pub(crate) intent: Option<String>,
    pub(crate) engines: Vec<String>,
    pub(crate) recipe: Option<String>,
    pub(crate) author_model: Option<String>,
    pub(crate) allow_large: bool,
    /// Ask afresh, even where an answer is stored.
    pub(crate) fresh: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Job"))]
pub(crate) struct JobView {
    pub(crate) id: String,
    pub(crate) state: JobState,
    pub(crate) description: String,
    pub(crate) repo: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) submitted_by: String,
    pub(crate) submitted_at: Time,
    pub(crate) started_at: Option<Time>,
    pub(crate) finished_at: Option<Time>,
    pub(crate) batch: Option<String>,
    /// Why it waits, failed or was cancelled.
    pub(crate) note: Option<String>,
    pub(crate) waiting_until: Option<Time>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) progress: Option<Progress>,
}

impl JobView {
    pub(crate) fn new(job: &Job, progress: Option<Progress>) -> Self {
        let Job { id, state, order, submitted_by, submitted_at, started_at, finished_at, batch, note, .. } =
            job.clone();
        Self {
            id,
            state,
            description: order.description,
            repo: order.repo,
            branch: order.branch,
            submitted_by,
            submitted_at,
            started_at,
            finished_at,
            batch,
            note,
            waiting_until: job.waiting_until,
            verdict: job.verdict,
            progress,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct JobWithReport {
    #[serde(flatten)]
    pub(crate) job: JobView,
    /// Null until the job is `DONE`.
    pub(crate) report: Option<Report>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Progress {
    pub(crate) stage: Stage,
    /// What last happened to each engine.
    pub(crate) engines: BTreeMap<String, ProgressKind>,
}

named_enum! {
    ProgressKind { Stage = "STAGE", Asked = "ASKED", Retrying = "RETRYING", Answered = "ANSWERED", Failed = "FAILED" }
}

#[derive(Serialize)]
pub(crate) struct ProgressEvent {
    pub(crate) id: String,
    pub(crate) kind: ProgressKind,
    pub(crate) stage: Option<Stage>,
    pub(crate) engine: Option<String>,
    pub(crate) role: Option<Role>,
    pub(crate) message: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RunView {
    pub(crate) report: Report,
    /// What each stage did to each finding, by its id.
    pub(crate) trails: BTreeMap<String, Vec<Step>>,
    /// Equal for runs of the same change.
    pub(crate) change_digest: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewRepo {
    pub(crate) name: String,
    /// A URL, or an absolute path on the daemon's machine.
    pub(crate) source: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewToken {
    pub(crate) name: String,
    pub(crate) scopes: Vec<Permission>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct IssuedToken {
    #[serde(flatten)]
    pub(crate) grant: Grant,
    /// Shown this once.
    pub(crate) token: String,
}

named_enum! {
    ScheduleOrigin { BuiltIn = "BUILT_IN", Store = "STORE", Config = "CONFIG" }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ScheduleView {
    pub(crate) name: String,
    pub(crate) origin: ScheduleOrigin,
    pub(crate) next_at: Option<Time>,
    pub(crate) definition: Schedule,
    /// Send it as `If-Match` to save an edit only if nobody else has saved one.
    #[serde(default)]
    pub(crate) version: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct BatchView {
    #[serde(flatten)]
    pub(crate) batch: Batch,
    pub(crate) completion: Completion,
}

impl From<Batch> for BatchView {
    fn from(batch: Batch) -> Self {
        Self { completion: batch.completion(), batch }
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewSnooze {
    /// A finding's id, or the start of one.
    pub(crate) finding: String,
    #[serde(rename = "for")]
    pub(crate) length: Period,
    /// Where several have a finding with this id.
    pub(crate) repository: Option<String>,
    pub(crate) reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum NewJudgment {
    /// The review was right.
    Approve {},
    /// The review missed something.
    Reject {
        note: String,
        /// The checks that should have caught it, instead of those that the note points to.
        #[serde(default)]
        checks: Vec<String>,
    },
    Finding {
        /// Its id, or the start of one.
        finding: String,
        /// `useful`, `wrong` or `unwanted`.
        opinion: Worth,
        /// The severity that it should have had.
        severity: Option<Severity>,
        #[serde(default)]
        note: String,
    },
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct ProposalChoice {
    pub(crate) repository: String,
    /// By default, all are applied, or the last is undone.
    pub(crate) proposal: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Undone {
    pub(crate) undone: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Import {
    pub(crate) repository: String,
    /// What errors call the text.
    pub(crate) name: String,
    pub(crate) text: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Imported {
    pub(crate) imported: usize,
    pub(crate) already_known: usize,
}
