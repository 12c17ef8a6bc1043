//! ARBITRATE: settles a cluster's wording, category, impact, severity and route.

use std::collections::BTreeMap;

use serde_json::json;

use super::cluster::{Cluster, Readers};
use super::filter;
use super::ground::Examination;
use super::normalise::{Origin, PlacedClaim};
use super::sifted::Standards;
use crate::findings::wording::Wording;
use crate::model::{Category, Certainty, Claim, Decision, Finding, Impact, Route, Severity, Side, Tier, text};
use crate::review::prepare::prompt;

/// A removal over more lines than this is a decision, and not a tidy-up.
const MECHANICAL_REMOVAL_LINES: u32 = 30;

/// One claim that speaks for the cluster, and a note for each override.
pub(crate) struct Arbitrated {
    pub(crate) claim: Claim,
    pub(crate) overrides: Vec<String>,
    /// The severity that each family or check gave.
    ratings: Vec<Severity>,
}

/// What the claims amount to before any examiner has spoken.
pub(crate) fn provisional(cluster: &Cluster, standards: &Standards) -> Arbitrated {
    let claims = || cluster.claims.iter().map(|placed| &placed.claim);
    let mut claim = clearest(cluster).claim.clone();

    // A note that was joined to a bug has no say in what kind of bug it is.
    let speaks_for_a_note = claim.is_note();
    let peers = || claims().filter(move |other| other.is_note() == speaks_for_a_note);
    let support = |category: &Category| {
        (
            *category != Category::Style,
            peers().filter(|claim| claim.category == *category).count(),
            *category == Category::Security,
        )
    };
    claim.category = peers().map(|claim| claim.category).max_by_key(support).unwrap_or(claim.category);
    if claim.fix.is_empty() {
        claim.fix = peers().map(|claim| &claim.fix).max_by_key(|fix| fix.len()).cloned().unwrap_or_default();
    }

    if claim.trigger.is_empty() {
        claim.trigger = claims().map(|claim| &claim.trigger).find(|it| !it.is_empty()).cloned().unwrap_or_default();
    }
    let is_note = claims().all(Claim::is_note);
    let says_breaks = claims().any(|claim| claim.impact == Some(Impact::Breaks));
    claim.impact = if is_note { Some(Impact::Note) } else { says_breaks.then_some(Impact::Breaks) };

    let mut overrides = Vec::new();
    let mut corrected = |placed: &PlacedClaim| {
        let (name, given) = (placed.origin.name(), placed.claim.severity);
        let lower = Severity::ALL.iter().copied().rfind(|severity| *severity < given);
        let lower = lower.filter(|_| standards.lessons.overraters.contains(&(name.to_owned(), claim.category)));
        overrides.extend(lower.map(|lower| {
            format!("{name} has overrated {} findings, so its {given} counts as {lower}", claim.category)
        }));
        lower.unwrap_or(given)
    };
    let mut by_source: BTreeMap<&str, Severity> = BTreeMap::new();
    for placed in cluster.claims.iter().filter(|placed| is_note || !placed.claim.is_note()) {
        let (source, severity) = (placed.origin.family().unwrap_or(placed.origin.name()), corrected(placed));
        by_source.entry(source).and_modify(|gravest| *gravest = severity.max(*gravest)).or_insert(severity);
    }
    let ratings: Vec<Severity> = by_source.into_values().collect();
    claim.severity = ratings.iter().copied().max().unwrap_or(claim.severity);
    if says_breaks && claim.severity < Severity::Medium {
        overrides.push(format!("raised from {} to MEDIUM, since it breaks something", claim.severity));
        claim.severity = Severity::Medium;
    }
    Arbitrated { claim, overrides, ratings }
}

/// What a cluster amounts to after its examination, for choosing between twins.
pub(crate) fn weight(cluster: &Cluster, standards: &Standards) -> (Impact, Severity) {
    let claim = provisional(cluster, standards).claim;
    let claim = Claim { impact: impact(cluster, &claim), ..claim };
    if let Some(breach) = cluster.breach(&claim) {
        return (Impact::Breaks, breach.severity(cluster, &claim));
    }
    let is_unreported = filter::objection(cluster, &claim, standards);
    (if is_unreported.is_some() { Impact::Note } else { Impact::Breaks }, claim.severity)
}

/// The examiners' word stands above the reviewers'. A serious claim is a note only if two say so.
fn impact(cluster: &Cluster, claimed: &Claim) -> Option<Impact> {
    let by_examiners = || cluster.examinations.iter().filter_map(Examination::upheld_as);
    let impact = by_examiners().max().or(claimed.impact);
    if cluster.certainty() == Some(Certainty::Fact) {
        return None;
    }
    if impact != Some(Impact::Note) || !claimed.severity.is_serious() {
        return impact;
    }
    let reviewers = if claimed.is_note() { cluster.families().len() } else { 0 };
    let agrees = |it: &&Examination| it.doubts() || (claimed.is_note() && it.decision == Decision::Upheld);
    let is_agreed = reviewers + cluster.examinations.iter().filter(agrees).count() >= 2;
    Some(if is_agreed { Impact::Note } else { Impact::Breaks })
}

/// The middle of the reviewers' and examiners' ratings, and the graver of two. An examiner who names
/// a trigger can raise that as far as `HIGH`, since it alone was asked whether the behaviour used to work.
fn settled_severity(cluster: &Cluster, mut ratings: Vec<Severity>) -> Severity {
    let upholding = || cluster.examinations.iter().filter(|it| it.upheld_as() == Some(Impact::Breaks));
    ratings.extend(upholding().filter_map(|it| it.severity));
    ratings.sort();
    let middle = ratings.get(ratings.len() / 2).copied().unwrap_or(Severity::Medium);
    let raised = upholding().filter(|it| !it.trigger.is_empty()).filter_map(|it| it.severity).max();
    middle.max(raised.unwrap_or(middle).min(Severity::High)).max(Severity::Medium)
}

