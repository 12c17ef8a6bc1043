//! The gate's conditions: those that a review must meet to count, and the decision set out by subject.

use std::time::Duration;

use super::decision::Decision;
use super::evidence::{self, Evidence, families};
use crate::model::ConditionResult::{Fail, NeedsHuman, Pass};
use crate::model::{
    Cause, Condition, ConditionResult, Disposition, EngineStatus, IntentAlignment, Period, Raised, Report, Time,
    Verdict, text,
};

pub(super) fn condition(name: &str, result: ConditionResult, message: impl Into<String>) -> Condition {
    Condition { name: name.to_owned(), result, message: message.into() }
}

fn met(name: &str, is_met: bool, message: impl Into<String>) -> Condition {
    condition(name, if is_met { Pass } else { Fail }, message)
}

/// Whether the run is one that the policy accepts as a review.
pub(super) fn of_review(evidence: &Evidence, report: &Report, policy_digest: &str, now: Time) -> Vec<Condition> {
    let policy = evidence.policy;
    let one_of = |name: &str, found: &str, accepted: Vec<&str>| match accepted.contains(&found) {
        true => met(name, true, format!("the review's {name} is `{found}`, which the policy accepts")),
        false => met(
            name,
            false,
            format!("the review's {name} is `{found}`, but the policy accepts only {}", accepted.join(" or ")),
        ),
    };
    let is_current = report.policy_digest == policy_digest;
    let under =
        if is_current { "reviewed under the current policy" } else { "the policy has changed since the review" };
    let mut conditions = vec![
        enough_families(report, evidence.families_needed(report)),
        age(report, policy.max_age, now),
        one_of("recipe", &report.recipe, policy.recipes.iter().map(String::as_str).collect()),
        one_of("rubric", report.rubric.source.as_str(), policy.rubrics.iter().map(|it| it.as_str()).collect()),
        met("policy", is_current, under),
    ];
    if policy.require_intent && report.intent_alignment == IntentAlignment::NotChecked {
        conditions.push(met("intent", false, "the policy requires an intent, and none was checked: pass --intent"));
    }
    conditions
}

/// The decision, as one condition for each thing that it weighed.
pub(super) fn of_decision(
    evidence: &Evidence,
    report: &Report,
    decision: &Decision,
    standing: &[Raised],
) -> Vec<Condition> {
    let failed: Vec<&str> = evidence.failed_checks().into_iter().map(|(name, _)| name).collect();
    let checks = match &failed[..] {
        [] => met("checks", true, "no check that can stop a merge has failed"),
        failed => met("checks", false, format!("{} failed", failed.join(", "))),
    };
    vec![verdict(report, decision), open_findings(standing), checks, intent(evidence, report, decision)]
}

/// What has become of the review's own verdict.
fn verdict(report: &Report, decision: &Decision) -> Condition {
    let own = || decision.reasons.iter().filter(|reason| !evidence::is_weighed_afresh(reason));
    // If the review approved, what was learnt apart from it fails its own condition and not this one.
    let gravest = if report.verdict == Verdict::Approve { own().next() } else { decision.reasons.first() };
    let result = match gravest.map(|reason| reason.verdict()) {
        None => Pass,
        Some(Verdict::NeedsHuman) => NeedsHuman,
        Some(_) => Fail,
    };
    let why: Vec<&str> = own().map(|reason| reason.message.as_str()).collect();
    let message = match (report.verdict, result) {
        (verdict, _) if !why.is_empty() => format!("{verdict}: {}", why.join("; ")),
        (verdict, Pass) if verdict != Verdict::Approve => format!("{verdict}, for reasons that no longer stand"),
        (verdict, _) => verdict.to_string(),
    };
    condition("verdict", result, message)
}

pub(super) fn open_findings(standing: &[Raised]) -> Condition {
    let held = standing.iter().filter(|it| it.disposition == Disposition::Held).count();
    let (result, message) = match (standing.len() - held, held) {
        (0, 0) => (Pass, "no serious finding is open".to_owned()),
        (0, _) => (NeedsHuman, format!("{} must be decided by a person", text::count(held, "held finding"))),
        (reported, 0) => (Fail, format!("{} must be fixed or dismissed", text::count(reported, "finding"))),
        (reported, _) => (
            Fail,
            format!(
                "{} must be fixed or dismissed, and a person must decide on {held} more",
                text::count(reported, "finding")
            ),
        ),
    };
    condition("open_findings", result, message)
}

fn intent(evidence: &Evidence, report: &Report, decision: &Decision) -> Condition {
    let failure = decision.reasons.iter().find(|reason| reason.cause() == Some(Cause::IntentFailed));
    let (result, message) = match (failure, report.intent_alignment) {
        (Some(why), _) => (Fail, why.message.clone()),
        (None, IntentAlignment::Pass) => (Pass, "the change does what its intent says".to_owned()),
        (None, other) if !evidence.policy.require_intent => {
            (Pass, format!("the result is {other}, and the policy does not require PASS"))
        }
        (None, IntentAlignment::Fail) => {
            (Fail, "the change does not match its intent, and the policy requires that it does".to_owned())
        }
        (None, IntentAlignment::NotChecked) => {
            (NeedsHuman, "the intent was not checked, and the policy requires that check".to_owned())
        }
    };
    condition("intent_alignment", result, message)
}

fn enough_families(report: &Report, needed: usize) -> Condition {
    let seated = Vec::from_iter(families(report, |it| it.status != EngineStatus::Skipped));
    let message = match &seated[..] {
        [] => format!("no model reviewed it, and the policy needs {}", text::count(needed, "family")),
        names => format!("reviewed by {}; the policy needs {}", names.join(", "), text::count(needed, "family")),
    };
    met("families", seated.len() >= needed || report.has_reason(Cause::NothingToRead), message)
}

fn age(report: &Report, limit: Option<Period>, now: Time) -> Condition {
    let started = report.started_at.parse::<Time>().map_or(jiff::Timestamp::MIN, |time| time.0);
    let age = Duration::try_from(now.0.duration_since(started)).unwrap_or_default();
    let (seconds, unit) = [(86_400, "day"), (3600, "hour"), (60, "minute")]
        .into_iter()
        .find(|(seconds, _)| age.as_secs() >= *seconds)
        .unwrap_or((1, "second"));
    let shown = text::count((age.as_secs() / seconds) as usize, unit);
    match limit {
        Some(limit @ Period(longest)) => {
            met("age", age <= longest, format!("the review is {shown} old, and the policy allows {limit}"))
        }
        None => met("age", true, format!("the review is {shown} old")),
    }
}
