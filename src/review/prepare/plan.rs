//! What a review would send to whom, worked out without sending it.

use super::briefing::Briefing;
use super::context::{CHARS_PER_TOKEN, Context};
use super::rubric;
use super::scope::Scope;
use super::window;
use crate::config::EngineSpec;
use crate::config::engine::Effort;
use crate::engine::{estimate, expected_usage};
use crate::model::{Cause, Plan, PlannedCall, Reason, Result, Role};
use crate::review::ask::fan_out;
use crate::review::ask::memo::Memos;
use crate::store::Store;

/// It blocks the calling thread.
pub(crate) fn plan(scope: &Scope, store: Option<&Store>) -> Result<Plan> {
    let change = scope.change();
    let history = store
        .map(|store| store.history(&change.repository, &scope.lineage()))
        .transpose()?
        .flatten()
        .unwrap_or_default();
    let effort = Effort::at(scope.depth);
    let mut expected = Vec::new();
    let mut call = |engine: &EngineSpec, role, files, prompt: String| {
        let estimated_tokens = prompt.len().div_ceil(CHARS_PER_TOKEN);
        let usage = expected_usage(engine, role, effort, estimated_tokens as u64);
        expected.push((engine.name.clone(), usage));
        PlannedCall {
            engine: engine.name.clone(),
            model: engine.model.clone(),
            destination: engine.destination(),
            billing: engine.billing(),
            role,
            files,
            reads_repository: role == Role::Review && scope.snapshot.is_some() && engine.can_read_repository(),
            effort: engine.effort(effort).map(Effort::as_str),
            estimated_tokens,
            estimated_usd: usage.usd,
            prompt,
        }
    };
    let mut calls = Vec::new();
    if scope.asks_engines() {
        let known = rubric::known(scope, &history);
        let judge = scope.panel.meta_judge.iter().filter(|_| known.is_none());
        calls.extend(judge.map(|judge| call(judge, Role::Rubric, Vec::new(), rubric::meta_judge_prompt(scope))));

        let memos = Memos::new(scope, store.filter(|_| known.is_some()));
        let chosen = known.unwrap_or_else(|| rubric::built_in(&scope.recipe));
        let context = Context::gather(&scope.code, &scope.readable(), scope.depth)?;
        let briefing = Briefing::new(scope, &chosen.rubric, &context);
        for engine in &scope.panel.reviewers {
            let recalled = fan_out::recall(&briefing, &memos, &briefing.engine_key(engine))?;
            let parts = briefing.parts(engine, &recalled.stale);
            calls.extend(
                parts.iter().map(|part| {
                    call(engine, Role::Review, part.paths(), briefing.prompt(engine, part, &recalled.claims))
                }),
            );
        }
    }
    let faults = scope.policy_faults.iter().map(|fault| Reason::of(Cause::PolicyUnreadable, fault));
    Ok(Plan {
        estimate: estimate(&expected),
        description: change.description.clone(),
        lines: scope.size.lines,
        risk: scope.risk.risk,
        depth: scope.depth,
        panel: scope.panel.reviewers.iter().map(|engine| engine.name.clone()).collect(),
        refusal: scope.refusal.clone(),
        guidelines: window::guideline_uses(scope),
        warnings: scope.warnings.iter().cloned().chain(window::rules_left_out(scope)).chain(faults).collect(),
        calls,
    })
}
