//! Routes for stored runs, whoever made them.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::route::{Call, Route};
use crate::daemon::Daemon;
use crate::daemon::problem::{Outcome, Problem};
use crate::model::Permission::Read;
use crate::model::wire::{Nothing, Page, RunView};
use crate::model::{self, DAY, Lesson, LogEntry, Result, Run, RunDiff, Time, Verdict, Worth};
use crate::review::feedback;
use crate::store::{RunSummary, Store};

const MAX_DAYS: u32 = 366;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::json("GET /v1/runs", Read, StatusCode::OK, "List runs, newest first", list),
        Route::json("GET /v1/runs/{id}", Read, StatusCode::OK, "A run's report and its findings' trails", show),
        Route::json("GET /v1/runs/{id}/diff", Read, StatusCode::OK, "A run's masked change and its rubric", diff),
        Route::json("GET /v1/runs/{id}/answers", Read, StatusCode::OK, "The engines' raw answers", answers),
        Route::json("GET /v1/series", Read, StatusCode::OK, "Runs, SNR, spend and precision by day", series),
    ]
}

pub(super) fn run_of(call: &Call) -> Outcome<Run> {
    let missing = || Problem::missing("run", &call.id).hint("`tribunal list --all` shows the runs");
    call.daemon.store.run(&call.id)?.ok_or_else(missing)
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Filter {
    repository: Option<String>,
    verdict: Option<Verdict>,
    /// Words, each of which must be in the run's id, description, intent or paths, or a finding's title or id.
    q: Option<String>,
    before: Option<u64>,
    limit: Option<usize>,
}

fn list(call: &Call, filter: Filter) -> Outcome<Page<RunSummary>> {
    let Daemon { store, repositories, .. } = &*call.daemon;
    let size = super::page_size(filter.limit);
    let repository = filter.repository.map(|name| repositories.identity(name));
    let query = filter.q.unwrap_or_default().to_lowercase();
    let mut found = Vec::new();
    let mut fault = None;
    store.scan_runs(filter.before, |number, run| {
        if repository.as_ref().is_none_or(|name| *name == run.repository)
            && filter.verdict.is_none_or(|verdict| verdict == run.verdict)
        {
            match has_words(store, &run, &query) {
                Ok(true) => found.push((number, run)),
                Ok(false) => {}
                Err(error) => fault = Some(error),
            }
        }
        found.len() <= size && fault.is_none()
    })?;
    fault.map_or_else(|| Ok(super::page(found, size)), |error| Err(error.into()))
}

/// Whether each word of the lower-case `query` is somewhere in the run. The report is read only if need be.
fn has_words(store: &Store, summary: &RunSummary, query: &str) -> Result<bool> {
    let heading = format!("{} {}", summary.run, summary.description).to_lowercase();
    let missing: Vec<&str> = query.split_whitespace().filter(|word| !heading.contains(word)).collect();
    if missing.is_empty() {
        return Ok(true);
    }
    let Some(Run { report, .. }) = store.run(&summary.run)? else { return Ok(false) };
    let mut parts: Vec<&str> = report.change.files.iter().map(|file| file.path.as_str()).collect();
    parts.extend(report.change.branch.as_deref());
    parts.extend(report.intent.as_ref().map(|intent| intent.text.as_str()));
    parts.extend(report.all_findings().flat_map(|(_, finding)| [finding.id.as_str(), finding.title.as_str()]));
    let body = parts.join(" ").to_lowercase();
    // The dashboard shows a title without its backticks.
    let plain = body.replace('`', "");
    Ok(missing.iter().all(|word| body.contains(word) || plain.contains(word)))
}

fn show(call: &Call, _: Nothing) -> Outcome<RunView> {
    run_of(call).map(view)
}

pub(super) fn view(Run { report, trails, change_digest, .. }: Run) -> RunView {
    RunView { report, trails, change_digest }
}

fn diff(call: &Call, _: Nothing) -> Outcome<RunDiff> {
    call.daemon.store.diff(&run_of(call)?.report.run)?.ok_or_else(|| Problem::missing("diff of the run", &call.id))
}

fn answers(call: &Call, _: Nothing) -> Outcome<Vec<model::Call>> {
    Ok(call.daemon.store.calls(&run_of(call)?.report.run)?)
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Span {
    repository: Option<String>,
    days: Option<u32>,
}

/// Simulated runs are left out. A ratio is null when there is nothing to divide by.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Day {
    day: String,
    runs: usize,
    findings: usize,
    snr: Option<f64>,
    usd: f64,
    /// Reported findings that were judged on this day.
    judged: usize,
    /// The share of them that was useful.
    precision: Option<f64>,
}

fn series(call: &Call, mut span: Span) -> Outcome<Vec<Day>> {
    span.repository = span.repository.map(|name| call.daemon.repositories.identity(name));
    let (store, now, days) = (&call.daemon.store, Time::now(), span.days.unwrap_or(30).clamp(1, MAX_DAYS));
    // Imported runs are stored out of order, so an old run does not end the scan.
    let (horizon, mut runs) = (now.minus(DAY * days).to_string(), Vec::new());
    store.scan_runs(None, |_, run| {
        let is_recent = run.started_at >= horizon;
        if is_recent && !run.simulated && span.repository.as_ref().is_none_or(|name| *name == run.repository) {
            runs.push(run);
        }
        true
    })?;
    let mut judged = Vec::new();
    for repository in runs.iter().map(|run| &run.repository).chain(&span.repository).collect::<BTreeSet<_>>() {
        for LogEntry { at, lesson, .. } in feedback::knowledge(Some(store), repository)?.into_entries() {
            match lesson {
                Lesson::Finding(it) if it.worth != Worth::Fixed && it.particulars.was_put_forward => {
                    judged.push((at, it.worth))
                }
                _ => {}
            }
        }
    }
    let ratio = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    let day = |ago| {
        let day = now.minus(DAY * ago).day();
        let runs: Vec<&RunSummary> = runs.iter().filter(|run| run.started_at.starts_with(&day)).collect();
        let sum = |count: fn(&RunSummary) -> usize| runs.iter().map(|run| count(run)).sum();
        // The day's total also has what cancelled and pruned runs cost.
        let usd = match span.repository {
            Some(_) => runs.iter().filter_map(|run| run.usd).fold(0.0, |sum, usd| sum + usd),
            None => store.spent_on(&day)?,
        };
        let snr = ratio(sum(|run| run.snr.kept), sum(|run| run.snr.raw));
        let judged = judged.iter().filter(|(at, _)| at.starts_with(&day));
        let (useful, judged) = (judged.clone().filter(|(_, worth)| *worth == Worth::Useful).count(), judged.count());
        Ok(Day {
            runs: runs.len(),
            findings: sum(|run| run.findings),
            snr,
            usd,
            judged,
            precision: ratio(useful, judged),
            day,
        })
    };
    (0..days).rev().map(day).collect()
}
