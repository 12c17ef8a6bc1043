//! Takes clusters through GROUND, ARBITRATE and FILTER, and keeps the trail of each.

use std::collections::BTreeSet;

use super::arbitrate::{self, Award};
use super::cluster::{Cluster, Electorate};
use super::fan_out::Opinion;
use super::filter;
use super::ground::anchor::Anchor;
use super::ground::examine::{self, Case};
use super::ground::{self, Standing, Testimony};
use super::scope::Scope;
use super::session::Session;
use crate::config::EngineSpec;
use crate::model::{
    Category, Claim, Decision, Disposition, Excerpt, Finding, FindingState, Result, Severity, Side, Stage, Step, text,
};

const EXCERPT_MARGIN: u32 = 2;
const MAX_EXCERPT_LINES: u32 = 8;

/// A cluster, and what became of it.
pub(super) struct Judged {
    pub(super) finding: Finding,
    pub(super) disposition: Disposition,
    pub(super) cluster: Cluster,
    pub(super) trail: Vec<Step>,
}

impl Judged {
    pub(super) fn set(&mut self, disposition: Disposition, reason: Option<String>) {
        self.finding.fix_prompt = match disposition {
            Disposition::Reported => arbitrate::fix_prompt(&self.finding),
            _ => format!("No fix prompt: the finding was {}.", disposition.as_str().to_lowercase()),
        };
        let note = format!(
            "{}{}",
            disposition.as_str().to_lowercase(),
            reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default()
        );
        self.trail.retain(|step| step.stage != Stage::Filter);
        self.trail.push(Step { stage: Stage::Filter, note });
        (self.disposition, self.finding.reason) = (disposition, reason);
    }
}

/// One engine's objection that the change does not match its intent.
pub(super) struct Objection {
    pub(super) engine: String,
    pub(super) reason: String,
    pub(super) refutation: Option<String>,
}

pub(super) fn electorate(scope: &Scope, opinions: &[Opinion]) -> Electorate {
    let families = |has_read: &dyn Fn(&Opinion) -> bool| {
        opinions.iter().filter(|it| has_read(it)).map(|it| it.engine.family.clone()).collect()
    };
    let by_file = scope
        .readable()
        .into_iter()
        .map(|file| (file.path.clone(), families(&|opinion| opinion.reviewed.contains(&file.path))));
    Electorate { by_file: by_file.collect(), all: families(&|opinion| opinion.judgement.is_some()) }
}

/// Adds the examiners' testimony to the clusters, and returns the objections to the intent.
pub(super) async fn cross_examine(
    session: &Session<'_>,
    opinions: &[Opinion],
    electorate: &Electorate,
    clusters: &mut Vec<Cluster>,
) -> Result<Vec<Objection>> {
    let scope = session.briefing.scope;
    let (mut cases, mut examined) = (Vec::new(), Vec::new());
    for (index, cluster) in clusters.iter().enumerate() {
        let Award { claim, .. } = arbitrate::provisional(cluster, &scope.risk.sensitive);
        // Nothing is spent on a finding that would be rejected even if true.
        let is_moot = filter::objection(cluster, &claim, &scope.recipe, scope.config.policy.gate.fail_on).is_some();
        if !is_moot && ground::needs_examining(cluster, electorate, claim.severity) {
            let families = cluster.families().into_iter().map(str::to_owned).collect();
            cases.push(Case { is_serious: claim.severity.is_serious(), claim, families, testimony: Vec::new() });
            examined.push(index);
        }
    }
    let objection = |opinion: &Opinion| Some(opinion.judgement.as_ref()?.intent_objection.as_ref()?.reason.clone());
    let objectors: Vec<(&Opinion, String)> =
        opinions.iter().filter(|_| scope.intent.is_some()).filter_map(|it| Some((it, objection(it)?))).collect();
    cases.extend(objectors.iter().map(|(opinion, reason)| intent_case(opinion, reason)));

    let answered = opinions.iter().filter(|opinion| opinion.judgement.is_some()).map(|opinion| &opinion.engine);
    let unasked = scope
        .panel
        .reserves
        .iter()
        .filter(|reserve| !opinions.is_empty() && opinions.iter().all(|it| it.engine.name != reserve.name));
    let examiners: Vec<&EngineSpec> = answered.chain(unasked).collect();
    examine::hear(session, &examiners, &mut cases).await?;

    let intent_cases = cases.split_off(examined.len());
    let keys: Vec<(String, usize)> = cases.iter().map(Case::key).zip(examined.iter().copied()).collect();
    examined.iter().zip(cases).for_each(|(index, case)| clusters[*index].testimony = case.testimony);
    merge_duplicates(clusters, &keys);
    let settle = |((opinion, _), case): (&(&Opinion, String), Case)| Objection {
        engine: opinion.engine.name.clone(),
        refutation: case.testimony.iter().find(|it| it.decision == Decision::Refuted).map(Testimony::describe),
        reason: case.claim.rationale,
    };
    Ok(objectors.iter().zip(intent_cases).map(settle).collect())
}

fn intent_case(opinion: &Opinion, reason: &str) -> Case {
    let claim = Claim {
        path: String::new(),
        line: 0,
        end_line: 0,
        side: Side::New,
        severity: Severity::Medium,
        category: Category::Correctness,
        title: "The change does not match its stated intent".to_owned(),
        rationale: text::one_line(&crate::checks::mask(reason)),
        quote: String::new(),
        fix: String::new(),
    };
    Case { claim, families: BTreeSet::from([opinion.engine.family.clone()]), is_serious: false, testimony: Vec::new() }
}

