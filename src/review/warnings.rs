//! What a reader should know about a review that does not change its verdict.

use super::ask::deliberate::Objection;
use super::assemble::Results;
use super::prepare::scope::Answers;
use crate::change::syntax::Language;
use crate::model::{Disposition, Reason, Snr, Tier, text};

pub(super) fn gather(results: &Results, snr: &Snr) -> Vec<Reason> {
    let scope = results.scope;
    let mut warnings = Vec::new();
    let mut warn = |code: &str, message: String| warnings.push(Reason::new(code, message));

    if scope.is_simulated() {
        let how =
            if matches!(scope.options.answers, Answers::Replay(_)) { "replayed from a recording" } else { "scripted" };
        warn("simulated", format!("engine answers were {how}, so this run is no evidence about the change"));
    }
    for review in results.reviews {
        if let Some(failure) = &review.failure {
            warn("engine_failed", failure.clone());
        }
        if scope.panel.reserves.iter().any(|reserve| reserve.name == review.engine.name) {
            let before = results.reviews.iter().map(|it| &it.engine.name).take_while(|it| **it != review.engine.name);
            let failed = text::sample(&before.collect::<Vec<_>>());
            warn(
                "stand_in",
                format!("{} was asked to review, because {failed} gave no usable review", review.engine.name),
            );
        }
        let Some((name, scorecard)) = review.scorecard.as_ref().map(|it| (&review.engine.name, it)) else { continue };
        let criteria = results.rubric.rubric.criteria.iter().map(|criterion| &criterion.id);
        let unscored: Vec<&String> = criteria.filter(|id| !scorecard.scores.contains_key(*id)).collect();
        if !unscored.is_empty() {
            warn("unscored_criteria", format!("{name} gave no score for {}", text::sample(&unscored)));
        }
        if scope.intent.is_some() && !scorecard.intent_judged {
            warn(
                "intent_not_judged",
                format!("{name} did not say, with a reason, whether the change matches its intent"),
            );
        }
    }
    let (lines, limits) = (scope.size.lines, scope.config.policy.size);
    if lines > limits.warn_over && scope.refusal.is_none() {
        let parts =
            if lines > limits.split_over && scope.asks_engines() { ", so it was reviewed in parts" } else { "" };
        warn(
            "large_change",
            format!("the change has {lines} lines, and reviews are less reliable above {}{parts}", limits.warn_over),
        );
    }
    if scope.unmasked.trees.is_none() && scope.unmasked.repository.is_some() && scope.refusal.is_none() {
        warn(
            "hunks_only",
            "the patch does not apply to this repository, so it was reviewed on its hunks alone".to_owned(),
        );
    }
    // A language with no grammar is read as text on every run, which is no news.
    let unparsed: Vec<&String> =
        results.inspection.read_as_text.iter().filter(|path| Language::of(path).is_some()).collect();
    if !unparsed.is_empty() {
        let has_whole_one =
            scope.unmasked.change.files.iter().any(|file| file.new.whole().is_some() && unparsed.contains(&&file.path));
        let why =
            if has_whole_one { "these files could not be parsed" } else { "only a part of these files is at hand" };
        warn("read_as_text", format!("{why}, so the checks read them as plain text: {}", text::sample(&unparsed)));
    }
    if let Some(reused) = results.reviews.iter().map(|review| review.reused).min().filter(|reused| *reused > 0) {
        warn(
            "reused",
            format!(
                "an earlier review was reused for {} that had not changed; pass --no-cache to ask the engines again",
                text::count(reused, "file")
            ),
        );
    }
    // When every family raised a finding, its examiner is bound to be of one of them.
    let unshared = results
        .sifted
        .iter()
        .filter(|it| it.disposition != Disposition::Rejected && it.finding.tier == Tier::Candidate);
    let by_kin = unshared.filter(|it| it.cluster.examinations.first().is_some_and(|it| it.is_same_family)).count();
    if by_kin > 0 {
        let findings = text::count(by_kin, "finding");
        warn(
            "same_family_examiner",
            format!(
                "no other model family was available to examine {findings}, so the same family did it in a fresh context"
            ),
        );
    }
    match (results.standing_objection(), results.objections.first()) {
        (Some(why), _) if scope.stated_intent().is_none() => {
            warn("intent_failed", format!("the change does not match its commit messages; {why}"));
        }
        (None, Some(Objection { engine, reason, refutation: Some(refutation) })) => {
            warn("intent_objection_refuted", format!("{engine} doubted the intent ({reason}), but {refutation}"));
        }
        _ => {}
    }
    for finding in results.carried.iter().map(|it| &it.raised.finding).filter(|it| it.severity.is_serious()) {
        let (id, place) = (&finding.id, finding.location());
        warn(
            "still_open",
            format!(
                "an earlier review's {} finding {id} at {place} was not raised again, and is not known to be fixed",
                finding.severity
            ),
        );
    }
    for class in &results.lessons.held_back {
        warn(
            "ceiling",
            format!(
                "minor findings on {class} are held back, as too many were judged wrong; judge the held ones to bring them back"
            ),
        );
    }
    if snr.low {
        warn(
            "low_snr",
            format!(
                "the engines were noisy: the report keeps only {} of their {}",
                snr.kept,
                text::count(snr.raw, "finding")
            ),
        );
    }
    warnings.extend(results.inspection.warnings.iter().cloned());
    warnings.extend(super::prepare::window::rules_left_out(scope));
    warnings.extend(results.caller.warnings());
    warnings.extend(results.proof_warnings.iter().cloned());
    warnings.into_iter().chain(scope.warnings.iter().cloned()).chain(results.rubric_warning.clone()).collect()
}
