//! The engine that stands for a worker's.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use serde_json::Value;
use tokio::time::MissedTickBehavior;

use super::fleet::Dispatch;
use super::link::Channel;
use super::locked;
use super::wire::{self, Answer, Ending, Fault, QueuedCall, Terms, ToDaemon, ToWorker};
use crate::config::EngineSpec;
use crate::engine::pool::Rates;
use crate::engine::{Engine, Failure, Question, Reply, Request, Turn};
use crate::model::{EngineIdentity, FailureKind, text};

/// How soon a lost signal or a dropped call is noticed.
const CHECK_EVERY: Duration = Duration::from_secs(4);

/// The run on whose behalf a call is made.
#[async_trait]
pub(in crate::engine) trait Supervisor: Sync {
    /// Waits for the limits, checks the caps and counts the call. Asked for each delivery.
    async fn admit(&self, rates: Rates) -> Result<Terms, Failure>;

    /// Whether this call's outcome and cost are in the store.
    async fn has_recorded(&self, id: &str) -> bool;
}

/// Serves one attempt. Its deadline is kept by the worker.
pub(in crate::engine) struct RemoteEngine<'a> {
    dispatch: &'a Dispatch,
    spec: &'a EngineSpec,
    identity: EngineIdentity,
    supervisor: &'a dyn Supervisor,
    receipt: OnceLock<Receipt>,
}

pub(in crate::engine) struct Receipt {
    pub(in crate::engine) id: String,
    /// On the worker, without the wait in the queue.
    pub(in crate::engine) seconds: f64,
    pub(in crate::engine) was_admitted: bool,
    pub(in crate::engine) is_recorded: bool,
}

#[async_trait]
impl Engine for RemoteEngine<'_> {
    async fn call(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        let fleet = &self.dispatch.fleet;
        let _wanting = fleet.want(Some(self.identity.clone()), &self.dispatch.job);
        let (stem, mut number) = (self.stem(request, turn.history), 0);
        loop {
            number += 1;
            let id = format!("{stem}-{number}");
            let Some(_following) = fleet.locks.try_hold(&id) else { continue };
            let mut admitted = HashMap::new();
            let followed = turn.stop.run_until_cancelled(self.follow(&id, request, turn.history, &mut admitted)).await;
            let answer = match followed.unwrap_or_else(|| Err(Failure::cancelled().explained(self.spec))) {
                Ok(Ending::Answered(answer)) => *answer,
                Ok(Ending::Withdrawn) => continue,
                Err(failure) => {
                    if !fleet.leaving.is_cancelled() {
                        fleet.withdraw(id);
                    }
                    return Err(failure);
                }
            };
            let is_recorded = self.supervisor.has_recorded(&id).await;
            if !is_recorded || leads_on(&answer) {
                locked(&fleet.versions).extend(answer.version.map(|version| (self.spec.name.clone(), version)));
                let was_admitted = !admitted.is_empty();
                let _ = self.receipt.set(Receipt { id, seconds: answer.seconds, was_admitted, is_recorded });
                return answer.outcome;
            }
        }
    }
}

/// Whether the model said something. A resumed job goes through such answers again, so as to arrive
/// at the call that it was making. After any other failure it asks anew.
fn leads_on(answer: &Answer) -> bool {
    let failure = answer.outcome.as_ref().err();
    failure.is_none_or(|failure| matches!(failure.kind, FailureKind::Unusable | FailureKind::Truncated))
}

impl<'a> RemoteEngine<'a> {
    pub(in crate::engine) fn new(dispatch: &'a Dispatch, spec: &'a EngineSpec, supervisor: &'a dyn Supervisor) -> Self {
        Self { dispatch, spec, identity: spec.identity(), supervisor, receipt: OnceLock::new() }
    }

    /// `None` if no worker answered. The failure is then already worded for the user.
    pub(in crate::engine) fn into_receipt(self) -> Option<Receipt> {
        self.receipt.into_inner()
    }

    /// The same after a restart, which is how a job finds its calls again.
    fn stem(&self, request: &Request, history: &[Value]) -> String {
        let Dispatch { job, batch, .. } = self.dispatch;
        // Any of a batch's jobs may be the one that asks for its rubric.
        let owner = batch.as_ref().filter(|_| matches!(request.question, Question::Rubric)).unwrap_or(job);
        let snapshot = request.readable_by(self.spec).map(|workspace| &workspace.digest);
        text::digest([wire::encode(&(owner, &self.identity, &request.question, &request.prompt, history, snapshot))])
    }

    /// Keeps the call in the queue, and lets each worker that takes it start, until it has ended.
    async fn follow(
        &self,
        id: &str,
        request: &Request,
        history: &[Value],
        admitted: &mut HashMap<u64, Terms>,
    ) -> Result<Ending, Failure> {
        let fleet = &self.dispatch.fleet;
        let failed = |fault: Fault| Failure::new(FailureKind::Failed, fault.to_string()).explained(self.spec);
        let mut signals = fleet.link.listen(Channel::Daemon(id)).await.map_err(failed)?;
        let mut checks = tokio::time::interval(CHECK_EVERY);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let signal = tokio::select! {
                Some(message) = signals.next() => Some(wire::decode(&message.payload)),
                _ = checks.tick() => None,
            };
            if !fleet.link.is_connected() {
                continue;
            }
            match (fleet.link.ending(id).await, signal) {
                (Ok(Some(ending)), _) => return Ok(ending),
                (Err(fault), _) => fleet.complain(&fault),
                (_, Some(Ok(ToDaemon::Ready { ticket, rates }))) => {
                    let terms = match admitted.get(&ticket) {
                        Some(terms) => *terms,
                        None => self.supervisor.admit(rates).await?,
                    };
                    admitted.insert(ticket, terms);
                    fleet.link.signal(Channel::Worker(id), &ToWorker::Start { ticket, terms }).await;
                }
                (_, Some(Ok(ToDaemon::Ended))) => {}
                (_, Some(Err(fault))) => return Err(failed(fault)),
                (_, None) => match self.keep_queued(id, request, history).await {
                    Err(fault @ Fault::Unusable(_)) => return Err(failed(fault)),
                    Err(fault) => fleet.complain(&fault),
                    Ok(()) => {}
                },
            }
        }
    }

    async fn keep_queued(&self, id: &str, request: &Request, history: &[Value]) -> Result<(), Fault> {
        let (fleet, queue) = (&self.dispatch.fleet, wire::queue_of(&self.identity));
        let snapshot = match request.readable_by(self.spec) {
            Some(workspace) => Some(fleet.offer(workspace).await?),
            None => None,
        };
        fleet.link.open_queue(&queue, fleet.redeliver_after).await?;
        if fleet.link.is_queued(&queue, id).await? {
            return Ok(());
        }
        let call = QueuedCall {
            job: self.dispatch.job.clone(),
            engine: self.identity.clone(),
            question: request.question.clone(),
            prompt: request.prompt.clone(),
            history: history.to_vec(),
            snapshot,
        };
        fleet.link.enqueue(&queue, id, &call).await
    }
}
