//! Turns what is known of a change into a verdict with its reasons.

use std::cmp::Reverse;

use crate::model::{Cause, Disposition, Reason, Severity, Sorting, Verdict, text};

/// The checks whose failure requests changes by itself.
pub(crate) const DECISIVE_CHECKS: &[&str] = &["build", "test", "secrets", "banned_deps"];

/// All that a verdict depends on.
pub(crate) struct Case {
    pub(crate) fail_on: Severity,
    /// Where the review itself fell short: unread paths, too few engines, low scores, a refusal.
    pub(crate) shortcomings: Vec<Reason>,
    /// The findings that stand, after people's judgments.
    pub(crate) findings: Vec<(Disposition, Severity)>,
    /// The name of each decisive check that stands failed, with what it found.
    pub(crate) failed_checks: Vec<(&'static str, String)>,
    /// Why the change does not match an intent that was stated for it.
    pub(crate) failed_intent: Option<String>,
}

pub(crate) struct Decision {
    pub(crate) verdict: Verdict,
    /// The gravest first. Empty only for an approval.
    pub(crate) reasons: Vec<Reason>,
}

/// Whether a finding alone fails the gate, or calls for a person.
pub(crate) fn could_stop_a_merge(disposition: Disposition, severity: Severity, fail_on: Severity) -> bool {
    cause_of(disposition, severity, fail_on).is_some()
}

fn cause_of(disposition: Disposition, severity: Severity, fail_on: Severity) -> Option<Cause> {
    match disposition {
        Disposition::Reported if severity == Severity::Critical => Some(Cause::CriticalFinding),
        Disposition::Reported if severity >= fail_on => Some(Cause::Finding),
        Disposition::Held if severity.is_serious() => Some(Cause::HeldFinding),
        _ => None,
    }
}

pub(crate) fn decide(case: Case) -> Decision {
    let mut reasons = Vec::new();
    for (disposition, what) in [(Disposition::Reported, "reported"), (Disposition::Held, "held for a person")] {
        for &severity in Severity::ALL.iter().rev() {
            let number = case.findings.iter().filter(|it| **it == (disposition, severity)).count();
            if let Some(cause) = cause_of(disposition, severity, case.fail_on).filter(|_| number > 0) {
                let findings = text::count(number, &format!("{severity} finding"));
                reasons.push(Reason::of(cause, format!("{findings} {what}")));
            }
        }
    }
    for (name, summary) in case.failed_checks {
        reasons.push(Reason::of(Cause::CheckFailed, format!("the {name} check failed: {summary}")));
    }
    reasons.extend(case.failed_intent.map(|why| Reason::of(Cause::IntentFailed, why)));

    let has_reported = case.findings.iter().any(|(disposition, _)| *disposition == Disposition::Reported);
    reasons.extend(case.shortcomings.into_iter().map(|reason| match reason.cause() {
        Some(Cause::RubricFailed | Cause::UnexplainedScore) if has_reported => {
            Reason::of(Cause::RubricFailed, "the engines scored the change below the pass mark")
        }
        Some(Cause::RubricFailed | Cause::UnexplainedScore) => Reason::of(
            Cause::UnexplainedScore,
            "the engines scored the change below the pass mark, but no finding explains why",
        ),
        _ => reason,
    }));

    reasons.order_by_key(|reason| Reverse(reason.verdict()));
    let verdict = reasons.first().map_or(Verdict::Approve, Reason::verdict);
    if verdict == Verdict::Refused {
        // A refusal explains everything that is missing, so nothing is added to it.
        reasons.retain(|reason| reason.verdict() == Verdict::Refused);
    }
    Decision { verdict, reasons }
}
