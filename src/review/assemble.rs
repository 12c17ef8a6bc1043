//! Puts the results of every stage together as a report.

use std::collections::{BTreeMap, BTreeSet};

use super::ask::deliberate::Objection;
use super::ask::fan_out::{EngineReview, Scorecard};
use super::gate::{self, Question};
use super::history::Carried;
use super::prepare::panel;
use super::prepare::rubric::Chosen;
use super::prepare::scope::{Answers, Scope};
use super::sift::cluster::Readers;
use super::sift::lessons::Lessons;
use super::sift::sifted::Sifted;
use super::{advice, extent, warnings};
use crate::change::{coverage, split};
use crate::checks::Inspection;
use crate::config::EngineSpec;
use crate::engine::Caller;
use crate::model::{
    Call, ChangeSummary, CheckOutcome, CheckSummary, Disposition, EngineStatus, EngineSummary, FileChange, FileSummary,
    Finding, FindingState, IntentAlignment, REPORT_SCHEMA, Raised, Reason, Report, Result, RubricSummary, Run,
    RunUsage, Snr, Sorting, Stage, Step, Time, Verdict, thousandths,
};
use crate::store::Store;
use crate::verdict::{could_stop_a_merge, shortcomings};

const LOW_SNR: f64 = 0.4;
/// Fewer unreported findings than this say nothing about the engines, however many raised each.
const MIN_NOISE: usize = 3;

pub(super) struct Results<'a> {
    pub(super) scope: &'a Scope,
    pub(super) run: &'a str,
    pub(super) started_at: jiff::Timestamp,
    pub(super) rubric: &'a Chosen,
    pub(super) rubric_path: String,
    pub(super) rubric_warning: Option<Reason>,
    pub(super) proof_warnings: Vec<Reason>,
    pub(super) caller: &'a Caller,
    pub(super) reviews: &'a [EngineReview],
    pub(super) readers: &'a Readers,
    pub(super) inspection: Inspection,
    pub(super) objections: Vec<Objection>,
    pub(super) sifted: Vec<Sifted>,
    pub(super) fixed: Vec<Finding>,
    pub(super) carried: Vec<Carried>,
    pub(super) lessons: &'a Lessons,
}

