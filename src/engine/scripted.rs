//! Plays a script in place of a model.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{ClaimRef, Engine, Failure, Question, Reply, Request, Turn};
use crate::config::engine::script::{ReviewStep, RubricStep, Script, ScriptedRuling, Step, Steps, VerifyStep};
use crate::model::FailureKind;

pub(super) struct ScriptedEngine {
    script: Arc<Script>,
    shadows: [AtomicUsize; 2],
    rubrics: AtomicUsize,
    reviews: AtomicUsize,
    verifications: AtomicUsize,
    fixes: AtomicUsize,
    confirmations: AtomicUsize,
}

impl ScriptedEngine {
    pub(super) fn new(script: Arc<Script>) -> Self {
        Self {
            script,
            shadows: Default::default(),
            rubrics: 0.into(),
            reviews: 0.into(),
            verifications: 0.into(),
            fixes: 0.into(),
            confirmations: 0.into(),
        }
    }
}

#[async_trait]
impl Engine for ScriptedEngine {
    async fn call(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        let script = &self.script;
        let absent = || Failure::new(FailureKind::Failed, format!("its script has no `{}`", request.question.role()));
        match &request.question {
            Question::ShadowDeveloper { module, .. } | Question::ShadowReviewer { module, .. } => {
                let step = match request.question {
                    Question::ShadowDeveloper { .. } => next(&script.shadow_developer, &self.shadows[0]),
                    _ => next(&script.shadow_reviewer, &self.shadows[1]),
                };
                play(step.ok_or_else(absent)?, turn, |step| json!(step.modules.as_ref().and_then(|it| it.get(module))))
                    .await
            }
            Question::Rubric => play(next(&script.rubric, &self.rubrics).ok_or_else(absent)?, turn, rubric).await,
            Question::Review { files, criteria } => {
                let step = next(&script.review, &self.reviews).ok_or_else(absent)?;
                play(step, turn, |step| review(step, files, criteria)).await
            }
            Question::Fix { .. } => {
                let step = next(&script.fix, &self.fixes).ok_or_else(absent)?;
                play(
                    step,
                    turn,
                    |step| json!({"summary": step.summary, "edits": step.edits.as_deref().unwrap_or_default()}),
                )
                .await
            }
            Question::Confirm { .. } => {
                let step = next(&script.confirm, &self.confirmations).ok_or_else(absent)?;
                play(step, turn, |step| json!({"ruling": step.ruling, "reason": step.reason})).await
            }
            Question::Verify { claims } => match next(&script.verify, &self.verifications) {
                Some(step) => play(step, turn, |step| verify(step, claims)).await,
                None => Ok(Reply::text(json!({"rulings": []}).to_string())),
            },
        }
    }
}

fn next<'a, S>(steps: &'a Steps<S>, calls: &AtomicUsize) -> Option<&'a S> {
    steps.for_call(calls.fetch_add(1, Ordering::Relaxed))
}

async fn play<S: Step>(step: &S, turn: &Turn<'_>, answer: impl FnOnce(&S) -> Value) -> Result<Reply, Failure> {
    let direction = step.direction();
    if let Some(delay) = direction.delay {
        turn.stop.run_until_cancelled(tokio::time::sleep(delay.0)).await.ok_or_else(Failure::cancelled)?;
    }
    match (direction.fail, direction.text) {
        (Some(kind), _) => {
            let failure = Failure::new(kind, direction.message.unwrap_or("as scripted"));
            Err(failure.after(direction.retry_after.map(|wait| wait.0)))
        }
        (None, Some(text)) => Ok(Reply::text(text)),
        (None, None) => Ok(Reply::text(answer(step).to_string())),
    }
}

fn rubric(step: &RubricStep) -> Value {
    json!({"criteria": step.criteria, "severity_ladder": step.severity_ladder})
}

fn review(step: &ReviewStep, files: &[String], criteria: &[String]) -> Value {
    let score = |id: &String| step.scores.as_ref().and_then(|scores| scores.get(id).copied()).or(step.score);
    let scores: Vec<Value> =
        criteria.iter().map(|id| json!({"criterion": id, "score": score(id).unwrap_or(5.0)})).collect();
    json!({
        "reviewed": step.reviewed.as_deref().unwrap_or(files),
        "findings": step.findings.as_deref().unwrap_or_default(),
        "scores": scores,
        "intent": step.intent.as_ref().map_or_else(|| json!({"verdict": "pass"}), |intent| json!(intent)),
    })
}

fn verify(step: &VerifyStep, claims: &[ClaimRef]) -> Value {
    let rule = |claim: &ClaimRef| {
        let Some(entry) = step.rulings.iter().flatten().find(|entry| applies(entry, claim)) else {
            return Some(json!({"claim": claim.id, "ruling": step.default?, "reason": "As scripted."}));
        };
        let twin = |title: &String| claims.iter().find(|other| other.id != claim.id && is_titled(other, title));
        Some(json!({
            "claim": claim.id,
            "ruling": entry.ruling,
            "reason": entry.reason,
            "quote": entry.quote,
            "style_only": entry.style_only,
            "fix_misses": entry.fix_misses,
            "same_as": entry.same_as.as_ref().and_then(twin).map(|other| &other.id),
        }))
    };
    json!({"rulings": claims.iter().filter_map(rule).collect::<Vec<_>>()})
}

fn applies(entry: &ScriptedRuling, claim: &ClaimRef) -> bool {
    entry.title.as_ref().is_none_or(|title| is_titled(claim, title))
        && entry.path.as_ref().is_none_or(|path| *path == claim.path)
        && entry.line.is_none_or(|line| line == claim.line)
}

fn is_titled(claim: &ClaimRef, words: &str) -> bool {
    claim.title.to_lowercase().contains(&words.to_lowercase())
}
