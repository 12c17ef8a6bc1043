//! Routes for questions about findings.

use axum::http::StatusCode;
use serde::Deserialize;

use super::route::{Call, Route};
use super::runs::run_of;
use crate::daemon::problem::Outcome;
use crate::model::Consultation;
use crate::model::Permission::{Read, Submit};
use crate::model::wire::NewQuestion;
use crate::review::conversation::{Inquiry, Topic};

pub(super) fn routes() -> Vec<Route> {
    vec![
        // The answer can quote any of the code.
        Route::json("POST /v1/reviews/{id}/questions", Submit, StatusCode::CREATED, "Ask about a finding", ask)
            .also_needs(Read),
        Route::json("GET /v1/reviews/{id}/questions", Read, StatusCode::OK, "What was asked, and the answers", list),
    ]
}

fn ask(call: &Call, NewQuestion { finding, question, reexamine, engine }: NewQuestion) -> Outcome<Consultation> {
    let inquiry = Inquiry { engine, reexamine, ..Inquiry::new(question, call.actor.clone()) };
    Ok(call.daemon.consult(topic(call, &finding)?, inquiry, None)?)
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct About {
    /// Without one, all the findings of the review.
    finding: Option<String>,
}

fn list(call: &Call, About { finding }: About) -> Outcome<Vec<Consultation>> {
    let store = &call.daemon.store;
    if let Some(id) = finding {
        return Ok(topic(call, &id)?.conversation(store)?);
    }
    let report = run_of(call)?.report;
    let mut all = Vec::new();
    for (_, finding) in report.all_findings() {
        all.extend(store.conversation(&report.repository, report.simulated, &finding.id)?);
    }
    Ok(all)
}

fn topic(call: &Call, id: &str) -> Outcome<Topic> {
    let store = &call.daemon.store;
    // An open finding outlives its run.
    if store.run(&call.id)?.is_none()
        && let Some(repository) = store.repository_remembering(&id.to_lowercase(), &call.id)?
    {
        return Ok(Topic::find(store, &repository, id)?);
    }
    Ok(Topic::in_report(&run_of(call)?.report, id)?)
}
