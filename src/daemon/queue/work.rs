//! One attempt at one job.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{Queue, spool};
use crate::config::{Budget, EngineSpec};
use crate::daemon::{Blocking, logged};
use crate::engine::{Dispatch, Purse};
use crate::forge::Address;
use crate::mask::mask;
use crate::model::{
    Batch, DAY, Error, Event, FailureKind, IntentSource, Job, JobState, Report, Result, Subject, Time, Verdict,
};
use crate::review::{self, Answers, Assignment, Options, Scope, Services, SharedRubric};
use crate::sys::task;

/// How long to wait for an engine that is out of quota and not paused.
const QUOTA_RECHECK: Duration = Duration::from_secs(30);
const STORE_RETRY: Duration = Duration::from_secs(5);

#[derive(Clone)]
enum Ending {
    /// If the verdict is a refusal, the text gives its cause.
    Done(Verdict, Option<String>),
    /// A shadow run, which has a score and no verdict.
    Scored(String),
    Failed(String),
    Wait {
        until: Time,
        why: String,
    },
    BatchBudgetSpent,
    Interrupted,
}

impl Ending {
    fn of(report: &Report) -> Self {
        let errors = report.engines.iter().filter_map(|engine| engine.error.as_deref());
        let causes: Vec<&str> = report.reasons.iter().map(|reason| reason.message.as_str()).chain(errors).collect();
        Self::Done(report.verdict, (report.verdict == Verdict::Refused).then(|| causes.join("; ")))
    }
}

/// `purse` is the batch's budget, where its jobs run side by side.
pub(super) async fn run(queue: Arc<Queue>, job: Job, purse: Option<Arc<Purse>>, cancel: CancellationToken) {
    let id = job.id.clone();
    queue.live.begin(&job);
    queue.job_changed(&job);
    // A thread of its own, since a review parses and reads between its calls.
    let attempted = queue.blocking(move |queue| {
        let _span = tracing::info_span!("job", run = job.id).entered();
        crate::git::until_cancelled(&cancel, || attempt(queue, &job, purse, &cancel))
            .or_else(|error| if cancel.is_cancelled() { Ok(Ending::Interrupted) } else { Err(error) })
    });
    let ending = attempted.await.unwrap_or_else(|error| {
        let hint = error.hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        Ending::Failed(mask(&format!("{}{hint}", error.message)).into_owned())
    });
    // Giving up on a full disk would leave the job running for ever.
    loop {
        let (id, ending) = (id.clone(), ending.clone());
        let is_settled = logged(queue.blocking(move |queue| settle(queue, &id, ending)).await).is_some();
        if is_settled || queue.halting.run_until_cancelled(tokio::time::sleep(STORE_RETRY)).await.is_none() {
            break;
        }
    }
    queue.live.end(&id);
}

fn settle(queue: &Queue, id: &str, ending: Ending) -> Result<()> {
    let (state, note) = match &ending {
        Ending::Done(_, cause) => (JobState::Done, cause.clone()),
        Ending::Scored(note) => (JobState::Done, Some(note.clone())),
        Ending::Failed(why) => (JobState::Failed, Some(why.clone())),
        Ending::Wait { why, .. } => (JobState::Queued, Some(why.clone())),
        Ending::BatchBudgetSpent => (JobState::Cancelled, Some("the batch's budget is spent".to_owned())),
        Ending::Interrupted => (JobState::Queued, None),
    };
    let job = queue.change_job(id, |job| {
        if job.state == JobState::Running {
            job.enter(state, note, Time::now());
            job.crashes.count = 0;
            match ending {
                Ending::Done(verdict, _) => job.verdict = Some(verdict),
                Ending::Wait { until, .. } => job.waiting_until = Some(until),
                _ => {}
            }
        }
    })?;
    let Some(job) = job else { return Ok(()) };
    queue.live.count("attempts_total", format!("state={:?}", job.state.as_str()), 1.0);
    job.batch.map_or(Ok(()), |batch| queue.batches.refresh_targets(&batch, Time::now(), |job| job == id).map(drop))
}

fn attempt(queue: &Arc<Queue>, job: &Job, purse: Option<Arc<Purse>>, cancel: &CancellationToken) -> Result<Ending> {
    // The last process may have died between storing the run and ending the job.
    if let Some(run) = queue.store.run(&job.id)? {
        return Ok(Ending::of(&run.report));
    }
    let look_up =
        |id: &String| if purse.is_some() { queue.store.named(id) } else { queue.batches.refresh(id, Time::now()) };
    let batch = job.batch.as_ref().map(look_up).transpose()?.flatten();
    let mut config = queue.config.clone();
    if let Some(purse) = &purse {
        if purse.is_empty() {
            return Ok(Ending::BatchBudgetSpent);
        }
    } else if let Some(Batch { budget, spent, .. }) = &batch {
        if spent.has_reached(*budget) {
            return Ok(Ending::BatchBudgetSpent);
        }
        config.budget.calls_per_run = config.budget.calls_per_run.min(budget.calls - spent.calls);
        config.budget.usd_per_run = config.budget.usd_per_run.min(budget.usd - spent.usd);
    }
    if let Some(fleet) = queue.fleet.get().filter(|_| config.panel.is_none() && job.order.engines.is_empty()) {
        let engines: Vec<&EngineSpec> = config.engines.values().filter(|engine| !engine.is_scripted()).collect();
        let offered = task::wait_for(&Handle::current(), cancel.run_until_cancelled(fleet.offered(&job.id, &engines)));
        config.on_workers = Some(offered.ok_or_else(Error::interrupted)?);
    }
    if let Subject::Shadow { head, module } = &job.order.subject {
        let (watch, services) = watched(queue, job, config.budget, purse, cancel);
        let scored = queue.run_shadow(job, (head, module), &config, &services);
        return scored.map(Ending::Scored).or_else(|error| watch.take_hold().ok_or(error));
    }
    let scope = Scope::new(options(queue, job, batch.as_ref())?, config)?;
    let (watch, services) = watched(queue, job, scope.config.budget, purse, cancel);
    match task::wait_for(&Handle::current(), review::run(scope, &services)) {
        Ok(finished) => {
            queue.live.count("review_seconds_total", String::new(), finished.report.usage.seconds);
            queue.live.count("reviews_total", format!("verdict={:?}", finished.report.verdict.as_str()), 1.0);
            Ok(Ending::of(&finished.report))
        }
        Err(error) => watch.take_hold().ok_or(error),
    }
}

