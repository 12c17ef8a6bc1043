//! Routes for the gate and for sign-offs.

use axum::http::StatusCode;
use serde::Deserialize;

use super::route::{Call, Route};
use super::runs::run_of;
use crate::daemon::problem::{Outcome, Problem};
use crate::model::Permission::{Read, SignOff};
use crate::model::wire::{NewSignoff, Nothing, Submission};
use crate::model::{Error, GateAnswer, Signoff};
use crate::review::gate;

pub(super) fn routes() -> Vec<Route> {
    let (ok, created) = (StatusCode::OK, StatusCode::CREATED);
    vec![
        Route::json("GET /v1/gate", Read, ok, "Whether a commit, a branch or a review's content may ship", by_name),
        Route::json("POST /v1/gate", Read, ok, "The same, for anything that can be submitted", by_submission),
        Route::json("GET /v1/reviews/{id}/gate", Read, ok, "The gate as `review --gate` applies it", after_review),
        Route::json("POST /v1/reviews/{id}/signoffs", SignOff, created, "Let a review's content ship", sign_off),
        Route::json("GET /v1/reviews/{id}/signoffs", Read, ok, "The sign-offs of a review's content", signoffs),
    ]
}

/// `review`, or `repo` with `commit` or `branch`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Named {
    /// Whatever this review covered.
    review: Option<String>,
    repo: Option<String>,
    commit: Option<String>,
    branch: Option<String>,
    base: Option<String>,
}

fn by_name(call: &Call, named: Named) -> Outcome<GateAnswer> {
    match named {
        Named { review: Some(id), repo: None, commit: None, branch: None, base: None } => {
            let run = call.daemon.store.run(&id)?.ok_or_else(|| Problem::missing("run", &id))?;
            Ok(gate::ask(Some(&call.daemon.store), &call.daemon.question_of_run(&run)?)?)
        }
        Named { review: None, repo: repo @ Some(_), commit, branch, base } => {
            by_submission(call, Submission { repo, commit, branch, base, ..Submission::default() })
        }
        _ => Err(Error::input("name the content: `review`, or `repo` with `commit` or `branch`").into()),
    }
}

fn by_submission(call: &Call, request: Submission) -> Outcome<GateAnswer> {
    Ok(gate::ask(Some(&call.daemon.store), &call.daemon.question_of_request(&request)?)?)
}

fn after_review(call: &Call, _: Nothing) -> Outcome<GateAnswer> {
    let run = run_of(call)?;
    Ok(gate::after_review(&call.daemon.store, &call.daemon.question_of_run(&run)?, &run.report)?)
}

fn sign_off(call: &Call, NewSignoff { reason }: NewSignoff) -> Outcome<Signoff> {
    let run = run_of(call)?;
    let signoff = gate::sign_off(&call.daemon.store, &call.daemon.question_of_run(&run)?, &call.actor, &reason)?;
    Ok(call.daemon.refresh_pull_request(&run).map(|()| signoff)?)
}

fn signoffs(call: &Call, _: Nothing) -> Outcome<Vec<Signoff>> {
    Ok(call.daemon.store.signoffs(&run_of(call)?.content())?)
}
