//! The batches that schedules start, and how much of its work each one did.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Allowance, JobState, Severity, Time, Verdict, named_enum, text};

/// One firing of a schedule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Batch {
    pub(crate) id: String,
    pub(crate) schedule: String,
    pub(crate) started_at: Time,
    pub(crate) finished_at: Option<Time>,
    /// What could not be included, and why.
    pub(crate) notes: Vec<String>,
    /// The same, counted by cause.
    #[serde(default)]
    pub(crate) left_out: BTreeMap<BatchGap, usize>,
    pub(crate) budget: Allowance,
    pub(crate) spent: Allowance,
    pub(crate) targets: Vec<BatchTarget>,
    pub(crate) findings: Vec<BatchFinding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct BatchTarget {
    pub(crate) job: String,
    pub(crate) description: String,
    pub(crate) state: JobState,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) note: Option<String>,
    pub(crate) waiting_until: Option<Time>,
    pub(crate) spent: Allowance,
    /// The run that this is the follow-up of.
    pub(crate) follows: Option<String>,
    /// The registered repository.
    pub(crate) repo: Option<String>,
    pub(crate) branch: Option<String>,
    /// Its review ended, but a file went unread or failures left too few engines.
    #[serde(default)]
    pub(crate) is_partial: bool,
}