impl Results<'_> {
    /// VERDICT: the same decision that the gate takes, on this review and all that still stands from others. Blocks.
    pub(super) fn into_run(self, store: &Store) -> Result<Run> {
        let question = Question::of_scope(self.scope);
        let fail_on = self.scope.config.policy.gate.fail_on;
        let scope = self.scope;
        let mut run = self.undecided();
        extent::qualify(&mut run.report, scope);
        let (decision, serious) = gate::decide(store, &question, &run)?;
        (run.report.verdict, run.report.reasons) = (decision.verdict, decision.reasons);
        // Such as a finding from a review that ran beside this one. The report shows whatever its verdict rests on.
        for Raised { finding, disposition, run: raised_in, particulars } in serious {
            let report = &mut run.report;
            if report.findings.iter().chain(&report.held).all(|own| own.id != finding.id) {
                report.rejected.retain(|own| own.id != finding.id);
                let note = format!("it stands from run {raised_in}");
                run.trails.insert(finding.id.clone(), vec![Step { stage: Stage::Filter, note }]);
                run.particulars.insert(finding.id.clone(), particulars);
                run.unexamined.insert(finding.id.clone());
                let list = if disposition == Disposition::Held { &mut report.held } else { &mut report.findings };
                list.insert(0, Finding { state: FindingState::Persisting, ..finding });
            }
        }
        for (disposition, finding) in run.report.all_findings() {
            let effect = match disposition {
                _ if !could_stop_a_merge(disposition, finding.severity, fail_on) => "does not fail the gate",
                Disposition::Held => "calls for a person",
                _ => "fails the gate",
            };
            let note = format!("the verdict is {}, and this finding alone {effect}", run.report.verdict);
            run.trails.entry(finding.id.clone()).or_default().push(Step { stage: Stage::Verdict, note });
        }
        Ok(run)
    }

    /// The run, with only its own shortcomings as its reasons.
    fn undecided(self) -> Run {
        let scope = self.scope;
        let [findings, held, rejected] =
            [Disposition::Reported, Disposition::Held, Disposition::Rejected].map(|it| self.findings(it));
        let (reasons, agreement) = shortcomings::of(&self.facts());
        let (calls, snr) = (self.caller.calls(), self.snr());
        let check = |it: &CheckOutcome| CheckSummary {
            name: it.name.to_owned(),
            tier: it.tier,
            result: it.result,
            summary: it.summary.clone(),
        };
        let was_reviewed = self.reviews.iter().any(|review| review.scorecard.is_some());
        let prediction =
            was_reviewed.then(|| advice::compare(scope, &self.lessons.knowledge, &self.inspection, &findings));
        let own = self.sifted.iter().map(|it| (&it.finding, &it.particulars, &it.trail));
        let carried = self.carried.iter().map(|it| (&it.raised.finding, &it.raised.particulars, &it.trail));
        let by_id = own
            .chain(carried)
            .map(|(it, particulars, trail)| ((it.id.clone(), particulars.clone()), (it.id.clone(), trail.clone())));
        let (particulars, trails) = by_id.unzip();
        let unexamined =
            self.carried.iter().filter(|it| it.is_unexamined).map(|it| it.raised.finding.id.clone()).collect();
        let report = Report {
            schema: REPORT_SCHEMA,
            run: self.run.to_owned(),
            started_at: Time(self.started_at).to_string(),
            repository: scope.change().repository.clone(),
            policy_digest: scope.config.policy.digest(),
            recipe: scope.recipe.name.clone(),
            simulated: scope.is_simulated(),
            verdict: Verdict::NeedsHuman,
            reasons,
            warnings: warnings::gather(&self, &snr),
            usage: RunUsage::of(&calls, jiff::Timestamp::now().duration_since(self.started_at).as_secs_f64()),
            intent: scope.intent.clone(),
            intent_alignment: self.intent_alignment(),
            agreement,
            snr,
            change: self.change(),
            dependencies: scope.change().dependencies().cloned().collect(),
            rubric: RubricSummary {
                source: self.rubric.source,
                digest: self.rubric.rubric.digest(),
                path: self.rubric_path.clone(),
            },
            engines: self.engines(&calls),
            checks: self.inspection.outcomes.iter().map(check).collect(),
            test_quality: self.inspection.test_quality,
            findings,
            held,
            rejected,
            fixed: self.fixed,
            prediction,
        };
        Run {
            trails,
            report,
            particulars,
            change_digest: scope.change().digest.clone(),
            lineage: scope.unmasked.lineage.clone(),
            inherited: Vec::new(),
            unexamined,
            author_model: scope.options.author_model.clone(),
        }
    }

    /// Those that are proved first, then the gravest, and among equals the likeliest.
    fn findings(&self, disposition: Disposition) -> Vec<Finding> {
        let mut findings: Vec<Finding> =
            self.sifted.iter().filter(|it| it.disposition == disposition).map(|it| it.finding.clone()).collect();
        let carried = self.carried.iter().map(|it| &it.raised).filter(|it| it.disposition == disposition);
        findings.extend(carried.map(|it| it.finding.clone()));
        let by_weight =
            |a: &Finding, b: &Finding| b.severity.cmp(&a.severity).then(b.probability.total_cmp(&a.probability));
        findings.order_by(|a, b| by_weight(a, b).then((&a.path, a.line).cmp(&(&b.path, b.line))));
        findings.order_by_key(|it| !it.proof.as_ref().is_some_and(|proof| proof.holds()));
        findings
    }

    fn facts(&self) -> shortcomings::Facts<'_> {
        let scope = self.scope;
        let by_others: BTreeSet<&String> = self
            .reviews
            .iter()
            .filter(|it| !panel::is_author(&it.engine, &scope.authorship))
            .flat_map(|it| &it.reviewed)
            .collect();
        let by_anyone: BTreeSet<&String> = self.reviews.iter().flat_map(|it| &it.reviewed).collect();
        shortcomings::Facts {
            gate: &scope.config.policy.gate,
            change: scope.change(),
            refusal: scope.refusal.as_ref(),
            policy_faults: &scope.policy_faults,
            checks_only: matches!(scope.options.answers, Answers::None),
            families_seated: scope.families_seated(),
            scores: self
                .reviews
                .iter()
                .filter_map(|it| Some((it.engine.family.as_str(), it.score(&self.rubric.rubric)?)))
                .collect(),
            readers: &self.readers.by_file,
            self_graded: by_anyone.difference(&by_others).map(|path| path.as_str()).collect(),
            unreadable_findings: self
                .reviews
                .iter()
                .filter(|it| it.scorecard.as_ref().is_some_and(Scorecard::has_unreadable_serious_finding))
                .map(|it| it.engine.name.as_str())
                .collect(),
            checks: &self.inspection.outcomes,
            intent_failure: self.standing_objection().filter(|_| scope.stated_intent().is_some()),
        }
    }

    /// Engines that object to the intent nearly always give one reason, so the first speaks for all.
    pub(super) fn standing_objection(&self) -> Option<String> {
        let mut standing = self.objections.iter().filter(|it| it.refutation.is_none());
        let first = standing.next()?;
        let others: Vec<&str> = standing.map(|it| it.engine.as_str()).collect();
        let also = if others.is_empty() { String::new() } else { format!(" (so does {})", others.join(", ")) };
        Some(format!("{} says{also}: {}", first.engine, first.reason))
    }

    fn intent_alignment(&self) -> IntentAlignment {
        let is_judged =
            self.reviews.iter().filter_map(|review| review.scorecard.as_ref()).any(|scorecard| scorecard.intent_judged);
        match self.standing_objection() {
            Some(_) => IntentAlignment::Fail,
            None if is_judged && self.scope.intent.is_some() => IntentAlignment::Pass,
            None => IntentAlignment::NotChecked,
        }
    }

    fn snr(&self) -> Snr {
        let from_engines = |Sifted { finding, cluster, .. }: &Sifted| {
            let is_called_a_note = cluster.claims.iter().any(|it| it.claim.impact.is_some())
                || cluster.examinations.iter().any(|it| it.impact.is_some());
            let claims = cluster.claims.iter().filter(|placed| placed.origin.family().is_some()).count();
            if finding.is_note() && is_called_a_note { 0 } else { claims }
        };
        let reported = || self.sifted.iter().filter(|it| it.disposition == Disposition::Reported).map(from_engines);
        let (raw, kept): (usize, usize) = (self.sifted.iter().map(from_engines).sum(), reported().sum());
        let ratio = (raw > 0).then(|| kept as f64 / raw as f64);
        let noise = self.sifted.iter().filter(|it| it.disposition != Disposition::Reported && from_engines(it) > 0);
        let low = ratio.is_some_and(|ratio| ratio < LOW_SNR) && noise.count() >= MIN_NOISE;
        Snr { raw, kept, shipped: reported().filter(|count| *count > 0).count(), ratio: ratio.map(thousandths), low }
    }

    fn change(&self) -> ChangeSummary {
        let (scope, change) = (self.scope, &self.scope.unmasked.change);
        let limits = scope.config.policy.size;
        let has_reader = |file: &FileChange| self.reviews.iter().any(|it| it.reviewed.contains(&file.path));
        let file = |(file, shown): (&FileChange, &FileChange)| FileSummary {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            added: file.tally().added,
            removed: file.tally().removed,
            reviewed: has_reader(file) && file.makeup.shortfall.is_none(),
            coverage: Some(coverage::of(shown, has_reader(file)).coverage()),
            status: file.status,
            content: file.content,
            role: file.role,
            note: file.note(),
        };
        let smallest = limits.split_over.min(limits.refuse_over);
        ChangeSummary {
            description: change.description.clone(),
            extent: scope.extent,
            branch: change.branch.clone(),
            base: change.base.clone(),
            head: change.head.clone(),
            base_tree: change.base_tree.clone(),
            head_tree: change.head_tree.clone(),
            lines: scope.size.lines,
            reading_minutes: scope.size.reading_minutes(),
            risk: scope.risk.risk,
            risk_reasons: scope.risk.reasons.clone(),
            depth: scope.depth,
            ai_share: thousandths(scope.authorship.ai_share),
            files: change.files.iter().zip(&scope.change().files).map(file).collect(),
            split_plan: if scope.size.lines > smallest {
                split::plan(change, limits.warn_over.min(smallest), limits.refuse_over)
            } else {
                Vec::new()
            },
        }
    }

    /// The reviewers, and anyone else who was called.
    fn engines(&self, calls: &[Call]) -> Vec<EngineSummary> {
        let panel = &self.scope.panel;
        let summary = |engine: &EngineSpec| {
            let review = self.reviews.iter().find(|review| review.engine.name == engine.name);
            let own = || calls.iter().filter(|call| call.engine == engine.name);
            let is_reviewer = panel.reviewers.iter().any(|reviewer| reviewer.name == engine.name);
            (is_reviewer || review.is_some() || own().next().is_some()).then(|| EngineSummary {
                name: engine.name.clone(),
                family: engine.family.clone(),
                model: own().filter_map(|call| call.model.clone()).next_back().or(engine.model.clone()),
                version: self.caller.version(&engine.name),
                status: review.map_or(EngineStatus::Skipped, EngineReview::status),
                access: Some(self.caller.access(&engine.name, review.and_then(|it| it.scorecard.as_ref()?.access))),
                error: review.and_then(|review| review.failure.clone()),
                calls: own().filter(|call| !call.cached).count(),
                scores: review.and_then(|it| it.scorecard.as_ref()).map_or_else(BTreeMap::new, |it| it.scores.clone()),
                score: review.and_then(|review| review.score(&self.rubric.rubric)),
            })
        };
        let mut seen = BTreeSet::new();
        panel.everyone().filter(|engine| seen.insert(&engine.name)).filter_map(summary).collect()
    }
}
