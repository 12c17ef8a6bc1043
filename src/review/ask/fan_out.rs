//! FAN-OUT: asks every engine at once, about the files that it has not already reviewed.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::memo::Memos;
use super::session::Session;
use crate::config::EngineSpec;
use crate::model::{
    Claim, EngineStatus, FileChange, IntentObjection, MalformedFinding, Result, ReviewAnswer, Rubric, Sorting,
    thousandths,
};
use crate::review::prepare::briefing::Briefing;
use crate::review::sift::anchor;

/// What one engine made of the change.
pub(crate) struct EngineReview {
    pub(crate) engine: EngineSpec,
    /// See [`Briefing::engine_key`].
    pub(crate) key: String,
    pub(crate) claims: Vec<Claim>,
    /// Files of which it read every changed line, now or earlier.
    pub(crate) reviewed: BTreeSet<String>,
    /// How many of those it was not sent again.
    pub(crate) reused: usize,
    /// `None` unless it gave a usable review.
    pub(crate) scorecard: Option<Scorecard>,
    pub(crate) failure: Option<String>,
}

/// What an engine said of the change as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scorecard {
    /// The lowest that any part got.
    pub(crate) scores: BTreeMap<String, f64>,
    pub(crate) access: Option<crate::model::EngineAccess>,
    pub(crate) intent_judged: bool,
    pub(crate) intent_objection: Option<IntentObjection>,
    pub(crate) malformed: Vec<MalformedFinding>,
    /// The claims that are not kept with a file.
    claims: Vec<Claim>,
    /// The review cannot be taken apart by file, so any edit asks for all of it again.
    is_indivisible: bool,
}

impl EngineReview {
    pub(crate) fn status(&self) -> EngineStatus {
        match (&self.scorecard, &self.failure) {
            (None, _) => EngineStatus::Failed,
            (Some(_), Some(_)) => EngineStatus::Partial,
            (Some(_), None) => EngineStatus::Ok,
        }
    }

    /// The weighted mean over the criteria that it scored.
    pub(crate) fn score(&self, rubric: &Rubric) -> Option<f64> {
        self.scorecard.as_ref()?.score(rubric)
    }
}

/// What earlier runs already answered for one engine, and what is left to ask.
pub(crate) struct Recalled<'a> {
    pub(crate) claims: Vec<Claim>,
    pub(crate) stale: Vec<&'a FileChange>,
    scorecard: Option<Scorecard>,
}

pub(crate) fn recall<'a>(briefing: &Briefing<'a>, memos: &Memos, engine_key: &str) -> Result<Recalled<'a>> {
    let mut files = briefing.scope.readable();
    let scorecard: Option<Scorecard> = memos.get(&briefing.change_key(engine_key))?;
    let mut recalled = Recalled { claims: Vec::new(), stale: Vec::new(), scorecard: None };
    if scorecard.as_ref().is_some_and(|scorecard| scorecard.is_indivisible) {
        return Ok(Recalled { scorecard, ..recalled });
    }
    files.sort_by_cached_key(|file| file.size());
    while let Some(file) = files.pop() {
        // Scores must be given afresh when a file has left the change, and that takes one call.
        let is_needed_for_scores = files.is_empty() && recalled.stale.is_empty() && scorecard.is_none();
        match memos.get::<Option<Vec<Claim>>>(&briefing.file_key(engine_key, &file.path))?.flatten() {
            Some(claims) if !is_needed_for_scores => recalled.claims.extend(claims),
            _ => recalled.stale.push(file),
        }
    }
    recalled.stale.order_by(|a, b| a.path.cmp(&b.path));
    recalled.scorecard = scorecard.filter(|_| recalled.stale.is_empty());
    Ok(recalled)
}

/// A reserve stands in if nobody else gave a usable review.
pub(crate) async fn gather(session: &Session<'_>) -> Result<Vec<EngineReview>> {
    let panel = &session.briefing.scope.panel;
    let asked = join_all(panel.reviewers.iter().map(|engine| ask(session, engine))).await;
    let mut reviews = asked.into_iter().collect::<Result<Vec<_>>>()?;
    for reserve in &panel.reserves {
        if reviews.iter().all(|review| review.scorecard.is_none()) {
            reviews.push(ask(session, reserve).await?);
        }
    }
    Ok(reviews)
}

