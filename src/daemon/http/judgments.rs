//! Routes for findings, judgments, and what is learnt from them.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::route::{Call, Route};
use super::runs::{run_of, view};
use crate::daemon::problem::{Outcome, Problem};
use crate::git::NO_REPOSITORY;
use crate::learn::{Knowledge, Overview, Proposal, TrustReport};
use crate::model::Permission::{Judge, Read};
use crate::model::wire::{Import, Imported, NewJudgment, Nothing, ProposalChoice, RunView, Undone};
use crate::model::{Error, Lesson, LogEntry, Open, Result, Time, Worth};
use crate::review::feedback::{self, Judgment};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::json(
            "POST /v1/reviews/{id}/judgments",
            Judge,
            StatusCode::CREATED,
            "Judge a review or a finding",
            judge,
        ),
        Route::json(
            "GET /v1/reviews/{id}/judgments",
            Read,
            StatusCode::OK,
            "What people have said of a run",
            judgments,
        ),
        Route::json(
            "DELETE /v1/reviews/{id}/judgments",
            Judge,
            StatusCode::NO_CONTENT,
            "Take a judgment back",
            retract,
        ),
        Route::json("GET /v1/findings", Read, StatusCode::OK, "Findings that are not known to be fixed", findings),
        Route::json("GET /v1/findings/{finding}/run", Read, StatusCode::OK, "The latest run with a finding", run),
        Route::json("GET /v1/trust", Read, StatusCode::OK, "How often engines and checks were right", trust),
        Route::json("GET /v1/calibration", Read, StatusCode::OK, "Results, targets and proposals", calibration),
        Route::json("GET /v1/calibration/log", Read, StatusCode::OK, "Every judgment and outcome", log),
        Route::json("POST /v1/calibration/apply", Judge, StatusCode::OK, "Apply proposals", apply),
        Route::json("POST /v1/calibration/undo", Judge, StatusCode::OK, "Take back an applied proposal", undo),
        Route::json("POST /v1/calibration/import", Judge, StatusCode::OK, "Import outcomes", import),
    ]
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Within {
    /// The repository, as reports or `repo list` name it. The default is that of the latest run.
    repository: Option<String>,
}

impl Call {
    fn repository(&self, named: Option<String>) -> Result<String> {
        let latest =
            || Ok(self.daemon.store.list(None, 1)?.pop().map_or(NO_REPOSITORY.to_owned(), |run| run.repository));
        named.map_or_else(latest, |name| Ok(self.daemon.repositories.identity(name)))
    }

    fn knowledge(&self, repository: Option<String>) -> Result<Knowledge> {
        feedback::knowledge(Some(&self.daemon.store), &self.repository(repository)?)
    }
}

