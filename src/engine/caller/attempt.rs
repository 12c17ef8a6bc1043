//! The attempts that one question takes: caps, limits, the deadline, retries and rounds of tools.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value;

use super::{Answered, Caller, Reader, free_call};
use crate::config::EngineSpec;
use crate::engine::pool::{BYTES_PER_TOKEN, Seat};
use crate::engine::request::remark;
use crate::engine::{Content, Failure, Purse, Reply, Request, Turn, classify};
use crate::model::{Allowance, Call, Event, FailureKind, Usage};

/// This limit covers all the rounds of one question, each of which sends the whole conversation again.
const TOKENS_PER_INVESTIGATION: u64 = 2_000_000;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A server that names a longer wait is treated as out of quota until then.
const LONGEST_RETRY_WAIT: Duration = Duration::from_mins(2);
/// How long an engine is paused when it does not say when its quota resets.
const DEFAULT_PAUSE: Duration = Duration::from_mins(15);
/// Weekly limits are the longest that vendors pause for.
const LONGEST_PAUSE: Duration = Duration::from_hours(24 * 7);

pub(super) struct Exchange<'a> {
    pub(super) caller: &'a Caller,
    pub(super) spec: &'a EngineSpec,
    seat: Arc<Seat>,
    pub(super) request: Request,
    cache_key: Option<String>,
    read: Reader<'a>,
    pub(super) history: Vec<Value>,
    pub(super) is_second_try: bool,
    /// What the rounds of tools have cost so far.
    investigated: Usage,
}

