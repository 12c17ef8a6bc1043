//! Asks engines on behalf of one run, and keeps the account of it.

mod access;
mod attempt;
mod conversation;
mod dispatch;
mod ledger;
mod pair;
mod plain;
mod proof;
mod shadow;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

pub(crate) use ledger::Ledger;
pub(crate) use trial::Trial;

use super::{ClaimRef, Failure, Pool, Question, Request, Tape, Workspace, answer, schema};
use crate::config::engine::Effort;
use crate::config::{Budget, EngineSpec};
use crate::model::{Call, Depth, Error, Event, Events, ReviewAnswer, Role, Rubric, Ruling, Usage, text};
use crate::sys::task::Parcel;
use crate::sys::turn::after_others;

pub(crate) struct CallerOptions {
    pub(crate) budget: Budget,
    pub(crate) ledger: Arc<dyn Ledger>,
    /// Whether stored answers are used. New ones are stored either way.
    pub(crate) use_cache: bool,
    pub(crate) replay: Option<Arc<Tape>>,
    pub(crate) cancel: CancellationToken,
    pub(crate) events: Events,
}

pub(crate) struct Caller {
    pool: Pool,
    options: CallerOptions,
    /// For engines that have no effort of their own.
    effort: Effort,
    /// Whether prompts hold a team's rules, which answers may then cite.
    has_rules: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    /// Attempts started, finished or not.
    started: usize,
    usd: f64,
    /// Engines that it is useless to call again, and why.
    halted: HashMap<String, Failure>,
    /// The engine and role of each answer that was meant to be given with the repository at hand.
    answered_with_repository: Vec<(String, Role)>,
    ledger_error: Option<Error>,
    tape: Tape,
}

/// Turns an engine's text into the answer of a role.
type Reader<'a, T = Parcel> = &'a (dyn Fn(&str) -> Result<T, Failure> + Sync);

struct Answered {
    value: Parcel,
    raw: String,
    cached: bool,
}

impl Caller {
    pub(crate) fn new(pool: Pool, options: CallerOptions) -> Self {
        Self { pool, options, effort: Effort::at(Depth::Standard), has_rules: false, state: Mutex::default() }
    }

    pub(crate) fn at_depth(self, depth: Depth) -> Self {
        Self { effort: Effort::at(depth), ..self }
    }

    pub(crate) fn with_rules(self, has_rules: bool) -> Self {
        Self { has_rules, ..self }
    }

    /// Only the shape of the rubric is checked.
    pub(crate) async fn rubric(&self, engine: &EngineSpec, prompt: String) -> Result<Rubric, Failure> {
        self.ask(engine, Request { prompt, question: Question::Rubric, workspace: None }, &answer::rubric).await
    }

    pub(crate) async fn review(
        &self,
        engine: &EngineSpec,
        prompt: String,
        files: Vec<String>,
        criteria: Vec<String>,
        workspace: Option<Workspace>,
    ) -> Result<ReviewAnswer, Failure> {
        let question = Question::Review { files: files.clone(), criteria: criteria.clone(), has_rules: self.has_rules };
        self.ask(engine, Request { prompt, question, workspace }, &|text| answer::review(text, &files, &criteria)).await
    }

    pub(crate) async fn verify(
        &self,
        engine: &EngineSpec,
        prompt: String,
        claims: Vec<ClaimRef>,
        others: Vec<ClaimRef>,
        workspace: Option<Workspace>,
    ) -> Result<Vec<Ruling>, Failure> {
        let question = Question::Verify { claims: claims.clone(), others: others.clone(), has_rules: self.has_rules };
        self.ask(engine, Request { prompt, question, workspace }, &|text| answer::rulings(text, &claims, &others)).await
    }

    /// Every attempt so far, and every answer taken from the store.
    pub(crate) fn calls(&self) -> Vec<Call> {
        self.state().calls.clone()
    }

    pub(crate) fn version(&self, engine: &str) -> Option<String> {
        self.pool.version(engine)
    }

    /// The first failure of the store.
    pub(crate) fn ledger_error(&self) -> Option<Error> {
        self.state().ledger_error.clone()
    }

    /// An interruption or a failed store ends the work. An engine's failure is only news.
    pub(crate) fn checked<T>(&self, answer: Result<T, Failure>) -> Result<Result<T, String>, Error> {
        match (self.ledger_error(), answer) {
            (Some(error), _) => Err(error),
            (None, Err(failure)) if failure.kind == crate::model::FailureKind::Cancelled => Err(Error::interrupted()),
            (None, answer) => Ok(answer.map_err(|failure| failure.message)),
        }
    }

    pub(crate) fn tape(&self) -> Tape {
        self.state().tape.clone()
    }

