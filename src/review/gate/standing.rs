//! Which findings still stand against some content, and what people have said that lifts them.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::model::{
    Change, Disposition, Finding, FindingJudgment, GateOutcome, Raised, Result, Severity, Signoff, SignoffSource, text,
};
use crate::review::lessons::{self, Standing};
use crate::review::{feedback, identity};
use crate::store::Store;

/// People's judgments of findings, oldest first.
#[derive(Default)]
pub(super) struct Precedents(Vec<FindingJudgment>);

impl Precedents {
    pub(super) fn read(store: &Store, repository: &str, raised: &[Raised]) -> Result<Self> {
        let paths: HashSet<&String> = raised.iter().map(|it| &it.finding.path).collect();
        if paths.is_empty() {
            return Ok(Self::default());
        }
        let knowledge = feedback::knowledge(Some(store), repository)?;
        Ok(Self(knowledge.judged().filter(|it| paths.contains(&it.finding.path)).cloned().collect()))
    }

    /// The finding as people have left it, or `None` if they have dismissed it.
    pub(super) fn apply(&self, raised: &Raised) -> Option<Raised> {
        let holds = |precedent: &&FindingJudgment| {
            // The very finding that was judged needs no matching, which would fail if it quotes nothing.
            let is_itself = precedent.finding.id == raised.finding.id
                && (precedent.run == raised.run || precedent.finding == raised.finding);
            is_itself || lessons::standing(precedent, &raised.finding, &raised.particulars) == Standing::Holds
        };
        let same_id = self.0.iter().filter(holds).find(|it| it.finding.id == raised.finding.id);
        let reworded = || self.0.iter().rev().filter(holds).find(|it| is_same_defect(&it.finding, &raised.finding));
        let mut raised = raised.clone();
        match same_id.or_else(reworded) {
            Some(precedent) if precedent.worth.is_dismissal() => return None,
            Some(precedent) => {
                raised.disposition = Disposition::Reported;
                raised.finding.severity = precedent.severity.unwrap_or(raised.finding.severity);
            }
            None => {}
        }
        Some(raised)
    }
}

fn is_same_defect(a: &Finding, b: &Finding) -> bool {
    a.path == b.path && identity::matches(&Change::default(), &[a], &[b]) == [Some(0)]
}

/// Whether it fails the gate, and does not only call for a person.
pub(super) fn fails(raised: &Raised, fail_on: Severity) -> bool {
    raised.disposition == Disposition::Reported && raised.finding.severity >= fail_on
}

/// Each defect once, as it was put most gravely, and the gravest first.
pub(super) fn standing(raised: &[Raised], precedents: &Precedents, fail_on: Severity) -> Vec<Raised> {
    let is_serious =
        |it: &Raised| fails(it, fail_on) || (it.disposition == Disposition::Held && it.finding.severity.is_serious());
    let mut all: Vec<Raised> = raised.iter().filter_map(|it| precedents.apply(it)).filter(is_serious).collect();
    all.sort_by_key(|it| (it.disposition, Reverse(it.finding.severity)));
    let mut distinct: Vec<Raised> = Vec::new();
    for it in all {
        let repeats = |other: &Raised| {
            let is_rival = other.run != it.run && other.finding.line == it.finding.line;
            other.finding.id == it.finding.id || (is_rival && is_same_defect(&other.finding, &it.finding))
        };
        if !distinct.iter().any(repeats) {
            distinct.push(it);
        }
    }
    distinct
}

/// Why a sign-off does not lift this outcome, if it does not.
pub(super) fn shortfall(
    signoff: &Signoff,
    outcome: GateOutcome,
    standing: &[Raised],
    failures: &[&str],
) -> Option<String> {
    if signoff.source == SignoffSource::ForgeApproval && outcome != GateOutcome::NeedsHuman {
        return Some("is an approval, which settles NEEDS_HUMAN and nothing else".to_owned());
    }
    let is_news = |name: &&&str| signoff.failures.as_ref().is_some_and(|seen| !seen.contains(**name));
    if let Some(name) = failures.iter().find(is_news) {
        return Some(format!("came before the failure of `{name}`"));
    }
    let seen = signoff.findings.as_ref()?;
    let is_unseen = |it: &&Raised| seen.get(&it.finding.id).is_none_or(|severity| *severity < it.finding.severity);
    let unseen: Vec<&str> = standing.iter().filter(is_unseen).map(|it| it.finding.id.as_str()).collect();
    (!unseen.is_empty())
        .then(|| format!("came before {}: {}", text::count(unseen.len(), "finding"), text::sample(&unseen)))
}