named_enum! {
    BatchFindingState { New = "NEW", Persisting = "PERSISTING", Fixed = "FIXED", Snoozed = "SNOOZED" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct BatchFinding {
    pub(crate) id: String,
    pub(crate) run: String,
    pub(crate) repository: String,
    pub(crate) state: BatchFindingState,
    pub(crate) severity: Severity,
    pub(crate) path: String,
    pub(crate) line: u32,
    pub(crate) title: String,
}

named_enum! {
    /// Why a batch did not review something.
    BatchGap {
        BudgetSpent = "BUDGET_SPENT",
        Cancelled = "CANCELLED",
        Refused = "REFUSED",
        Failed = "FAILED",
        /// A file went unread, or failures left too few engines.
        Partial = "PARTIAL",
        /// There were more targets than the schedule's `last`.
        OverCap = "OVER_CAP",
        /// The target's code could not be had.
        Unavailable = "UNAVAILABLE",
        /// This counts repositories, since their new targets are not known.
        FetchFailed = "FETCH_FAILED",
        /// Only the batch's notes say.
        Other = "OTHER",
    }
}

impl BatchGap {
    fn describe(self, count: usize) -> String {
        match self {
            Self::BudgetSpent => "budget spent".to_owned(),
            Self::Cancelled => format!("{count} cancelled"),
            Self::Refused => format!("{count} refused"),
            Self::Failed => format!("{count} failed"),
            Self::Partial => format!("{count} reviewed only in part"),
            Self::OverCap => format!("{count} left out by the cap"),
            Self::Unavailable => format!("{count} not available"),
            Self::FetchFailed if count == 1 => "a fetch failed".to_owned(),
            Self::FetchFailed => format!("{count} fetches failed"),
            Self::Other => "see the batch's notes".to_owned(),
        }
    }
}

/// How much of its work a batch has done.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Completion {
    /// The targets that were reviewed in full.
    pub(crate) reviewed: usize,
    /// All targets, with those that were left out before the start.
    pub(crate) total: usize,
    /// Empty unless something has gone unreviewed.
    pub(crate) gaps: BTreeMap<BatchGap, usize>,
    /// Such as "0 of 5 reviewed: budget spent". It holds nothing that a model or an author wrote.
    pub(crate) summary: String,
}

impl Completion {
    pub(crate) fn causes(&self) -> String {
        self.gaps.iter().map(|(gap, count)| gap.describe(*count)).collect::<Vec<_>>().join(", ")
    }
}

impl Batch {
    pub(crate) fn completion(&self) -> Completion {
        let mut gaps = self.left_out.clone();
        if gaps.is_empty() && !self.notes.is_empty() {
            gaps.insert(BatchGap::Other, 1);
        }
        let unlisted: usize = [BatchGap::OverCap, BatchGap::Unavailable].iter().filter_map(|gap| gaps.get(gap)).sum();
        let mut reviewed = 0;
        for target in self.targets.iter().filter(|target| target.state.has_ended()) {
            match self.gap_of(target) {
                Some(gap) => *gaps.entry(gap).or_default() += 1,
                None => reviewed += 1,
            }
        }
        let total = self.targets.len() + unlisted;
        let mut completion = Completion { reviewed, total, gaps, summary: format!("{reviewed} of {total} reviewed") };
        if !completion.gaps.is_empty() {
            completion.summary = format!("{}: {}", completion.summary, completion.causes());
        }
        completion
    }

    fn gap_of(&self, target: &BatchTarget) -> Option<BatchGap> {
        match target.state {
            JobState::Cancelled if self.spent.has_reached(self.budget) => Some(BatchGap::BudgetSpent),
            JobState::Cancelled => Some(BatchGap::Cancelled),
            JobState::Failed => Some(BatchGap::Failed),
            _ if target.verdict == Some(Verdict::Refused) => Some(BatchGap::Refused),
            _ => target.is_partial.then_some(BatchGap::Partial),
        }
    }

    pub(crate) fn new_findings(&self) -> impl Iterator<Item = &BatchFinding> {
        self.findings.iter().filter(|finding| finding.state == BatchFindingState::New)
    }

    /// A one-line announcement of the batch's result. It is `None` while the batch runs, and if the batch left nothing
    /// unreviewed and found nothing new.
    pub(crate) fn news(&self) -> Option<String> {
        self.finished_at?;
        let found = self.new_findings().count();
        let place = format!("batch {} of {}", self.id, self.schedule);
        let findings = text::count(found, "new finding");
        let completion = self.completion();
        match completion.gaps.is_empty() {
            true => (found > 0).then(|| format!("{findings} in {place}")),
            false => Some(format!("{place} is incomplete. {}. {findings} in what was reviewed.", completion.summary)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A finished batch as the first release stored it, with some fields replaced.
    fn batch(targets: &[Value], changes: Value) -> Batch {
        let merged = |mut base: Value, changes: &Value| {
            base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
            base
        };
        let target = json!({"job": "j", "description": "d", "state": "DONE", "spent": {"usd": 0, "calls": 0}});
        let targets: Vec<Value> = targets.iter().map(|changes| merged(target.clone(), changes)).collect();
        let batch = json!({
            "id": "b", "schedule": "nightly", "started_at": "2026-03-01T03:00:00Z", "finished_at": "2026-03-01T04:00:00Z",
            "notes": [], "budget": {"usd": 5, "calls": 2}, "spent": {"usd": 0, "calls": 0}, "targets": targets, "findings": [],
        });
        serde_json::from_value(merged(batch, &changes)).unwrap()
    }

    #[test]
    fn whatever_went_unreviewed_is_counted_named_and_announced() {
        for (target, changes, summary) in [
            (json!({"state": "CANCELLED"}), json!({"spent": {"usd": 0, "calls": 2}}), "0 of 1 reviewed: budget spent"),
            (json!({"state": "CANCELLED"}), json!({}), "0 of 1 reviewed: 1 cancelled"),
            (json!({"state": "FAILED"}), json!({}), "0 of 1 reviewed: 1 failed"),
            (json!({"verdict": "REFUSED"}), json!({}), "0 of 1 reviewed: 1 refused"),
            (json!({"is_partial": true}), json!({}), "0 of 1 reviewed: 1 reviewed only in part"),
            (json!({}), json!({"left_out": {"OVER_CAP": 4}}), "1 of 5 reviewed: 4 left out by the cap"),
            (json!({}), json!({"left_out": {"FETCH_FAILED": 1}}), "1 of 1 reviewed: a fetch failed"),
            (json!({}), json!({"notes": ["it was left out"]}), "1 of 1 reviewed: see the batch's notes"),
        ] {
            let batch = batch(&[target], changes);
            assert_eq!(batch.completion().summary, summary);
            assert!(batch.news().unwrap().contains(summary));
        }
    }

    #[test]
    fn a_clean_night_and_an_unfinished_one_are_no_news() {
        let clean = batch(&[json!({"verdict": "APPROVE"})], json!({}));
        assert_eq!(clean.completion().summary, "1 of 1 reviewed");
        assert_eq!(clean.news(), None);
        let running = batch(&[json!({"state": "FAILED"}), json!({"state": "RUNNING"})], json!({"finished_at": null}));
        assert_eq!(running.completion().summary, "0 of 2 reviewed: 1 failed");
        assert_eq!(running.news(), None);
    }
}