pub(crate) fn decide(cluster: &Cluster, readers: &Readers, standards: &Standards) -> Arbitrated {
    let mut arbitrated = provisional(cluster, standards);
    arbitrated.claim.impact = impact(cluster, &arbitrated.claim);
    let is_doubted = cluster.examinations.iter().any(Examination::doubts);
    let checked = cluster.claims.iter().filter(|it| it.origin.family().is_none()).map(|it| it.claim.severity).max();
    // Ratings that come with no impact were not given by harm, and there the gravest stands. So it
    // does under doubt, where it decides how many examiners must agree.
    if arbitrated.claim.impact == Some(Impact::Breaks) && !is_doubted {
        let settled = settled_severity(cluster, arbitrated.ratings.clone()).max(checked.unwrap_or(Severity::Info));
        if settled != arbitrated.claim.severity {
            arbitrated.overrides.push(format!("rated {settled} by its harm, and not {}", arbitrated.claim.severity));
            arbitrated.claim.severity = settled;
        }
    }
    if let Some(examined) = cluster.ruled(Decision::Upheld).find(|it| !it.trigger.is_empty() && !it.doubts()) {
        arbitrated.claim.trigger.clone_from(&examined.trigger);
    }
    let by_a_check = cluster
        .claims
        .iter()
        .any(|placed| placed.origin.family().is_none() && placed.claim.severity == Severity::Critical);
    let is_backed = by_a_check
        || cluster.is_proved()
        || cluster.votes(readers) >= 2
        || cluster.ruled(Decision::Upheld).next().is_some();
    if arbitrated.claim.severity == Severity::Critical && !is_backed {
        arbitrated.overrides.push(
            "lowered from CRITICAL to HIGH, because CRITICAL needs two families, an examiner, a check or a proof"
                .to_owned(),
        );
        arbitrated.claim.severity = Severity::High;
    }
    if cluster.ruled(Decision::Upheld).any(|it| it.fix_misses) && !arbitrated.claim.fix.is_empty() {
        arbitrated.overrides.push(format!(
            "the proposed fix was dropped, as it would not address the defect: {}",
            arbitrated.claim.fix
        ));
        arbitrated.claim.fix.clear();
    }
    arbitrated
}

/// A fact speaks for itself. Otherwise: well placed, explained, and closest to what the others said.
pub(crate) fn clearest(cluster: &Cluster) -> &PlacedClaim {
    let firsts: Vec<&PlacedClaim> = cluster.first_of_each_source().collect();
    let wordings: Vec<Wording> = firsts.iter().map(|placed| Wording::of(&placed.claim)).collect();
    let rank = |(placed, wording): &(&PlacedClaim, &Wording)| {
        let is_fact = matches!(placed.origin, Origin::Check { certainty: Certainty::Fact, .. });
        let agreement = (wordings.iter().map(|other| wording.likeness(other)).sum::<f64>() * 100.0) as u32;
        let Claim { rationale, fix, severity, .. } = &placed.claim;
        (
            is_fact,
            !placed.claim.is_note(),
            std::cmp::Reverse(placed.anchor.clone()),
            !rationale.is_empty(),
            *severity,
            !fix.is_empty(),
            agreement,
            std::cmp::Reverse(placed.rank),
            rationale.len().min(400),
        )
    };
    firsts.iter().copied().zip(&wordings).rev().max_by_key(rank).map_or(&cluster.claims[0], |(placed, _)| placed)
}

pub(crate) fn route(claim: &Claim) -> Route {
    match claim.category {
        Category::Correctness | Category::Performance => Route::Builder,
        Category::Security => Route::Sentinel,
        Category::Tests => Route::Radar,
        Category::Architecture => Route::Atlas,
        Category::Lean if claim.line == 0 || claim.end_line.saturating_sub(claim.line) >= MECHANICAL_REMOVAL_LINES => {
            Route::Void
        }
        Category::Lean | Category::Consistency | Category::Style => Route::Zen,
    }
}

/// Writes the fix prompt of a reported finding.
pub(crate) fn fix_prompt(finding: &Finding) -> String {
    if finding.rule.is_none() && (finding.severity < Severity::Medium || finding.category == Category::Style) {
        return "No fix prompt: this is a nit, and quicker to fix by hand.".to_owned();
    }
    fix_instructions(finding)
}

/// The fix prompt of any finding, however small.
pub(crate) fn fix_instructions(finding: &Finding) -> String {
    let rule = finding.citation().unwrap_or_default();
    let fields = [
        ("Defect", &finding.title),
        ("Rule", &rule),
        ("Why", &finding.rationale),
        ("Trigger", &finding.trigger),
        ("Code", &finding.quote),
        ("Suggested fix", &finding.fix),
    ];
    let evidence: Vec<String> =
        fields.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}: {text}")).collect();
    let is_behaviour = matches!(finding.category, Category::Correctness | Category::Security | Category::Performance);
    prompt::render(
        "fix",
        json!({
            "severity": finding.severity,
            "category": finding.category,
            "location": text::one_line(&finding.location()),
            "removed": finding.side == Side::Old,
            "finding": evidence.join("\n"),
            "proof": finding.working_proof().map(|proof| proof.listing()),
            "wants_test": is_behaviour && finding.tier != Tier::Check,
        }),
    )
}
