//! A cluster on its way to becoming a finding, with the trail of what each stage did to it.

use std::collections::BTreeSet;

use super::anchor::Anchor;
use super::arbitrate::{self, Arbitrated};
use super::cluster::{Cluster, Readers};
use super::ground::Standing;
use super::lessons::Lessons;
use super::{bias, breach};
use crate::change::code::Code;
use crate::config::Recipe;
use crate::model::{
    Certainty, Claim, Decision, Disposition, Excerpt, Finding, FindingDetails, FindingState, Impact, Outcome, Severity,
    Sorting, Stage, Step, text,
};
use crate::review::prepare::briefing::Briefing;
use crate::review::prepare::scope::Scope;
use crate::review::site;

const EXCERPT_MARGIN: u32 = 2;
const MAX_EXCERPT_LINES: u32 = 8;

/// What findings are measured against.
pub(crate) struct Standards<'a> {
    pub(crate) recipe: &'a Recipe,
    pub(crate) fail_on: Severity,
    pub(crate) lessons: &'a Lessons,
}

impl<'a> Standards<'a> {
    pub(crate) fn of(scope: &'a Scope, lessons: &'a Lessons) -> Self {
        Self { recipe: &scope.recipe, fail_on: scope.config.policy.gate.fail_on, lessons }
    }

    /// Nothing that the gate would fail on is too minor to report.
    pub(crate) fn floor(&self) -> Severity {
        self.lessons.floor.min(self.fail_on)
    }
}

/// A cluster, and what became of it.
pub(crate) struct Sifted {
    pub(crate) finding: Finding,
    pub(crate) disposition: Disposition,
    /// `None` if neither a reviewer nor an examiner gave one.
    pub(super) stated_impact: Option<Impact>,
    /// Why a person has to say whether it breaks its rule.
    pub(super) unsettled_rule: Option<String>,
    pub(crate) cluster: Cluster,
    pub(crate) particulars: FindingDetails,
    /// The id under which a person has judged this defect, if one has.
    pub(crate) judged_id: Option<String>,
    pub(crate) trail: Vec<Step>,
}

impl Sifted {
    /// The one place where a finding is reported, held or rejected.
    pub(super) fn conclude(&mut self, standing: Standing) {
        let (disposition, outcome, reason) = match standing {
            Standing::Stands => (Disposition::Reported, None, None),
            Standing::Held(reason) => (Disposition::Held, None, Some(reason)),
            Standing::Rejected(outcome, reason) => (Disposition::Rejected, Some(outcome), Some(reason)),
        };
        let why = reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        self.trail.push(Step { stage: Stage::Filter, note: disposition.as_str().to_lowercase() + &why });
        self.trail.order_by_key(|step| step.stage);
        self.particulars.was_put_forward |= disposition == Disposition::Reported;
        if outcome == Some(Outcome::Note) {
            self.finding.impact = Impact::Note;
        }
        self.finding.fix_prompt = fix_prompt(&self.finding, disposition);
        (self.disposition, self.finding.outcome, self.finding.reason) = (disposition, outcome, reason);
    }

    /// Only a finding that could not fail the gate may be set aside to spare the reader.
    pub(crate) fn is_minor(&self, fail_on: Severity) -> bool {
        let is_certain = self.cluster.certainty() == Some(Certainty::Fact) || self.cluster.is_proved();
        self.finding.severity < fail_on.min(Severity::High) && !is_certain
    }
}

pub(crate) fn fix_prompt(finding: &Finding, disposition: Disposition) -> String {
    match disposition {
        Disposition::Reported => arbitrate::fix_prompt(finding),
        Disposition::Held => format!(
            "This finding is neither proved nor disproved. Check it first, and change nothing if it is not real.\n\n{}",
            arbitrate::fix_instructions(finding)
        ),
        Disposition::Rejected => "No fix prompt: the finding was rejected.".to_owned(),
    }
}

/// ARBITRATE: one finding for each cluster, with its probability. It is held until FILTER decides.
pub(crate) fn arbitrate_all(standards: &Standards, readers: &Readers, clusters: Vec<Cluster>) -> Vec<Sifted> {
    let rivals = clusters.iter().filter(|cluster| !cluster.families().is_empty()).count();
    let mut all: Vec<Sifted> = clusters.into_iter().map(|cluster| arbitrated(standards, readers, cluster)).collect();
    all.iter_mut().for_each(|sifted| standards.lessons.weigh(sifted, readers, rivals));
    all
}

/// Adds what is kept of each finding's code.
pub(crate) fn describe_code(briefing: &Briefing, all: &mut [Sifted]) {
    let scope = briefing.scope;
    for Sifted { finding, particulars, .. } in all {
        finding.excerpt = excerpt(&scope.code, finding);
        let document = scope.code.document(&finding.path, finding.side);
        particulars.function = document.function_at(finding.line).map(|function| function.name.clone());
        (particulars.line_digests, particulars.token_digests) = site::digests(&scope.code, briefing.context, finding);
        let [raw, shown] = [&scope.unmasked.change, scope.change()]
            .map(|change| change.file(&finding.path)?.source(finding.side).line(finding.line));
        particulars.secret_digest =
            raw.filter(|_| raw != shown).map(|line| text::digest([line.trim()])[..12].to_owned());
    }
}