async fn ask(session: &Session<'_>, engine: &EngineSpec) -> Result<EngineReview> {
    let Session { briefing, memos, caller, workspace } = session;
    let key = briefing.engine_key(engine);
    let Recalled { mut claims, stale, mut scorecard } = recall(briefing, memos, &key)?;
    let parts = briefing.parts(engine, &stale);
    let calls = parts.iter().map(|part| {
        caller.review(
            engine,
            briefing.prompt(engine, part, &claims),
            part.paths(),
            briefing.criteria(),
            workspace.clone(),
        )
    });
    let answers = join_all(calls).await;

    let mut fresh: BTreeMap<String, Vec<Claim>> = BTreeMap::new();
    let mut unread = BTreeSet::new();
    let mut failure = None;
    for (part, answer) in parts.iter().zip(answers) {
        let paths = part.paths();
        let answer = match answer {
            Ok(answer) => answer,
            Err(cause) => {
                unread.extend(paths);
                failure.get_or_insert(cause.message);
                continue;
            }
        };
        // A rename or a new mode has no lines to read, and models do not list such files.
        let skipped =
            part.pieces.iter().filter(|piece| !piece.hunks.is_empty() && !answer.reviewed.contains(&piece.file.path));
        unread.extend(skipped.map(|piece| piece.file.path.clone()));
        let scorecard = scorecard.get_or_insert_default();
        for claim in scorecard.absorb(answer) {
            match anchor::repair_path(&briefing.scope.code, &claim.path).filter(|path| paths.contains(path)) {
                Some(path) => fresh.entry(path.clone()).or_default().push(Claim { path, ..claim }),
                None => scorecard.claims.push(claim),
            }
        }
    }

    if let Some(scorecard) = scorecard.as_mut().filter(|_| !stale.is_empty()) {
        scorecard.access = Some(caller.access(&engine.name, None));
        let has_findings = !claims.is_empty() || !fresh.is_empty();
        scorecard.is_indivisible = scorecard.has_no_file_to_blame(briefing, has_findings);
        if scorecard.is_indivisible {
            scorecard.claims.extend(claims.drain(..).chain(std::mem::take(&mut fresh).into_values().flatten()));
        }
        for file in stale.iter().filter(|file| !unread.contains(&file.path)) {
            let claims = fresh.get(&file.path).map_or(&[][..], Vec::as_slice);
            memos.put(briefing.file_key(&key, &file.path), &Some(claims).filter(|_| !scorecard.is_indivisible));
        }
        if unread.is_empty() {
            memos.put(briefing.change_key(&key), scorecard);
        }
    }
    claims.extend(fresh.into_values().flatten().chain(scorecard.iter().flat_map(|it| it.claims.clone())));
    let readable = briefing.scope.readable();
    let reviewed = readable.iter().filter(|file| scorecard.is_some() && !unread.contains(&file.path));
    let reviewed = reviewed.map(|file| file.path.clone()).collect();
    Ok(EngineReview {
        engine: engine.clone(),
        key,
        claims,
        reviewed,
        reused: readable.len() - stale.len(),
        scorecard,
        failure,
    })
}

impl Scorecard {
    fn score(&self, rubric: &Rubric) -> Option<f64> {
        let scores = &self.scores;
        let scored =
            rubric.criteria.iter().filter_map(|criterion| Some((criterion.weight, scores.get(&criterion.id)?)));
        let (weights, total) =
            scored.fold((0.0, 0.0), |(weights, total), (weight, score)| (weights + weight, total + weight * score));
        (weights > 0.0).then(|| thousandths(total / weights))
    }

    pub(crate) fn has_unreadable_serious_finding(&self) -> bool {
        self.malformed.iter().any(|finding| finding.is_serious)
    }

    /// Whether it faults the change in a way that no changed file carries: a later review that
    /// skipped the unchanged files would lose that.
    fn has_no_file_to_blame(&self, briefing: &Briefing, has_findings: bool) -> bool {
        let (code, threshold) = (&briefing.scope.code, briefing.scope.config.policy.gate.threshold);
        let is_outside = |claim: &Claim| {
            anchor::repair_path(code, &claim.path).is_some_and(|path| code.change.file(&path).is_none())
        };
        let fails = self.score(briefing.rubric).is_some_and(|score| score < threshold);
        self.intent_objection.is_some()
            || (fails && !has_findings)
            || self.claims.iter().any(is_outside)
            || self.has_unreadable_serious_finding()
    }

    /// Takes in one part's answer, and returns its claims.
    fn absorb(&mut self, answer: ReviewAnswer) -> Vec<Claim> {
        for (criterion, score) in answer.scores {
            self.scores.entry(criterion).and_modify(|lowest| *lowest = lowest.min(score)).or_insert(score);
        }
        // An objection with no reason shows nothing, but is no pass either.
        let objection = answer.intent_objection.clone().filter(|objection| !objection.reason.trim().is_empty());
        self.intent_judged |= answer.intent_judged && objection == answer.intent_objection;
        self.intent_objection = self.intent_objection.take().or(objection);
        self.malformed.extend(answer.malformed);
        answer.claims
    }
}
