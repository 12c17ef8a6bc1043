//! What all runs of a process share: each engine's client and its limits.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::api::{ApiEngine, Clients};
use super::cli::CliEngine;
use super::command::CommandEngine;
use super::environment::Environment;
use super::scripted::ScriptedEngine;
use super::{Dispatch, Engine, Failure, Reply, Request, Turn};
use crate::config::EngineSpec;
use crate::config::engine::Backend;
use crate::model::FailureKind;

pub(super) const BYTES_PER_TOKEN: usize = 4;
const DEFAULT_CONCURRENCY: usize = 4;

#[derive(Clone, Default)]
pub(crate) struct Pool {
    pub(super) environment: Arc<Environment>,
    /// When this is set, workers make the calls, and no engine is called here.
    pub(super) dispatch: Option<Dispatch>,
    clients: Arc<Clients>,
    seats: Arc<Mutex<Vec<Arc<Seat>>>>,
    paces: Arc<Mutex<Paces>>,
}

/// Each engine has one pace for each set of rates that workers bring.
type Paces = HashMap<(String, Rates), Arc<Pace>>;

pub(super) struct Seat {
    spec: EngineSpec,
    pub(super) engine: Box<dyn Engine>,
    pub(super) gate: Arc<Gate>,
}

impl Seat {
    pub(super) async fn call_within(
        &self,
        limit: Duration,
        request: &Request,
        turn: &Turn<'_>,
    ) -> Result<Reply, Failure> {
        let mut call = self.engine.call(request, turn);
        if let Ok(reply) = tokio::time::timeout(limit, &mut call).await {
            return reply;
        }
        turn.stop.cancel();
        let cause = format!("no answer within {}", humantime::format_duration(limit));
        call.await.map_err(|_| Failure::new(FailureKind::Timeout, cause))
    }
}

impl Pool {
    #[cfg(test)]
    pub(super) fn in_environment(environment: Environment) -> Self {
        Self { environment: Arc::new(environment), ..Self::default() }
    }

    /// The same limits, with the calls made by workers.
    pub(crate) fn through(&self, dispatch: Dispatch) -> Self {
        Self { dispatch: Some(dispatch), ..self.clone() }
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.dispatch.is_some()
    }

    pub(super) fn pace(&self, engine: &str, rates: Rates) -> Arc<Pace> {
        let mut paces = self.paces.lock().unwrap_or_else(PoisonError::into_inner);
        paces.entry((engine.to_owned(), rates)).or_insert_with(|| Arc::new(Pace::new(rates))).clone()
    }

    pub(super) fn seat(&self, spec: &EngineSpec) -> Arc<Seat> {
        let mut seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(seat) = seats.iter().find(|seat| seat.spec == *spec) {
            return Arc::clone(seat);
        }
        // One engine seated with two models is still one account, with one set of limits.
        let sibling = seats.iter().find(|seat| seat.spec.name == spec.name && seat.spec.limits == spec.limits);
        let gate = sibling.map_or_else(|| Arc::new(Gate::new(spec)), |seat| Arc::clone(&seat.gate));
        let seat = Arc::new(Seat { spec: spec.clone(), engine: self.build(spec), gate });
        seats.push(Arc::clone(&seat));
        seat
    }

    pub(super) fn version(&self, engine: &str) -> Option<String> {
        if let Some(dispatch) = &self.dispatch {
            return dispatch.fleet.version(engine);
        }
        let seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        seats.iter().filter(|seat| seat.spec.name == engine).find_map(|seat| seat.engine.version())
    }

    fn build(&self, spec: &EngineSpec) -> Box<dyn Engine> {
        let environment = Arc::clone(&self.environment);
        match &spec.backend {
            Backend::Cli(cli) => Box::new(CliEngine::new(spec, cli, environment)),
            Backend::Api(api) => Box::new(ApiEngine::new(spec, api, environment, Arc::clone(&self.clients))),
            Backend::Command { program, args, key_variable } => Box::new(CommandEngine {
                program: program.clone(),
                args: args.clone(),
                model: spec.model.clone(),
                pass_env: spec.pass_env.iter().chain(key_variable).cloned().collect(),
                environment,
            }),
            Backend::Scripted(script) => Box::new(ScriptedEngine::new(Arc::clone(script))),
        }
    }
}