pub(super) enum Progress {
    Done(Answered),
    UsedTools(Vec<Value>, Usage),
    /// The engine answered, and this is what is wrong with the answer.
    Unreadable {
        problem: String,
        failure: Failure,
    },
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        caller: &'a Caller,
        spec: &'a EngineSpec,
        request: Request,
        cache_key: Option<String>,
        read: Reader<'a>,
    ) -> Self {
        Self {
            caller,
            spec,
            seat: caller.pool.seat(spec),
            request,
            cache_key,
            read,
            history: Vec::new(),
            is_second_try: false,
            investigated: Usage::default(),
        }
    }

    pub(super) async fn run(mut self) -> Result<Answered, Failure> {
        // The vendors' CLIs have already retried by the time they fail.
        let mut backoff = backoff().take(if self.spec.is_cli() { 1 } else { 3 });
        loop {
            let (cause, wait) = match self.attempt().await {
                Ok(Progress::Done(answered)) => return Ok(answered),
                Ok(Progress::UsedTools(messages, usage)) => {
                    self.count_round(usage);
                    self.history.extend(messages);
                    continue;
                }
                Ok(Progress::Unreadable { failure, .. }) if self.is_second_try => return Err(failure),
                Ok(Progress::Unreadable { problem, failure }) => {
                    self.ask_again(&problem);
                    (failure.kind, Duration::ZERO)
                }
                Err(failure) => {
                    let passes = matches!(failure.kind, FailureKind::Throttled | FailureKind::Unavailable);
                    match backoff.next().filter(|_| passes).map(|wait| failure.retry_after.unwrap_or(wait)) {
                        Some(wait) if wait <= LONGEST_RETRY_WAIT => (failure.kind, wait),
                        _ => return Err(failure),
                    }
                }
            };
            let (engine, role) = (self.spec.name.clone(), self.request.question.role());
            (self.caller.options.events)(Event::Retrying { engine, role, cause, wait });
            self.unless_cancelled(tokio::time::sleep(wait)).await?;
        }
    }

    fn count_round(&mut self, mut usage: Usage) {
        if usage.input_tokens == 0 {
            // Not every server counts tokens.
            usage.input_tokens = (self.request.bytes(&self.history) / BYTES_PER_TOKEN) as u64;
        }
        self.investigated = self.investigated + Usage { usd: self.spec.cost(usage), ..usage };
    }

    fn ask_again(&mut self, problem: &str) {
        self.is_second_try = true;
        let complaint = format!(
            "An earlier answer to this could not be used: {problem}. \
             Answer with one complete JSON object and nothing else, and keep it brief."
        );
        // A model's signed thoughts are refused if anything that came before them has changed.
        if self.history.is_empty() {
            self.request.prompt += &format!("\n\n{complaint}\n");
        } else {
            self.history.push(remark(&complaint));
        }
    }

    /// An investigation ends once it has spent a quarter of what it could have spent, and half of
    /// the run's calls are kept for answers, so that tools cannot starve the questions that follow.
    fn may_investigate(&self, calls_started: usize, usd_left: f64) -> bool {
        let Usage { input_tokens, output_tokens, usd, .. } = self.investigated;
        input_tokens.saturating_add(output_tokens) < TOKENS_PER_INVESTIGATION
            && usd.unwrap_or(0.0) * 3.0 <= usd_left
            && calls_started * 2 <= self.caller.options.budget.calls_per_run
    }

    async fn attempt(&self) -> Result<Progress, Failure> {
        if let Some(dispatch) = &self.caller.pool.dispatch {
            return self.attempt_remotely(dispatch).await;
        }
        // Held until the outcome is noted, so that a queued call sees that the engine has halted.
        let _slot = self.unless_cancelled(self.seat.gate.enter()).await?;
        self.check_halted()?;
        let turn = self.clear_to_start().await?;

        let started = Instant::now();
        let reply = self.seat.call_within(self.spec.timeout, &self.request, &turn).await;
        let call =
            Call { seconds: started.elapsed().as_secs_f64(), ..free_call(self.spec, self.request.question.role()) };
        self.conclude(reply, &turn, call, None).await
    }

    pub(super) async fn clear_to_start(&self) -> Result<Turn<'_>, Failure> {
        self.unless_cancelled(self.seat.gate.pace.wait(self.request.bytes(&self.history))).await?;
        let turn = self.check_caps().await?;
        self.take_daily_call().await?;
        Ok(turn)
    }

    /// Reads and records the outcome. One that the cache does not take is kept under `id`, so that
    /// a worker's answer is counted once however often it is read.
    pub(super) async fn conclude(
        &self,
        reply: Result<Reply, Failure>,
        turn: &Turn<'_>,
        mut call: Call,
        id: Option<&str>,
    ) -> Result<Progress, Failure> {
        let progress = match reply.and_then(|reply| self.understand(reply, turn, &mut call)) {
            Ok(progress) => Ok(progress),
            Err(failure) => {
                call.usage = call.usage + *failure.usage;
                self.fail(failure, &mut call).await
            }
        };
        let cache_key = self.cache_key.clone().filter(|_| matches!(progress, Ok(Progress::Done(_))));
        self.note(call, cache_key.or(id.map(str::to_owned))).await;
        progress
    }

    pub(super) fn check_halted(&self) -> Result<(), Failure> {
        self.caller.state().halted.get(&self.spec.name).cloned().map_or(Ok(()), Err)
    }

    /// Checks the pause and the caps, and counts the attempt.
    async fn check_caps(&self) -> Result<Turn<'_>, Failure> {
        let budget = self.caller.options.budget;
        let name = self.spec.name.clone();
        let (paused_until, spent_today) = if self.spec.is_scripted() {
            (None, 0.0)
        } else {
            let stored =
                self.caller.with_ledger(move |ledger| Ok((ledger.paused_until(&name)?, ledger.spent_today()?)));
            // Without the store, neither the pause nor the day's cap could be honoured.
            stored.await.ok_or_else(|| Failure::new(FailureKind::Failed, "the store failed").explained(self.spec))?
        };
        self.check_halted()?;
        if let Some(reset) = paused_until.filter(|reset| *reset > Timestamp::now()) {
            return Err(Failure::new(FailureKind::Quota, "").paused_until(reset).explained(self.spec));
        }
        let mut state = self.caller.state();
        let caps = [
            (state.started >= budget.calls_per_run, "calls_per_run", budget.calls_per_run.to_string()),
            (state.usd >= budget.usd_per_run, "usd_per_run", budget.usd_per_run.to_string()),
            (spent_today >= budget.usd_per_day, "usd_per_day", budget.usd_per_day.to_string()),
        ];
        if let Some((_, key, cap)) = caps.into_iter().find(|(reached, ..)| *reached) {
            let failure = Failure::new(FailureKind::Budget, format!("`budget.{key}` is {cap}"));
            return Err(failure.cure("raise it in your configuration").explained(self.spec));
        }
        let shared_usd = self.purse().map_or(f64::INFINITY, |purse| purse.left().usd);
        if self.purse().is_some_and(|purse| !purse.take_call()) {
            return Err(Failure::new(FailureKind::Budget, "the batch's budget is spent").explained(self.spec));
        }
        state.started += 1;
        let usd_left = (budget.usd_per_run - state.usd).min(budget.usd_per_day - spent_today).min(shared_usd);
        Ok(Turn {
            history: &self.history,
            may_use_tools: self.may_investigate(state.started, usd_left),
            is_second_try: self.is_second_try,
            effort: self.caller.effort,
            usd_left,
            stop: self.caller.options.cancel.child_token(),
        })
    }

    /// Counted before the call, so that neither other processes nor a crash can overrun the cap.
    async fn take_daily_call(&self) -> Result<(), Failure> {
        let cap = self.caller.options.budget.calls_per_day.filter(|_| !self.spec.is_scripted());
        let Some(cap) = cap else { return Ok(()) };
        let failure = match self.caller.with_ledger(move |ledger| ledger.take_call(cap)).await {
            Some(true) => return Ok(()),
            Some(false) => Failure::new(FailureKind::Budget, format!("`budget.calls_per_day` is {cap}"))
                .cure("raise it in your configuration"),
            None => Failure::new(FailureKind::Failed, "the store failed"),
        };
        Err(failure.explained(self.spec))
    }

    fn understand(&self, reply: Reply, turn: &Turn<'_>, call: &mut Call) -> Result<Progress, Failure> {
        call.usage = reply.usage;
        call.model = reply.model.or(call.model.take());
        call.limitations = reply.limitations;
        let raw = match reply.content {
            Content::Answer(raw) => self.caller.pool.environment.redact(self.spec, &raw),
            Content::ToolUse(messages) if turn.may_use_tools => return Ok(Progress::UsedTools(messages, call.usage)),
            Content::ToolUse(_) => return Err(Failure::new(FailureKind::Unusable, "it went on asking for tools")),
        };
        call.answer = Some(raw.clone());
        match (self.read)(&raw) {
            Ok(value) => Ok(Progress::Done(Answered { value, raw, cached: call.cached })),
            Err(failure) => Err(classify::notice_in_place_of_answer(&raw).unwrap_or(failure)),
        }
    }

    /// Words the failure for the user, and halts or pauses the engine if it calls for that.
    async fn fail(&self, failure: Failure, call: &mut Call) -> Result<Progress, Failure> {
        let mut failure = self.caller.pool.environment.redact_failure(self.spec, failure);
        if failure.kind == FailureKind::Throttled && failure.retry_after > Some(LONGEST_RETRY_WAIT) {
            failure.kind = FailureKind::Quota;
        }
        let pause = failure.retry_after.unwrap_or(DEFAULT_PAUSE).min(LONGEST_PAUSE);
        let reset = Timestamp::now().checked_add(pause).ok().filter(|_| failure.kind == FailureKind::Quota);
        if let Some(reset) = reset {
            failure = failure.paused_until(reset);
        }
        let problem = crate::model::text::shorten(&failure.message, 200).into_owned();
        let failure = failure.explained(self.spec);
        call.answer = call.answer.take().or(failure.fragment.as_deref().map(str::to_owned));
        call.failure = Some((failure.kind, failure.message.clone()));
        if matches!(failure.kind, FailureKind::Auth | FailureKind::Quota | FailureKind::NotInstalled) {
            self.caller.state().halted.insert(self.spec.name.clone(), failure.clone());
        }
        // A script may borrow a real engine's name, and must not pause it.
        if let Some(reset) = reset.filter(|_| !self.spec.is_scripted()) {
            let name = self.spec.name.clone();
            self.caller.with_ledger(move |ledger| ledger.pause(&name, reset)).await;
        }
        match failure.kind {
            FailureKind::Unusable | FailureKind::Truncated => Ok(Progress::Unreadable { problem, failure }),
            _ => Err(failure),
        }
    }

    async fn note(&self, mut call: Call, key: Option<String>) {
        if call.cached {
            return self.caller.state().calls.push(Call { usage: Usage::default(), seconds: 0.0, ..call });
        }
        call.usage.usd = self.spec.cost(call.usage);
        if let Some((purse, usd)) = self.purse().zip(call.usage.usd) {
            purse.charge(Allowance { usd, calls: 0 });
        }
        {
            let mut state = self.caller.state();
            state.usd += call.usage.usd.unwrap_or(0.0);
            state.calls.push(call.clone());
        }
        tracing::debug!(engine = call.engine, role = %call.role, seconds = call.seconds, failure = ?call.failure, "call");
        self.caller.with_ledger(move |ledger| ledger.record(&call, key.as_deref())).await;
    }

    fn purse(&self) -> Option<&Purse> {
        self.caller.pool.dispatch.as_ref()?.purse.as_deref()
    }

    async fn unless_cancelled<F: Future>(&self, work: F) -> Result<F::Output, Failure> {
        let finished = self.caller.options.cancel.run_until_cancelled(work).await;
        finished.ok_or_else(|| Failure::cancelled().explained(self.spec))
    }
}

/// Doubling waits, with jitter so that parallel calls do not return together.
fn backoff() -> impl Iterator<Item = Duration> {
    let doubling = std::iter::successors(Some(FIRST_BACKOFF), |wait| wait.checked_mul(2));
    doubling.map(|wait| wait.mul_f64(0.75 + fastrand::f64() / 2.0))
}
