//! Routes for the queue.

use axum::http::StatusCode;
use serde::Deserialize;

use super::route::{Call, Route};
use crate::daemon::problem::{Outcome, Problem};
use crate::model::JobState;
use crate::model::Permission::{Read, Submit};
use crate::model::wire::{JobView, JobWithReport, Nothing, Page, Submission};

pub(super) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::json("POST /v1/reviews", Submit, StatusCode::ACCEPTED, "Queue a review", submit),
        Route::json("GET /v1/reviews", Read, StatusCode::OK, "List jobs, newest first", list),
        Route::json("GET /v1/reviews/{id}", Read, StatusCode::OK, "A job and its report", show),
        Route::json("DELETE /v1/reviews/{id}", Submit, StatusCode::OK, "Cancel a job", cancel),
        Route::json("POST /v1/reviews/{id}/retry", Submit, StatusCode::ACCEPTED, "Queue a job again", retry),
    ]
}

fn submit(call: &Call, request: Submission) -> Outcome<JobView> {
    let key = call.headers.get(IDEMPOTENCY_KEY).map(|key| key.as_bytes()).filter(|key| !key.is_empty());
    Ok(call.daemon.queue.live.view(&call.daemon.queue.submit(&request, &call.actor, key)?))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Filter {
    state: Option<JobState>,
    before: Option<u64>,
    limit: Option<usize>,
}

fn list(Call { daemon, .. }: &Call, filter: Filter) -> Outcome<Page<JobView>> {
    let size = super::page_size(filter.limit);
    let jobs = daemon.store.jobs(filter.state, filter.before, size + 1)?;
    Ok(super::page(jobs.iter().map(|job| (job.number, daemon.queue.live.view(job))).collect(), size))
}

fn show(Call { daemon, id, .. }: &Call, _: Nothing) -> Outcome<JobWithReport> {
    let job = daemon.store.job(id)?.ok_or_else(|| Problem::missing("job", id))?;
    let run = if job.state == JobState::Done { daemon.store.run(id)? } else { None };
    Ok(JobWithReport { job: daemon.queue.live.view(&job), report: run.map(|run| run.report) })
}

fn cancel(call: &Call, _: Nothing) -> Outcome<JobView> {
    Ok(call.daemon.queue.live.view(&call.daemon.queue.cancel(&call.id, &call.actor)?))
}

fn retry(call: &Call, _: Nothing) -> Outcome<JobView> {
    Ok(call.daemon.queue.live.view(&call.daemon.queue.retry(&call.id)?))
}