/// Joins clusters in one file that an examiner upheld and called the same defect.
fn merge_duplicates(clusters: &mut Vec<Cluster>, keys: &[(String, usize)]) {
    let is_sound = |cluster: &Cluster| {
        !cluster.witnesses.is_empty() && cluster.testimony.iter().all(|it| it.decision == Decision::Upheld)
    };
    for (_, from) in keys {
        let twin = clusters[*from]
            .testimony
            .first()
            .and_then(|it| keys.iter().find(|(key, _)| Some(key) == it.same_as.as_ref()));
        let Some((_, into)) =
            twin.filter(|(_, into)| into != from && is_sound(&clusters[*from]) && is_sound(&clusters[*into]))
        else {
            continue;
        };
        if clusters[*from].path() == clusters[*into].path() {
            let witnesses = std::mem::take(&mut clusters[*from].witnesses);
            clusters[*into].witnesses.extend(witnesses);
            clusters[*into].witnesses.sort();
        }
    }
    clusters.retain(|cluster| !cluster.witnesses.is_empty());
}

/// The finding has no id yet.
pub(super) fn judge(scope: &Scope, electorate: &Electorate, cluster: Cluster) -> Judged {
    let award = arbitrate::decide(&cluster, electorate, &scope.risk.sensitive);
    let trail = trail(&cluster, electorate, &award);
    let claim = award.claim;
    let objection = filter::objection(&cluster, &claim, &scope.recipe, scope.config.policy.gate.fail_on);
    let (disposition, reason) = match (ground::standing(&cluster, electorate, claim.severity), objection) {
        (Standing::Rejected(reason), _) | (_, Some(reason)) => (Disposition::Rejected, Some(reason)),
        (Standing::Held(reason), None) => (Disposition::Held, Some(reason)),
        (Standing::Stands, None) => (Disposition::Reported, None),
    };
    let finding = Finding {
        id: String::new(),
        tier: cluster.tier(electorate),
        sources: cluster.sources(),
        fix_prompt: String::new(),
        route: arbitrate::route(&claim),
        style_bias_check: filter::style_bias(&cluster),
        state: FindingState::New,
        upheld_by: cluster.ruled(Decision::Upheld).map(|testimony| testimony.examiner.clone()).collect(),
        excerpt: excerpt(scope, &claim),
        reason: None,
        path: claim.path,
        line: claim.line,
        end_line: claim.end_line,
        severity: claim.severity,
        category: claim.category,
        title: claim.title,
        rationale: claim.rationale,
        quote: claim.quote,
        fix: claim.fix,
        side: claim.side,
    };
    let mut judged = Judged { finding, disposition, cluster, trail };
    judged.set(disposition, reason);
    judged
}

fn excerpt(scope: &Scope, claim: &Claim) -> Option<Excerpt> {
    let document = scope.code.document(&claim.path, claim.side);
    let source = &document.source;
    source.line(claim.line)?;
    let is_known = |number: &u32| source.line(*number).is_some();
    let first_line = (claim.line.saturating_sub(EXCERPT_MARGIN)..=claim.line).rev().take_while(is_known).last()?;
    let last = claim.end_line.clamp(claim.line, claim.line + MAX_EXCERPT_LINES) + EXCERPT_MARGIN;
    let lines =
        (first_line..=last).map_while(|number| source.line(number)).map(|line| text::shorten(line, 240).into_owned());
    Some(Excerpt { first_line, lines: lines.collect() })
}

fn trail(cluster: &Cluster, electorate: &Electorate, award: &Award) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut note = |stage, note: String| steps.push(Step { stage, note });
    for witness in &cluster.witnesses {
        let Claim { severity, category, title, path, line, .. } = &witness.claim;
        let (name, when) = (witness.origin.name(), if witness.is_carried { " in an earlier review" } else { "" });
        note(Stage::FanOut, format!("{name} said{when}: {title} ({severity}, {category})"));
        let moved = witness.stated_at.as_ref().map(|stated| format!(", moved from {stated}")).unwrap_or_default();
        note(Stage::Normalize, format!("{name}'s claim is at {path}:{line}{moved}"));
    }
    let (votes, voters) = (cluster.votes(electorate), electorate.of(cluster.path()).len());
    let claims = text::count(cluster.witnesses.len(), "claim");
    note(
        Stage::Cluster,
        format!(
            "{claims}, from {votes} of the {} that reviewed the file: {}",
            text::count(voters, "family"),
            cluster.tier(electorate)
        ),
    );
    note(
        Stage::Ground,
        match cluster.anchor() {
            Anchor::Quoted => "it points at code that exists".to_owned(),
            Anchor::Unquoted => "it quotes no code that is there, so it has to be upheld".to_owned(),
            Anchor::Nowhere(reason) => reason.clone(),
        },
    );
    cluster.testimony.iter().for_each(|testimony| note(Stage::Ground, testimony.describe()));
    if cluster.testimony.is_empty() {
        note(Stage::Ground, "it was not cross-examined".to_owned());
    }
    award.overrides.iter().for_each(|text| note(Stage::Arbitrate, text.clone()));
    note(
        Stage::Arbitrate,
        format!("{} {}, routed to {}", award.claim.severity, award.claim.category, arbitrate::route(&award.claim)),
    );
    steps.sort_by_key(|step| step.stage);
    steps
}
