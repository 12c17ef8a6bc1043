//! Health, status, metrics and the API's description.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;

use super::route::{Call, Route};
use crate::daemon::problem::Outcome;
use crate::daemon::{Blocking, Daemon};
use crate::model::wire::Nothing;
use crate::model::{FleetView, Permission, Result, Time};

const COUNTERS: &[(&str, &str)] = &[
    ("reviews_total", "Finished reviews, by verdict."),
    ("review_seconds_total", "The time that finished reviews took."),
    ("attempts_total", "Attempts at jobs, by the state in which they left the job."),
    ("engine_events_total", "Questions to engines, and their answers, retries and failures."),
    ("http_responses_total", "HTTP responses, by status."),
];

pub(super) fn routes() -> Vec<Route> {
    let show = |call: &Call, _: Nothing| Ok(status(&call.daemon)?);
    vec![
        Route::json(
            "GET /v1/status",
            Permission::Read,
            StatusCode::OK,
            "The queue, the spend and paused engines",
            show,
        ),
        Route::other("GET /metrics", "text/plain", "Prometheus metrics", metrics),
        Route::other("GET /openapi.json", "application/json", "This description", async || {
            ([(header::CONTENT_TYPE, "application/json")], include_str!("../../../docs/openapi.json"))
        }),
    ]
}

pub(super) async fn health(State(daemon): State<Arc<Daemon>>) -> Response {
    let trouble = match daemon.store.stall() {
        Some(stall) => json!({"status": "waiting_for_store", "process": stall.process}),
        None if daemon.queue.draining.is_cancelled() => json!({"status": "draining"}),
        None => return Json(json!({"status": "ok"})).into_response(),
    };
    (StatusCode::SERVICE_UNAVAILABLE, Json(trouble)).into_response()
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Status {
    version: &'static str,
    draining: bool,
    queued: u64,
    running: usize,
    workers: usize,
    queue_limit: usize,
    usd_today: f64,
    usd_per_day: f64,
    /// Engines that are out of quota.
    paused: Vec<Pause>,
    /// Null unless workers make the engine calls.
    fleet: Option<FleetView>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Pause {
    engine: String,
    until: Time,
}

fn status(daemon: &Daemon) -> Result<Status> {
    let Daemon { store, config, .. } = daemon;
    let pause = |engine: &String| {
        store.paused_until(engine).map(|until| until.map(|until| Pause { engine: engine.clone(), until: Time(until) }))
    };
    Ok(Status {
        version: env!("CARGO_PKG_VERSION"),
        draining: daemon.queue.draining.is_cancelled(),
        queued: store.queue_length()?,
        running: store.running_jobs()?.len(),
        workers: daemon.queue.job_limit(),
        queue_limit: config.daemon.queue_limit.get(),
        usd_today: store.spent_today()?,
        usd_per_day: config.budget.usd_per_day,
        fleet: daemon.queue.fleet.get().map(|fleet| fleet.view()),
        paused: config.engines.keys().filter_map(|engine| pause(engine).transpose()).collect::<Result<_>>()?,
    })
}

async fn metrics(State(daemon): State<Arc<Daemon>>) -> Outcome<Response> {
    let status = daemon.blocking(|daemon| status(daemon)).await?;
    let mut text = String::new();
    let fleet = status.fleet.iter().flat_map(|fleet| {
        let stranded: BTreeSet<&String> = fleet.waiting.iter().flat_map(|shortage| &shortage.jobs).collect();
        [
            ("fleet_workers", "Workers that are connected.", fleet.workers.len() as f64),
            ("jobs_without_worker", "Jobs that wait for an engine that no worker has.", stranded.len() as f64),
        ]
    });
    let gauges = [
        ("jobs_queued", "Jobs that wait.", status.queued as f64),
        ("jobs_running", "Jobs that run.", status.running as f64),
        ("engines_paused", "Engines that are out of quota.", status.paused.len() as f64),
        ("spend_today_usd", "What engines have cost today, in UTC.", status.usd_today),
    ];
    for (name, help, value) in gauges.into_iter().chain(fleet) {
        let _ = writeln!(text, "# HELP tribunal_{name} {help}\n# TYPE tribunal_{name} gauge\ntribunal_{name} {value}");
    }
    let counters = daemon.queue.live.counters();
    for (name, help) in COUNTERS {
        let _ = writeln!(text, "# HELP tribunal_{name} {help}\n# TYPE tribunal_{name} counter");
        for ((_, labels), value) in counters.iter().filter(|((metric, _), _)| metric == name) {
            let labels = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
            let _ = writeln!(text, "tribunal_{name}{labels} {value}");
        }
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text).into_response())
}