pub(super) fn concurrency(spec: &EngineSpec) -> usize {
    spec.limits.concurrency.map_or(DEFAULT_CONCURRENCY, |slots| slots.get() as usize)
}

/// An engine's limits on concurrency, requests and tokens.
pub(super) struct Gate {
    slots: Semaphore,
    pub(super) pace: Pace,
}

impl Gate {
    fn new(spec: &EngineSpec) -> Self {
        Self { slots: Semaphore::new(concurrency(spec)), pace: Pace::new(Rates::of(spec)) }
    }

    /// Waits for a free slot. `None` cannot happen, since the semaphore is never closed.
    pub(super) async fn enter(&self) -> Option<SemaphorePermit<'_>> {
        self.slots.acquire().await.ok()
    }
}

/// These rates are per minute.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Rates {
    requests: Option<NonZeroU32>,
    tokens: Option<NonZeroU32>,
}

impl Rates {
    pub(super) fn of(spec: &EngineSpec) -> Self {
        Self { requests: spec.limits.requests_per_minute, tokens: spec.limits.tokens_per_minute }
    }
}

pub(super) struct Pace {
    requests: Option<DefaultDirectRateLimiter>,
    tokens: Option<(DefaultDirectRateLimiter, NonZeroU32)>,
}

impl Pace {
    fn new(rates: Rates) -> Self {
        Self {
            requests: rates.requests.map(|limit| RateLimiter::direct(even_pace(limit))),
            tokens: rates.tokens.map(|limit| (RateLimiter::direct(Quota::per_minute(limit)), limit)),
        }
    }

    /// Waits until a request of this many bytes is within the rates.
    pub(super) async fn wait(&self, bytes: usize) {
        if let Some(requests) = &self.requests {
            requests.until_ready().await;
        }
        let estimate = NonZeroU32::new(u32::try_from(bytes / BYTES_PER_TOKEN).unwrap_or(u32::MAX));
        if let (Some((tokens, per_minute)), Some(estimate)) = (&self.tokens, estimate) {
            // More than a minute's worth would never fit, so it takes the whole minute.
            let _ = tokens.until_n_ready(estimate.min(*per_minute)).await;
        }
    }
}

/// A full bucket and a minute's refill together stay within the limit, so that a server that counts
/// over any 60 seconds is never provoked. The spare half second covers delays on the way there.
fn even_pace(per_minute: NonZeroU32) -> Quota {
    let burst = NonZeroU32::new(per_minute.get() / 60).unwrap_or(NonZeroU32::MIN);
    let period = Duration::from_millis(60_500) / (per_minute.get() - burst.get() + 1);
    Quota::with_period(period).unwrap_or(Quota::per_minute(per_minute)).allow_burst(burst)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::config::engine::tests::spec;

    #[test]
    fn no_minute_holds_more_requests_than_the_limit() {
        for limit in [1, 2, 50, 60, 600, 10_000] {
            let quota = even_pace(NonZeroU32::new(limit).unwrap());
            let most = quota.burst_size().get() + (60.0 / quota.replenish_interval().as_secs_f64()) as u32;
            assert!(most <= limit && f64::from(most) >= 0.98 * f64::from(limit), "{most} of {limit}");
        }
    }

    #[tokio::test]
    async fn each_limit_holds_back_the_request_beyond_it() {
        let gate = Gate::new(&spec("{kind: openai, limits: {concurrency: 1, requests_per_minute: 1}}"));
        let _slot = gate.enter().await;
        assert!(gate.enter().now_or_never().is_none());
        assert!(gate.pace.wait(1).now_or_never().is_some());
        assert!(gate.pace.wait(1).now_or_never().is_none());

        let gate = Gate::new(&spec("{kind: openai, limits: {tokens_per_minute: 100}}"));
        assert!(gate.pace.wait(1_000_000).now_or_never().is_some(), "an oversized prompt takes the whole minute");
        assert!(gate.pace.wait(400).now_or_never().is_none());
    }
}