fn watched(
    queue: &Arc<Queue>,
    job: &Job,
    budget: Budget,
    purse: Option<Arc<Purse>>,
    cancel: &CancellationToken,
) -> (Arc<Watch>, Services) {
    let pool = queue.fleet.get().map_or(queue.pool.clone(), |fleet| {
        let (job, batch) = (job.id.clone(), job.batch.clone());
        queue.pool.through(Dispatch { fleet: fleet.clone(), job, batch, purse: purse.clone() })
    });
    let watch = Arc::new(Watch {
        queue: queue.clone(),
        job: job.clone(),
        budget,
        purse,
        cancel: cancel.child_token(),
        hold: Mutex::default(),
    });
    let watching = watch.clone();
    let services = Services {
        store: queue.store.clone(),
        ledger: None,
        pool,
        cancel: watch.cancel.clone(),
        events: Arc::new(move |event| watching.observe(&event)),
    };
    (watch, services)
}

fn options(queue: &Queue, job: &Job, batch: Option<&Batch>) -> Result<Options> {
    let order = job.order.clone();
    let (dir, target) = queue.repositories.locate(&order, || spool::patch(queue, job))?;
    let shared_rubric = batch.map(|batch| SharedRubric {
        store: queue.store.clone(),
        batch: batch.id.clone(),
        targets: batch.targets.len(),
        asking: queue.batch_rubrics.clone(),
    });
    Ok(Options {
        intent: order.intent,
        intent_source: Address::url_in(&order.lineage).map_or(IntentSource::Flag, |_| IntentSource::PullRequest),
        may_be_from_fork: Address::url_in(&order.lineage).is_some() && !order.is_from_own_branch,
        engines: order.engines,
        recipe: order.recipe,
        author_model: order.author_model,
        allow_large: order.allow_large,
        answers: Answers::Engines { use_cache: !order.fresh, record: false },
        assignment: Some(Assignment {
            run: job.id.clone(),
            description: order.description,
            branch: order.branch,
            lineage: order.lineage,
            shared_rubric,
        }),
        ..Options::new(dir, target)
    })
}

/// Stops a review that a quota or a cap would spoil, before it can be stored with a verdict.
struct Watch {
    queue: Arc<Queue>,
    job: Job,
    budget: Budget,
    purse: Option<Arc<Purse>>,
    cancel: CancellationToken,
    hold: Mutex<Option<Ending>>,
}

impl Watch {
    fn take_hold(&self) -> Option<Ending> {
        self.hold.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn observe(&self, event: &Event) {
        tracing::debug!(?event);
        self.queue.live.observe(&self.job.id, event);
        let mut hold = self.hold.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Failed { engine, cause, message, .. } if hold.is_none() => {
                *hold =
                    self.hold_for(engine, *cause, message).unwrap_or_else(|error| Some(Ending::Failed(error.message)));
            }
            // Only between stages, so that the other engines' answers arrive and are stored.
            Event::Stage(_) if hold.is_some() => self.cancel.cancel(),
            _ => {}
        }
    }

    fn hold_for(&self, engine: &str, cause: FailureKind, message: &str) -> Result<Option<Ending>> {
        let (store, now) = (&self.queue.store, Time::now());
        let wait = |until| Ok(Some(Ending::Wait { until, why: message.to_owned() }));
        match cause {
            FailureKind::Quota => wait(store.paused_until(engine)?.map_or(now.plus(QUOTA_RECHECK), Time)),
            FailureKind::Budget => {
                if store.is_day_spent(self.budget)? {
                    let into_day = now.0.as_second().unsigned_abs() % DAY.as_secs();
                    return wait(now.plus(DAY - Duration::from_secs(into_day)));
                }
                Ok(self.is_capped_by_batch()?.then_some(Ending::BatchBudgetSpent))
            }
            _ => Ok(None),
        }
    }

    /// Whether the run had less than a run may usually use, because that was all its batch had left.
    fn is_capped_by_batch(&self) -> Result<bool> {
        if let Some(purse) = &self.purse {
            return Ok(purse.is_empty());
        }
        let Some(id) = &self.job.batch else { return Ok(false) };
        let left = |batch: Batch| {
            batch.budget.calls.saturating_sub(batch.spent.calls) <= self.budget.calls_per_run
                || batch.budget.usd - batch.spent.usd <= self.budget.usd_per_run
        };
        let usual = self.queue.config.budget;
        let is_lowered = self.budget.calls_per_run < usual.calls_per_run || self.budget.usd_per_run < usual.usd_per_run;
        Ok(is_lowered && self.queue.store.named(id)?.is_some_and(left))
    }
}
