//! What all the reviews of one exact content add up to. Asking again takes nothing away from it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::decision::{Case, DECISIVE_CHECKS, Decision, could_stop_a_merge, decide};
use crate::config::Gate;
use crate::findings::identity::same_defect;
use crate::findings::judgments;
use crate::model::{
    Cause, CheckResult, EngineStatus, EngineSummary, FindingJudgment, IntentAlignment, Raised, Reason, Report, Run,
    Sorting, Tier,
};

pub(crate) struct Evidence<'a> {
    pub(crate) policy: &'a Gate,
    /// The reviews of this content, oldest first.
    pub(crate) runs: &'a [&'a Run],
    /// Findings against it that are not in those runs: from pruned runs, a forge, or other work with the same code.
    pub(crate) other_findings: &'a [Raised],
    pub(crate) judgments: &'a [&'a FindingJudgment],
    /// How many families a review of this report's change would seat if no flag chose its panel.
    pub(crate) usual_families: &'a dyn Fn(&Report) -> usize,
}

impl<'a> Evidence<'a> {
    /// The verdict of one review, in the light of all the others. `doubts` are further shortcomings.
    pub(crate) fn decide(&self, run: &Run, doubts: Vec<Reason>) -> Decision {
        let report = &run.report;
        let in_run =
            |other: &Report| if other.run == report.run { String::new() } else { format!("in run {}, ", other.run) };
        let failed_checks = self.failed_checks().into_iter().map(|(name, failed)| {
            let summary = failed.checks.iter().find(|check| check.name == name).map_or("", |check| &check.summary);
            (name, format!("{}{summary}", in_run(failed)))
        });
        decide(Case {
            fail_on: self.policy.fail_on,
            shortcomings: report.reasons.iter().filter(|it| !is_weighed_afresh(it)).cloned().chain(doubts).collect(),
            findings: self.findings(Some(run)).iter().map(|it| (it.disposition, it.finding.severity)).collect(),
            failed_checks: failed_checks.collect(),
            failed_intent: self.failed_intent().map(|(failed, why)| format!("{}{}", in_run(failed), why.message)),
        })
    }

    /// Everything that was ever raised against the content, and all that `deciding` put forward.
    pub(crate) fn raised(&self, deciding: Option<&Run>) -> Vec<Raised> {
        let of_runs = self.runs.iter().flat_map(|run| run.raised());
        let all =
            deciding.into_iter().flat_map(Run::put_forward).chain(of_runs).chain(self.other_findings.iter().cloned());
        all.filter(|raised| !self.is_cleared(raised)).collect()
    }

    /// A check's finding closes when that check has run again, and does not find it.
    fn is_cleared(&self, Raised { finding, run, .. }: &Raised) -> bool {
        let last_to_check = self.runs.iter().rfind(|it| finding.sources.iter().all(|check| it.has_run(check)));
        let is_later = |it: &Run| {
            self.runs.iter().take_while(|other| other.report.run != it.report.run).any(|it| it.report.run == *run)
        };
        let lacks_it = |it: &Run| it.report.all_findings().all(|(_, other)| other.id != finding.id);
        finding.tier == Tier::Check && last_to_check.is_some_and(|it| is_later(it) && lacks_it(it))
    }

    /// The findings that nobody has dismissed: each once, as it was put most gravely, and the gravest first.
    fn findings(&self, deciding: Option<&Run>) -> Vec<Raised> {
        let mut all: Vec<Raised> =
            judgments::apply(self.judgments, &self.raised(deciding)).into_iter().flatten().collect();
        all.order_by_key(|it| (!self.is_serious(it), it.disposition, Reverse(it.finding.severity)));
        // Stores that were filled apart and then merged can have two defects under one id.
        let mut by_id: BTreeMap<String, Vec<Raised>> = BTreeMap::new();
        all.retain(|it| {
            let defect = |raised: &Raised| judgments::defect(&raised.finding, &raised.particulars);
            let repeats = |other: &Raised| {
                other.finding.title == it.finding.title
                    || same_defect(&defect(other).placed_as(&defect(it)), &defect(it)).is_some()
            };
            let known = by_id.entry(it.finding.id.clone()).or_default();
            let is_new = !known.iter().any(repeats);
            known.extend(is_new.then(|| it.clone()));
            is_new
        });
        all
    }

    fn is_serious(&self, raised: &Raised) -> bool {
        could_stop_a_merge(raised.disposition, raised.finding.severity, self.policy.fail_on)
    }

    /// The findings that stop a merge.
    pub(crate) fn serious_findings(&self, deciding: Option<&Run>) -> Vec<Raised> {
        self.findings(deciding).into_iter().filter(|it| self.is_serious(it)).collect()
    }

    /// Leaving out a build's or a test's results does not undo their failure: only later results do.
    pub(super) fn failed_checks(&self) -> Vec<(&'static str, &'a Report)> {
        let failure = |name: &'static str| {
            let run: &'a Run = self.runs.iter().rfind(|run| run.has_run(name))?;
            let has_failed =
                run.report.checks.iter().any(|check| check.name == name && check.result == CheckResult::Fail);
            let found: Vec<Raised> =
                run.all_raised().filter(|it| it.particulars.checks.iter().any(|check| check == name)).collect();
            let is_dismissed =
                !found.is_empty() && judgments::apply(self.judgments, &found).iter().all(Option::is_none);
            (has_failed && !is_dismissed).then_some((name, &run.report))
        };
        DECISIVE_CHECKS.iter().copied().filter_map(failure).collect()
    }

    /// A failed intent stands until a corrected one passes, with at least as many families.
    pub(super) fn failed_intent(&self) -> Option<(&'a Report, &'a Reason)> {
        let reports = || self.runs.iter().map(|run| &run.report);
        let corrects = |failed: &Report, later: &Report| {
            let needed = || families(failed, has_answered).len().min(self.families_needed(later));
            let stated = later.intent.as_ref().filter(|intent| intent.is_stated());
            later.intent_alignment == IntentAlignment::Pass
                && stated.is_some_and(|intent| failed.intent.as_ref().is_none_or(|old| old.text != intent.text))
                && families(later, has_answered).len() >= needed()
                && (later.recipe == failed.recipe || self.policy.recipes.contains(&later.recipe))
        };
        let failures =
            reports().enumerate().rev().filter_map(|(at, report)| Some((at, report, report.failed_intent()?)));
        let mut standing =
            failures.filter(|(at, failed, _)| !reports().skip(at + 1).any(|later| corrects(failed, later)));
        standing.next().map(|(_, report, why)| (report, why))
    }

    pub(super) fn families_needed(&self, report: &Report) -> usize {
        self.policy.min_families((self.usual_families)(report))
    }
}

/// These depend on every review of the content and on what people have said, so a stored one may be out of date.
pub(super) fn is_weighed_afresh(reason: &Reason) -> bool {
    use Cause::{CheckFailed, CriticalFinding, Finding, HeldFinding, IntentFailed};
    matches!(reason.cause(), Some(CriticalFinding | Finding | HeldFinding | CheckFailed | IntentFailed))
}

pub(super) fn has_answered(engine: &EngineSummary) -> bool {
    engine.status == EngineStatus::Ok
}

pub(super) fn families(report: &Report, counts: impl Fn(&EngineSummary) -> bool) -> BTreeSet<&str> {
    report.engines.iter().filter(|engine| counts(engine)).map(|engine| engine.family.as_str()).collect()
}
