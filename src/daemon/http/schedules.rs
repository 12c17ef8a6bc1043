//! Routes for schedules, batches and snoozes.

use axum::http::StatusCode;
use serde::Deserialize;

use super::guard::header_text;
use super::route::{Call, Route};
use crate::daemon::problem::{Outcome, Problem};
use crate::daemon::schedule::{Expected, next_times};
use crate::model::Permission::{Admin, Judge, Read, Submit};
use crate::model::wire::{BatchView, NewSnooze, Nothing, ScheduleView};
use crate::model::{Error, Over, Schedule, Snooze, Time, text};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::json("GET /v1/schedules", Read, StatusCode::OK, "List schedules", list),
        Route::json("PUT /v1/schedules/{name}", Admin, StatusCode::OK, "Add or replace a schedule", set),
        Route::json("DELETE /v1/schedules/{name}", Admin, StatusCode::NO_CONTENT, "Remove a schedule", remove),
        Route::json("POST /v1/schedules/{name}/run", Submit, StatusCode::ACCEPTED, "Start a batch now", run),
        Route::json("GET /v1/cron", Read, StatusCode::OK, "The next three times of a pattern", times),
        Route::json("GET /v1/batches", Read, StatusCode::OK, "List batches, newest first", batches),
        Route::json("GET /v1/batches/{id}", Read, StatusCode::OK, "A batch's progress and findings", batch),
        Route::json("DELETE /v1/batches/{id}", Submit, StatusCode::OK, "Cancel what is left of a batch", cancel),
        Route::json("GET /v1/snoozes", Read, StatusCode::OK, "List snoozed findings", snoozes),
        Route::json("POST /v1/snoozes", Judge, StatusCode::CREATED, "Snooze a finding", snooze),
        Route::json("DELETE /v1/snoozes/{finding}", Judge, StatusCode::NO_CONTENT, "End a snooze", wake),
    ]
}

fn list(call: &Call, _: Nothing) -> Outcome<Vec<ScheduleView>> {
    Ok(call.daemon.scheduler.schedules(Time::now())?)
}

fn set(call: &Call, schedule: Schedule) -> Outcome<ScheduleView> {
    let expected = match (header_text(&call.headers, "if-match"), header_text(&call.headers, "if-none-match")) {
        (Some("*"), _) => Expected::AnyVersion,
        (Some(version), _) => Expected::Version(version.trim_matches('"').to_owned()),
        (None, Some("*")) => Expected::Nothing,
        (None, _) => Expected::Anything,
    };
    call.daemon.scheduler.set_schedule(&call.id, schedule, &expected, Time::now())
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Timing {
    cron: String,
    time_zone: Option<String>,
}

fn times(_: &Call, Timing { cron, time_zone }: Timing) -> Outcome<Vec<Time>> {
    let usual = Schedule::new(&cron, Over::Commits);
    Ok(next_times(&Schedule { time_zone: time_zone.unwrap_or(usual.time_zone), ..usual }, Time::now(), 3)?)
}

fn remove(call: &Call, _: Nothing) -> Outcome<()> {
    call.daemon.scheduler.remove_schedule(&call.id, Time::now())
}

fn run(Call { daemon, id, .. }: &Call, _: Nothing) -> Outcome<BatchView> {
    let now = Time::now();
    let schedule = daemon.scheduler.schedule(id, now)?.definition;
    let selection = daemon.scheduler.select_targets(id, &schedule, now)?;
    Ok(daemon.batches.view(daemon.scheduler.start_batch(id, &schedule, selection, None, now)?, now)?)
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Filter {
    schedule: Option<String>,
    /// The id of the last batch of the page before.
    before: Option<String>,
    limit: Option<usize>,
}

fn batches(call: &Call, Filter { schedule, before, limit }: Filter) -> Outcome<Vec<BatchView>> {
    let ids = call.daemon.store.batch_ids(schedule.as_deref(), before.as_deref(), super::page_size(limit))?;
    ids.iter().filter_map(|id| current(call, id).transpose()).collect()
}

fn current(Call { daemon, .. }: &Call, id: &str) -> Outcome<Option<BatchView>> {
    let now = Time::now();
    Ok(daemon.batches.refresh(id, now)?.map(|batch| daemon.batches.view(batch, now)).transpose()?)
}

fn batch(call: &Call, _: Nothing) -> Outcome<BatchView> {
    current(call, &call.id)?.ok_or_else(|| Problem::missing("batch", &call.id))
}

fn cancel(call: &Call, _: Nothing) -> Outcome<BatchView> {
    // From the last, so that the queue does not start each just before it is cancelled.
    for target in batch(call, Nothing {})?.batch.targets.iter().rev().filter(|target| !target.state.has_ended()) {
        call.daemon.queue.cancel_unless_ended(&target.job, &call.actor)?;
    }
    batch(call, Nothing {})
}

fn snoozes(call: &Call, _: Nothing) -> Outcome<Vec<Snooze>> {
    let all = call.daemon.store.all_named::<Snooze>()?.into_iter().map(|(_, snooze)| snooze);
    Ok(all.filter(|snooze| snooze.until > Time::now()).collect())
}

fn snooze(call: &Call, request: NewSnooze) -> Outcome<Snooze> {
    let (store, id) = (&call.daemon.store, request.finding.to_lowercase());
    let missing = || Problem::missing("finding", &id);
    let report = store
        .run_with_finding(&id, &call.daemon.repositories.identity(request.repository.unwrap_or_default()))?
        .ok_or_else(missing)?
        .report;
    let (_, finding) = report.finding(&id)?;
    let snooze = Snooze {
        repository: report.repository.clone(),
        finding: finding.id.clone(),
        title: finding.title.clone(),
        until: Time::now().plus(request.length.0),
        by: call.actor.clone(),
        run: Some(report.run.clone()),
        change: Some(report.change.description.clone()),
        severity: Some(finding.severity),
        reason: request.reason.map(|reason| text::shorten(&crate::mask::mask(&reason), 1000).into_owned()),
    };
    store.set_named(&Snooze::key(&snooze.repository, &snooze.finding), snooze.clone())?;
    Ok(snooze)
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Within {
    repository: Option<String>,
}

fn wake(call: &Call, Within { repository }: Within) -> Outcome<()> {
    let (mut found, id) = (snoozes(call, Nothing {})?, call.id.to_lowercase());
    let repository = repository.map(|name| call.daemon.repositories.identity(name));
    found.retain(|it| it.finding.starts_with(&id) && repository.as_ref().is_none_or(|name| *name == it.repository));
    match &found[..] {
        [] => Err(Problem::missing("snoozed finding", &call.id)),
        [only] => {
            Ok(call.daemon.store.remove_named::<Snooze>(&Snooze::key(&only.repository, &only.finding)).map(drop)?)
        }
        _ => Err(Error::input(format!("more than one snoozed finding starts with `{}`", call.id)).into()),
    }
}
