//! An attempt that a worker makes. Limits and caps are applied when the worker is ready to start,
//! since a call may be queued for hours before that.

use async_trait::async_trait;

use super::attempt::{Exchange, Progress};
use super::free_call;
use crate::config::engine::Effort;
use crate::engine::pool::Rates;
use crate::engine::remote::{Dispatch, RemoteEngine, Supervisor, Terms};
use crate::engine::{Engine, Failure, Turn};
use crate::model::{Allowance, Call};

impl Exchange<'_> {
    pub(super) async fn attempt_remotely(&self, dispatch: &Dispatch) -> Result<Progress, Failure> {
        let engine = RemoteEngine::new(dispatch, self.spec, self);
        // The worker gets narrower terms from `admit`.
        let turn = Turn {
            history: &self.history,
            may_use_tools: true,
            is_second_try: self.is_second_try,
            effort: self.caller.effort,
            usd_left: self.caller.options.budget.usd_per_run,
            stop: self.caller.options.cancel.child_token(),
        };
        let reply = engine.call(&self.request, &turn).await;
        let Some(receipt) = engine.into_receipt() else {
            return Err(reply.err().unwrap_or_else(Failure::cancelled));
        };
        if !receipt.was_admitted {
            // An earlier daemon started it.
            self.caller.state().started += 1;
            let calls = usize::from(!receipt.is_recorded);
            dispatch.purse.iter().for_each(|purse| purse.charge(Allowance { usd: 0.0, calls }));
        }
        let role = self.request.question.role();
        let call = Call { seconds: receipt.seconds, cached: receipt.is_recorded, ..free_call(self.spec, role) };
        let progress = self.conclude(reply, &turn, call, Some(&receipt.id)).await;
        dispatch.fleet.release(&receipt.id).await;
        progress
    }
}

#[async_trait]
impl Supervisor for Exchange<'_> {
    async fn admit(&self, rates: Rates) -> Result<Terms, Failure> {
        self.check_halted()?;
        if rates != Rates::of(self.spec) {
            self.caller.pool.pace(&self.spec.name, rates).wait(self.request.bytes(&self.history)).await;
        }
        let Turn { may_use_tools, is_second_try, effort, usd_left, .. } = self.clear_to_start().await?;
        let effort = Some(self.spec.effort(effort).unwrap_or(Effort::VendorsDefault));
        // JSON has no infinity.
        Ok(Terms { may_use_tools, is_second_try, effort, usd_left: usd_left.min(f64::MAX), timeout: self.spec.timeout })
    }

    async fn has_recorded(&self, id: &str) -> bool {
        let id = id.to_owned();
        self.caller.with_ledger(move |ledger| ledger.answer(&id)).await.flatten().is_some()
    }
}