    async fn ask<T: Send + 'static>(
        &self,
        spec: &EngineSpec,
        request: Request,
        read: Reader<'_, T>,
    ) -> Result<T, Failure> {
        self.ask_boxed(spec, request, &|text| read(text).map(Parcel::wrap)).await.map(Parcel::open)
    }

    /// It is boxed and has no type parameter, so that all that follows is compiled once and not for each role.
    #[inline(never)]
    fn ask_boxed<'a>(
        &'a self,
        spec: &'a EngineSpec,
        request: Request,
        read: Reader<'a>,
    ) -> BoxFuture<'a, Result<Parcel, Failure>> {
        Box::pin(self.ask_for_any(spec, request, read))
    }

    async fn ask_for_any(&self, spec: &EngineSpec, request: Request, read: Reader<'_>) -> Result<Parcel, Failure> {
        let (engine, role) = (spec.name.clone(), request.question.role());
        (self.options.events)(Event::Asked { engine: engine.clone(), role });
        let outcome = match &self.options.replay {
            Some(tape) => self.replay(tape, spec, &request, read),
            None => {
                // Identical reviews that start together, in any process, pay for each question once.
                let key = (!spec.is_scripted()).then(|| cache_key(spec, &request, self.effort));
                let shared = key.as_deref().filter(|_| self.options.use_cache);
                let turn = shared.and_then(|key| self.options.ledger.turn_file(key));
                after_others(turn, &self.options.cancel, self.recall_or_call(spec, &request, key, read)).await
            }
        };
        if outcome.is_ok() && request.readable_by(spec).is_some() {
            self.state().answered_with_repository.push((engine.clone(), role));
        }
        self.state().tape.push(&engine, &request, outcome.as_ref().map(|answered| answered.raw.as_str()));
        (self.options.events)(match &outcome {
            Ok(answered) => Event::Answered { engine, role, cached: answered.cached },
            Err(failure) => Event::Failed { engine, role, cause: failure.kind, message: failure.message.clone() },
        });
        outcome.map(|answered| answered.value)
    }

    fn replay(&self, tape: &Tape, spec: &EngineSpec, request: &Request, read: Reader<'_>) -> Result<Answered, Failure> {
        let raw = tape.play(&spec.name, request);
        let outcome = raw.clone().and_then(|raw| {
            let value = read(raw).map_err(|failure| failure.explained(spec))?;
            Ok(Answered { value, raw: raw.to_owned(), cached: false })
        });
        self.state().calls.push(Call {
            answer: raw.ok().map(str::to_owned),
            failure: outcome.as_ref().err().map(|failure| (failure.kind, failure.message.clone())),
            ..free_call(spec, request.question.role())
        });
        outcome
    }

    async fn recall_or_call(
        &self,
        spec: &EngineSpec,
        request: &Request,
        key: Option<String>,
        read: Reader<'_>,
    ) -> Result<Answered, Failure> {
        // Some servers drop what does not fit without a word, and the answer would then pass for a whole one.
        if let Some(most) = spec.max_prompt_chars().filter(|most| request.prompt.len() > *most) {
            let cause =
                format!("a prompt of {} characters does not fit its context window of {most}", request.prompt.len());
            let failure = Failure::new(crate::model::FailureKind::Failed, cause).cure("raise its `context_tokens`");
            return Err(failure.explained(spec));
        }
        if let Some(key) = key.clone().filter(|_| self.options.use_cache)
            && let Some(Some(call)) = self.with_ledger(move |ledger| ledger.answer(&key)).await
            && let Some(raw) = call.answer.clone()
            && let Ok(value) = read(&raw)
        {
            self.state().calls.push(Call { usage: Usage::default(), seconds: 0.0, cached: true, ..call });
            return Ok(Answered { value, raw, cached: true });
        }
        attempt::Exchange::new(self, spec, request.clone(), key, read).run().await
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The record of a call that took no time and no tokens.
fn free_call(spec: &EngineSpec, role: Role) -> Call {
    Call {
        engine: spec.name.clone(),
        role,
        model: spec.model.clone(),
        answer: None,
        failure: None,
        usage: Usage::default(),
        seconds: 0.0,
        cached: false,
        limitations: Vec::new(),
    }
}

/// Covers everything that could change the answer.
fn cache_key(spec: &EngineSpec, request: &Request, effort: Effort) -> String {
    text::digest([
        spec.fingerprint().as_str(),
        spec.effort(effort).map_or("", Effort::as_str),
        &schema::asked(&request.question).to_string(),
        &request.prompt,
        request.readable_by(spec).map_or("", |workspace| &workspace.digest),
    ])
}