fn arbitrated(standards: &Standards, readers: &Readers, cluster: Cluster) -> Sifted {
    let arbitrated = arbitrate::decide(&cluster, readers, standards);
    let mut trail = trail(&cluster, readers, &arbitrated);
    let stated_impact = arbitrated.claim.impact;
    let other_titles = cluster.other_titles(&arbitrated.claim);
    let route = arbitrate::route(&arbitrated.claim);
    let Claim { path, line, end_line, side, severity, category, title, rationale, quote, fix, impact, trigger, .. } =
        arbitrated.claim.clone();
    let mut finding = Finding {
        id: String::new(),
        tier: cluster.tier(readers),
        sources: cluster.sources(),
        probability: 0.0,
        fix_prompt: String::new(),
        style_bias_check: bias::style_bias(&cluster),
        state: FindingState::New,
        upheld_by: cluster
            .ruled(Decision::Upheld)
            .map(|it| it.examiner.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        excerpt: None,
        proof: cluster.proof.clone().map(Box::new),
        caveats: Vec::new(),
        reason: None,
        outcome: None,
        impact: impact.unwrap_or(Impact::Breaks),
        trigger,
        rule: None,
        rule_text: None,
        other_titles,
        route,
        path,
        line,
        end_line,
        side,
        severity,
        category,
        title,
        rationale,
        quote,
        fix,
    };
    let unsettled_rule = breach::apply(&cluster, &arbitrated.claim, &mut finding);
    trail.extend(breach::notes(&cluster, &finding).into_iter().map(|note| Step { stage: Stage::Arbitrate, note }));
    let mut particulars = FindingDetails::default();
    for placed in cluster.first_of_each_source() {
        let name = placed.origin.name().to_owned();
        if placed.origin.family().is_some() {
            particulars.engines.insert(name, placed.claim.severity);
        } else {
            particulars.checks.push(name);
        }
    }
    Sifted {
        finding,
        disposition: Disposition::Held,
        stated_impact,
        unsettled_rule,
        cluster,
        particulars,
        judged_id: None,
        trail,
    }
}

pub(crate) fn excerpt(code: &Code, finding: &Finding) -> Option<Excerpt> {
    let document = code.document(&finding.path, finding.side);
    let source = &document.source;
    source.line(finding.line)?;
    let is_known = |number: &u32| source.line(*number).is_some();
    let first_line = (finding.line.saturating_sub(EXCERPT_MARGIN)..=finding.line).rev().take_while(is_known).last()?;
    let last = finding.end_line.clamp(finding.line, finding.line + MAX_EXCERPT_LINES) + EXCERPT_MARGIN;
    let lines =
        (first_line..=last).map_while(|number| source.line(number)).map(|line| text::shorten(line, 240).into_owned());
    Some(Excerpt { first_line, lines: lines.collect() })
}

fn trail(cluster: &Cluster, readers: &Readers, arbitrated: &Arbitrated) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut note = |stage, note: String| steps.push(Step { stage, note });
    for placed in &cluster.claims {
        let Claim { severity, category, title, path, line, .. } = &placed.claim;
        let name = placed.origin.name();
        note(Stage::FanOut, format!("{name} said: {title} ({severity}, {category})"));
        let moved = placed.stated_at.as_ref().map(|stated| format!(", moved from {stated}")).unwrap_or_default();
        note(Stage::Normalize, format!("{name}'s claim is at {path}:{line}{moved}"));
    }
    let (votes, voters) = (cluster.votes(readers), readers.of(cluster.path()).len());
    let claims = text::count(cluster.claims.len(), "claim");
    note(
        Stage::Cluster,
        format!(
            "{claims} came from {votes} of the {} that reviewed the file, so it is {}",
            text::count(voters, "family"),
            cluster.tier(readers)
        ),
    );
    note(
        Stage::Ground,
        match cluster.anchor() {
            Anchor::Quoted => "it points at code that exists".to_owned(),
            Anchor::Unquoted => "the code that it quotes was not found, so an examiner has to uphold it".to_owned(),
            Anchor::Nowhere(reason) => reason.clone(),
        },
    );
    cluster.examinations.iter().for_each(|it| note(Stage::Ground, it.describe()));
    if cluster.examinations.is_empty() {
        note(Stage::Ground, "it was not cross-examined".to_owned());
    }
    cluster.proof.iter().for_each(|proof| note(Stage::Ground, format!("its proof is {}", proof.describe())));
    arbitrated.overrides.iter().for_each(|text| note(Stage::Arbitrate, text.clone()));
    note(
        Stage::Arbitrate,
        format!(
            "it is rated {} in the category {}, and its route (who is best placed to act on it) is `{}`",
            arbitrated.claim.severity,
            arbitrated.claim.category,
            arbitrate::route(&arbitrated.claim)
        ),
    );
    steps
}
