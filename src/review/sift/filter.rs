//! FILTER: decides, once, whether each finding is reported, held or rejected.

use super::bias::{names_a_harm, style_bias};
use super::cluster::{Cluster, Readers};
use super::ground::{self, Examination, Standing};
use super::sifted::{Sifted, Standards};
use crate::findings::judgments::{self, JudgmentFit};
use crate::model::{
    Category, Claim, Class, Disposition, FindingJudgment, Impact, Outcome, Raised, Severity, Stage, Step,
    StyleBiasCheck, Tier,
};

/// What is remembered of one finding's defect.
#[derive(Default)]
pub(crate) struct Memory<'a> {
    pub(crate) judgment: Option<(&'a FindingJudgment, JudgmentFit)>,
    /// How it was raised before, if that stops a merge and nothing has cured it.
    pub(crate) standing: Option<&'a Raised>,
    /// The proof that showed it now passes, and an examiner who was shown that refuted it.
    pub(crate) is_cured_by_proof: bool,
    /// The same panel has passed this very code before.
    pub(crate) is_afterthought: bool,
}

/// A person's word comes first, then an earlier review's, and then this review's.
pub(crate) fn apply(sifted: &mut Sifted, standards: &Standards, readers: &Readers, memory: &Memory) {
    let examined = ground::standing(&sifted.cluster, readers, sifted.finding.severity);
    let standing = match (memory.judgment, memory.standing) {
        _ if matches!(examined, Standing::Rejected(Outcome::Ungrounded, _)) => examined,
        (Some((judgment, JudgmentFit::Applies)), _) => as_judged(sifted, judgment),
        _ if memory.is_cured_by_proof => Standing::Rejected(Outcome::Refuted, "its proof now passes".to_owned()),
        (_, Some(earlier)) => {
            let own = on_its_merits(sifted, examined, standards, memory);
            no_milder_than(earlier, sifted, own)
        }
        (_, None) => on_its_merits(sifted, examined, standards, memory),
    };
    sifted.finding.caveats = caveats(sifted, &standing, memory);
    sifted.conclude(standing);
}

/// What a reader would otherwise not learn of a finding that is put before them.
fn caveats(sifted: &Sifted, standing: &Standing, memory: &Memory) -> Vec<String> {
    let reason = match standing {
        Standing::Stands => "",
        Standing::Held(reason) => reason,
        Standing::Rejected(..) => return Vec::new(),
    };
    let lapsed =
        memory.judgment.filter(|(judgment, fit)| judgment.worth.is_dismissal() && *fit != JudgmentFit::Applies);
    let dismissal =
        lapsed.map(|(judgment, _)| judgments::why_it_is_back(judgment, &sifted.finding, &sifted.particulars));
    let why = match memory.judgment {
        Some((_, JudgmentFit::Applies)) => "a person has judged it to be real",
        _ if sifted.cluster.is_proved() => "its proof shows the defect",
        _ if memory.standing.is_some() => ground::UNCURED,
        _ => "that does not settle it",
    };
    let refutations = sifted.cluster.examinations.iter().filter(|it| !reason.contains(&it.describe()));
    dismissal.into_iter().chain(refutations.filter_map(|it| it.as_caveat(why))).collect()
}

fn as_judged(sifted: &mut Sifted, judgment: &FindingJudgment) -> Standing {
    if let Some(severity) = judgment.severity.filter(|severity| *severity != sifted.finding.severity) {
        sifted.trail.push(Step { stage: Stage::Arbitrate, note: format!("a person set its severity to {severity}") });
        sifted.finding.severity = severity;
    }
    let note = if judgment.note.is_empty() { String::new() } else { format!(": {}", judgment.note) };
    match judgment.worth.is_dismissal() {
        true => Standing::Rejected(Outcome::Dismissed, format!("a person dismissed it as {}{note}", judgment.worth)),
        false => Standing::Stands,
    }
}

/// Asking again does not make a serious finding go away, or make it less serious.
fn no_milder_than(earlier: &Raised, sifted: &mut Sifted, own: Standing) -> Standing {
    let is_milder = match own {
        Standing::Stands => false,
        Standing::Held(_) => earlier.disposition == Disposition::Reported,
        Standing::Rejected(..) => true,
    };
    if is_milder || sifted.finding.severity < earlier.finding.severity {
        let note = format!("it stands as run {} raised it, since nothing was shown to cure it", earlier.run);
        sifted.trail.push(Step { stage: Stage::Filter, note });
        sifted.finding.severity = sifted.finding.severity.max(earlier.finding.severity);
        sifted.finding.impact = earlier.finding.impact;
        if sifted.finding.rule.is_none() {
            sifted.finding.rule.clone_from(&earlier.finding.rule);
            sifted.finding.rule_text.clone_from(&earlier.finding.rule_text);
        }
    }
    match earlier.disposition {
        _ if !is_milder => own,
        Disposition::Reported => Standing::Stands,
        _ => Standing::Held(earlier.finding.reason.clone().unwrap_or_default()),
    }
}

