//! Reviews that wait in the queue, and the repositories that they can name.

use serde::{Deserialize, Serialize};

use super::{Error, Result, Time, Verdict, named_enum, text};

named_enum! {
    JobState { Queued = "QUEUED", Running = "RUNNING", Done = "DONE", Failed = "FAILED", Cancelled = "CANCELLED" }
}

impl JobState {
    pub(crate) fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// What to review, and how. Branch names are already resolved to commits, so an order means the same whenever it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Order {
    /// A registered repository.
    pub(crate) repo: Option<String>,
    pub(crate) subject: Subject,
    pub(crate) description: String,
    pub(crate) branch: Option<String>,
    /// The commit that the change would be merged into, where that is not on the default branch.
    pub(crate) onto: Option<String>,
    /// The line of work whose rubric and findings the review continues.
    pub(crate) lineage: String,
    pub(crate) intent: Option<String>,
    pub(crate) engines: Vec<String>,
    pub(crate) recipe: String,
    pub(crate) author_model: Option<String>,
    pub(crate) allow_large: bool,
    pub(crate) fresh: bool,
    /// Whether this is a pull request that is known not to come from a fork. It is set only if proofs are enabled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_from_own_branch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Subject {
    /// A patch, identified by its digest. The store keeps its text apart from the job.
    Patch { digest: String },
    /// The commits from `base` to `head`. With no base, `head` is compared with its parent.
    Commits { base: Option<String>, head: String },
    /// A shadow run of one module, in place of a review.
    Shadow { head: String, module: String },
    /// One part of an audit: these files as they are in `head`.
    Audit { head: String, files: Vec<String> },
}

impl Order {
    /// A digest of the whole order. Orders with the same digest can be answered by one run.
    pub(crate) fn digest(&self) -> String {
        text::digest([serde_json::to_vec(self).unwrap_or_default()])
    }

    /// A key that is shared by orders for the same branch, recipe and engines, so that a new push can supersede a job
    /// that is still queued. It is `None` unless the order names a repository and a branch.
    pub(crate) fn stream(&self) -> Option<String> {
        let (repo, branch) = (self.repo.as_ref()?, self.branch.as_ref()?);
        Some(text::digest([repo, branch, &self.recipe].into_iter().chain(&self.engines)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Job {
    /// The job's id, which is also the id of its run.
    pub(crate) id: String,
    /// Its place in the order of arrival, which the store assigns.
    pub(crate) number: u64,
    pub(crate) order: Order,
    pub(crate) batch: Option<String>,
    pub(crate) state: JobState,
    pub(crate) submitted_by: String,
    pub(crate) submitted_at: Time,
    pub(crate) started_at: Option<Time>,
    pub(crate) finished_at: Option<Time>,
    pub(crate) waiting_until: Option<Time>,
    /// Why the job is waiting, has failed or was cancelled.
    pub(crate) note: Option<String>,
    pub(crate) verdict: Option<Verdict>,
    #[serde(default)]
    pub(crate) crashes: Crashes,
}

/// Counts how often the daemon has died while running a job, without the job getting any further in between.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Crashes {
    pub(crate) count: u32,
    pub(crate) progress: usize,
    /// How often `count` was reset at this `progress`, because the daemon also died while the job was not running.
    #[serde(default)]
    pub(crate) pardons: u32,
}

impl Job {
    pub(crate) fn new(order: Order, by: &str, now: Time) -> Self {
        Self {
            id: now.new_id(),
            number: 0,
            order,
            batch: None,
            state: JobState::Queued,
            submitted_by: by.to_owned(),
            submitted_at: now,
            started_at: None,
            finished_at: None,
            waiting_until: None,
            note: None,
            verdict: None,
            crashes: Crashes::default(),
        }
    }

    /// Names the job's lane. Jobs in one lane run one at a time: those of a batch share its budget
    /// and rubric, and those of one line of work build on each other's findings. With workers,
    /// several of a batch's jobs may run at once.
    pub(crate) fn lane(&self) -> String {
        let work = || format!("{} {}", self.order.repo.as_deref().unwrap_or_default(), self.order.lineage);
        self.batch.clone().unwrap_or_else(work)
    }

    pub(crate) fn enter(&mut self, state: JobState, note: Option<String>, now: Time) {
        (self.state, self.note, self.waiting_until) = (state, note, None);
        self.finished_at = state.has_ended().then_some(now);
        if state == JobState::Running {
            self.started_at = Some(now);
        }
    }
}

/// A repository of which the daemon keeps a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Repo {
    pub(crate) name: String,
    /// The URL or path that it is fetched from.
    pub(crate) source: String,
    /// What reports call it.
    pub(crate) repository: String,
    pub(crate) default_branch: String,
    pub(crate) fetched_at: Time,
    /// Why the last fetch failed.
    pub(crate) error: Option<String>,
}

/// Checks the name of a repository, schedule or token. It must be safe to use in URLs and file names.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if is_plain && name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(Error::input(format!("`{}` cannot be a name", text::shorten(name, 80)))
        .hint("use up to 64 letters, digits, dots, dashes and underscores, and start with a letter or digit"))
}