fn judge(call: &Call, request: NewJudgment) -> Outcome<LogEntry> {
    let judgment = match request {
        NewJudgment::Approve {} => Judgment::Approve,
        NewJudgment::Reject { note, checks } => Judgment::Reject { note, checks },
        NewJudgment::Finding { opinion: Worth::Fixed, .. } => {
            return Err(Error::input("`opinion` must be useful, wrong or unwanted").into());
        }
        NewJudgment::Finding { opinion: Worth::Wrong, severity: Some(_), .. } => {
            return Err(Error::input("a finding that is judged wrong cannot also be given a severity").into());
        }
        NewJudgment::Finding { finding, opinion, severity, note } => {
            Judgment::Finding { id: finding, worth: opinion, severity, note }
        }
    };
    let store = &call.daemon.store;
    // An open finding outlives its run.
    if let Judgment::Finding { id, .. } = &judgment
        && store.run(&call.id)?.is_none()
        && let Some(repository) = store.repository_remembering(&id.to_lowercase(), &call.id)?
        && let Some(entry) = feedback::judge_remembered(store, &repository, &judgment, &call.actor)?
    {
        return Ok(entry);
    }
    let run = run_of(call)?;
    let entry = feedback::judge(&call.daemon.store, &run, judgment, &call.actor)?;
    Ok(call.daemon.refresh_pull_request(&run).map(|()| entry)?)
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Judgments {
    /// `approve` or `reject`.
    review: Option<&'static str>,
    /// What the review was said to have missed.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// The judgments are keyed by the finding's id, whichever run they were made in.
    findings: BTreeMap<String, Worth>,
}

fn judgments(call: &Call, _: Nothing) -> Outcome<Judgments> {
    let (report, mut said) = (run_of(call)?.report, Judgments::default());
    for entry in feedback::knowledge(Some(&call.daemon.store), &report.repository)?.into_entries() {
        match entry.lesson {
            Lesson::Review(it) if it.run == report.run => {
                said.review = Some(if it.approved { "approve" } else { "reject" });
                said.note = Some(it.note).filter(|note| !note.is_empty());
            }
            Lesson::Finding(it) if it.worth != Worth::Fixed && report.finding(&it.finding.id).is_ok() => {
                said.findings.insert(it.finding.id, it.worth);
            }
            _ => {}
        }
    }
    Ok(said)
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Retraction {
    /// Without one, the judgment of the review itself.
    finding: Option<String>,
}

fn retract(call: &Call, Retraction { finding }: Retraction) -> Outcome<()> {
    let run = run_of(call)?;
    let finding = finding.map(|id| run.report.finding(&id).map(|(_, finding)| &finding.id)).transpose()?;
    let is_meant = |entry: &LogEntry| match (&entry.lesson, finding) {
        (Lesson::Review(it), None) => it.run == run.report.run,
        (Lesson::Finding(it), Some(id)) => it.worth != Worth::Fixed && it.finding.id == *id,
        _ => false,
    };
    let said = feedback::knowledge(Some(&call.daemon.store), &run.report.repository)?.into_entries();
    let taken_back = |entry: LogEntry| LogEntry::new(Time::now().0, &call.actor, entry.subject, Lesson::Retraction);
    let retractions: Vec<LogEntry> = said.into_iter().filter(is_meant).map(taken_back).collect();
    call.daemon.store.append(&run.report.repository, &retractions)?;
    Ok(call.daemon.refresh_pull_request(&run)?)
}

fn findings(call: &Call, within: Within) -> Outcome<Vec<Open>> {
    Ok(crate::review::open_findings(Some(&call.daemon.store), &call.repository(within.repository)?)?)
}

fn run(call: &Call, within: Within) -> Outcome<RunView> {
    let run = call.daemon.store.run_with_finding(&call.id.to_lowercase(), &call.repository(within.repository)?)?;
    run.map(view).ok_or_else(|| Problem::missing("finding", &call.id))
}

fn trust(call: &Call, within: Within) -> Outcome<TrustReport> {
    Ok(call.knowledge(within.repository)?.trust())
}

fn calibration(call: &Call, within: Within) -> Outcome<Overview> {
    Ok(call.knowledge(within.repository)?.overview())
}

fn log(call: &Call, within: Within) -> Outcome<Vec<LogEntry>> {
    Ok(call.daemon.store.log(&call.repository(within.repository)?)?)
}

fn apply(call: &Call, ProposalChoice { repository, proposal }: ProposalChoice) -> Outcome<Vec<Proposal>> {
    Ok(feedback::apply(&call.daemon.store, &call.repository(Some(repository))?, proposal.as_deref(), &call.actor)?)
}

fn undo(call: &Call, ProposalChoice { repository, proposal }: ProposalChoice) -> Outcome<Undone> {
    let repository = call.repository(Some(repository))?;
    Ok(Undone { undone: feedback::undo(&call.daemon.store, &repository, proposal.as_deref(), &call.actor)? })
}

fn import(call: &Call, Import { repository, name, text }: Import) -> Outcome<Imported> {
    let mut entries = feedback::read_import(Some(&call.daemon.store), &name, &text, &call.actor)?;
    // An exported log names its own authors, and no token may speak as another.
    for entry in entries.iter_mut().filter(|entry| entry.by != call.actor) {
        entry.by = format!("{}, importing {}", call.actor, entry.by);
    }
    let imported = call.daemon.store.append(&call.repository(Some(repository))?, &entries)?;
    Ok(Imported { imported, already_known: entries.len() - imported })
}