fn on_its_merits(sifted: &mut Sifted, examined: Standing, standards: &Standards, memory: &Memory) -> Standing {
    let (lessons, is_minor) = (standards.lessons, sifted.is_minor(standards.fail_on));
    // The team has said that its rule matters, so all that counts is whether it is broken.
    let has_rule = sifted.finding.rule.is_some();
    let examined = match examined {
        // A proved defect stands whether or not it also breaks the rule.
        Standing::Stands if sifted.cluster.is_proved() => Standing::Stands,
        _ if has_rule => sifted.unsettled_rule.clone().map_or(Standing::Stands, Standing::Held),
        examined => examined,
    };
    if matches!(examined, Standing::Rejected(..)) {
        return examined;
    }
    let claim = Claim { impact: sifted.stated_impact, ..sifted.finding.claim() };
    if let Some((outcome, reason)) = objection(&sifted.cluster, &claim, standards).filter(|_| !has_rule) {
        return Standing::Rejected(outcome, reason);
    }
    if let Some(unwanted) = lessons.unwanted_like(&sifted.finding).filter(|_| is_minor) {
        return Standing::Rejected(
            Outcome::Other,
            format!("the team has marked {unwanted} findings like it as unwanted"),
        );
    }
    // A serious finding is reported however late it comes: a pass must be earned.
    if memory.is_afterthought && is_minor && sifted.cluster.certainty().is_none() {
        let why = "this code has not changed since a review that did not report it";
        return Standing::Rejected(Outcome::Other, why.to_owned());
    }

    let standing = match (examined, sifted.finding.tier, lessons.by_record(sifted)) {
        (Standing::Held(_), Tier::Candidate, Some((true, note))) if !has_rule => {
            sifted.trail.push(Step { stage: Stage::Ground, note });
            Standing::Stands
        }
        (Standing::Stands, Tier::Likely, Some((false, why))) if is_minor => Standing::Held(why),
        (standing, ..) => standing,
    };
    let class = Class::of(sifted.finding.category);
    match (standing, memory.judgment) {
        (Standing::Stands, Some((_, JudgmentFit::CodeChanged))) => {
            Standing::Held("a person dismissed it, but code that it depends on has changed since".to_owned())
        }
        (Standing::Stands, _) if is_minor && lessons.held_back.contains(&class) => {
            sifted.particulars.was_put_forward = true;
            Standing::Held(format!("people have judged too many findings on {class} to be wrong"))
        }
        (standing, _) => standing,
    }
}

/// Why a finding is rejected whether or not it is true.
pub(crate) fn objection(cluster: &Cluster, claim: &Claim, standards: &Standards) -> Option<(Outcome, String)> {
    let (recipe, floor) = (standards.recipe, standards.floor());
    if style_bias(cluster) == StyleBiasCheck::Fail {
        return Some((Outcome::Other, "it names no harm, and says only that the code is unusual".to_owned()));
    }
    let note = |reason: String| (Outcome::Note, reason);
    if claim.is_note() && !recipe.asks_for.contains(&claim.category) {
        let by_examiner = cluster.examinations.iter().find(|it| it.doubts());
        return Some(note(by_examiner.map_or("it breaks nothing".to_owned(), Examination::describe)));
    }
    // Calling a serious finding "style" is a dismissal without evidence.
    let as_style = cluster.examinations.iter().find(|it| it.style_only && !claim.severity.is_serious());
    let by_examiner = as_style.and_then(|it| {
        let reason = recipe.excludes(Category::Style, claim.severity, floor)?;
        Some(format!("{reason}, in {}'s view", it.examiner))
    });
    let is_misfiled = claim.severity == Severity::Critical
        || (claim.impact == Some(Impact::Breaks) && claim.severity >= floor)
        || (claim.severity.is_serious() && (names_a_harm(claim) || cluster.certainty().is_some()));
    recipe.excludes(claim.category, claim.severity, floor).filter(|_| !is_misfiled).or(by_examiner).map(note)
}
