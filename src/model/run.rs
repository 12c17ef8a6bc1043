//! A finished review, as it is stored.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Cause, CheckResult, ContentId, FindingDetails, Raised, Report, Step, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) report: Report,
    /// What each stage did to each finding, by the finding's id.
    pub(crate) trails: BTreeMap<String, Vec<Step>>,
    pub(crate) particulars: BTreeMap<String, FindingDetails>,
    pub(crate) change_digest: String,
    /// The line of work that the run belongs to.
    pub(crate) lineage: String,
    /// Earlier findings that still stood. Only runs stored by the first release have any here;
    /// later releases put them in the report.
    #[serde(default)]
    pub(crate) inherited: Vec<Raised>,
    /// The ids of findings carried over from other runs, where no examiner ruled on whether they are now fixed. Another
    /// review of this content may still close them.
    #[serde(default)]
    pub(crate) unexamined: BTreeSet<String>,
    /// The model that the user named as the change's author, in place of what the commit trailers say.
    #[serde(default)]
    pub(crate) author_model: Option<String>,
}

impl Run {
    pub(crate) fn content(&self) -> ContentId {
        ContentId { repository: self.report.repository.clone(), digest: self.change_digest.clone() }
    }

    /// Every finding of the report, the rejected ones too.
    pub(crate) fn all_raised(&self) -> impl Iterator<Item = Raised> {
        self.report.all_findings().map(|(disposition, finding)| Raised {
            finding: finding.clone(),
            disposition,
            run: self.report.run.clone(),
            particulars: self.particulars.get(&finding.id).cloned().unwrap_or_default(),
        })
    }

    /// The findings that the run reported or held, including the inherited ones.
    pub(crate) fn put_forward(&self) -> impl Iterator<Item = Raised> {
        self.all_raised()
            .take(self.report.findings.len() + self.report.held.len())
            .chain(self.inherited.iter().cloned())
    }

    /// The findings that count against this content from now on. That leaves out the unexamined
    /// ones, and all those of a simulated run.
    pub(crate) fn raised(&self) -> impl Iterator<Item = Raised> {
        self.put_forward().filter(|it| !self.report.simulated && !self.unexamined.contains(&it.finding.id))
    }

    /// Whether the check gave a result. A test run in which every test was skipped gave none.
    pub(crate) fn has_run(&self, check: &str) -> bool {
        self.report.checks.iter().filter(|it| it.name == check).any(|it| match it.result {
            CheckResult::NotChecked => false,
            CheckResult::Warn => check != "test",
            CheckResult::Pass | CheckResult::Fail => true,
        })
    }

    /// Whether the run failed on a check or on the intent. The gate remembers such a failure, as it does findings.
    pub(crate) fn has_lasting_failure(&self) -> bool {
        let report = &self.report;
        // A refused review gives the refusal as its only reason, so the checks' results have to be read directly.
        report.verdict == Verdict::Refused && report.checks.iter().any(|check| check.result == CheckResult::Fail)
            || report.has_reason(Cause::CheckFailed)
            || report.has_reason(Cause::IntentFailed)
    }
}
