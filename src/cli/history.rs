//! The commands that read stored reviews: `show`, `list`, `findings` and `explain`.

use std::collections::BTreeMap;

use super::Place;
use super::args::{PlainOutput, ReportOutput};
use super::explain::ExplainOutput;
use crate::git::NO_REPOSITORY;
use crate::model::{Call, Error, Report, Result, Run, Step, Tracked};
use crate::report::terminal::{self, Explanation};
use crate::store::Store;

pub(super) fn no_reviews() -> Error {
    Error::input("nothing has been reviewed here yet").hint("run `tribunal review` first")
}

pub(super) fn store(place: &Place) -> Result<Store> {
    Store::open_existing(&place.home.data)?.ok_or_else(no_reviews)
}

/// The repository whose runs are shown. Outside a repository it is `None`, which shows the runs of all.
pub(super) fn repository_in_view(place: &Place) -> Result<Option<String>> {
    Ok(Some(place.repository()?).filter(|name| name != NO_REPOSITORY))
}

/// The run with this id, or else the repository's latest.
pub(super) fn find_run(place: &Place, store: &Store, id: Option<&str>) -> Result<Run> {
    let id = match id {
        Some(id) => id.to_owned(),
        None => store.list(repository_in_view(place)?.as_deref(), 1)?.pop().ok_or_else(no_reviews)?.run,
    };
    store
        .run(&id)?
        .ok_or_else(|| Error::input(format!("there is no run `{id}`")).hint("`tribunal list --all` shows the runs"))
}

pub(super) fn show(place: &Place, id: Option<&str>, answers: bool, post: bool, output: &ReportOutput) -> Result<()> {
    output.check()?;
    let store = store(place)?;
    let run = find_run(place, &store, id)?;
    let report = &run.report;
    if answers {
        return print_answers(report, store.calls(&report.run)?, output);
    }
    output.emit(report)?;
    if post { super::forge::post_again(place, &store, &run) } else { Ok(()) }
}

/// Prints the engines' answers in place of the report. Files named by `--output` still get the report.
pub(super) fn print_answers(report: &Report, calls: Vec<Call>, output: &ReportOutput) -> Result<()> {
    PlainOutput::from(output.format).print(&calls, |calls, width| terminal::calls(calls, width))?;
    output.write_files(report)
}

pub(super) fn list(place: &Place, all: bool, limit: usize, output: PlainOutput) -> Result<()> {
    let repository = if all { None } else { repository_in_view(place)? };
    let runs =
        Store::open_existing(&place.home.data)?.map(|store| store.list(repository.as_deref(), limit)).transpose()?;
    output.print(&runs.unwrap_or_default(), |runs, _| terminal::runs(runs, repository.is_none()))
}

pub(super) fn findings(place: &Place, output: PlainOutput) -> Result<()> {
    let findings =
        crate::review::open_findings(Store::open_existing(&place.home.data)?.as_ref(), &place.repository()?)?;
    output.print(&findings, |findings, width| terminal::open_findings(findings, width))
}

/// Where a finding is described.
pub(super) enum Source {
    Run(Box<Run>),
    /// Only the tracked finding is known, because its run has been pruned or was made elsewhere.
    Remembered(Box<Tracked>),
}

/// Looks for a finding in the run named by `run`. If none is named, it takes the latest run that has the finding, or
/// else what the repository remembers of the finding.
pub(super) fn source_of(place: &Place, store: &Store, finding: &str, run: Option<&str>) -> Result<Source> {
    if run.is_none() {
        let repository = place.repository()?;
        let latest = store.run_with_finding(&finding.to_lowercase(), &repository)?;
        let is_here = latest.as_ref().is_some_and(|run| run.report.repository == repository);
        match (latest, if is_here { None } else { store.tracked_finding(&repository, finding)? }) {
            (_, Some(tracked)) => return Ok(Source::Remembered(Box::new(tracked))),
            (Some(run), None) => return Ok(Source::Run(Box::new(run))),
            (None, None) => {}
        }
    }
    Ok(Source::Run(Box::new(find_run(place, store, run)?)))
}

pub(super) fn explain(place: &Place, id: &str, run: Option<&str>, output: ExplainOutput) -> Result<()> {
    match source_of(place, &store(place)?, id, run)? {
        Source::Run(run) => print_explanation(&run.report, &run.trails, id, output),
        Source::Remembered(it) => {
            let explanation =
                Explanation { run: &it.run, disposition: it.disposition, finding: &it.finding, steps: &it.trail };
            output.give(&explanation)
        }
    }
}

pub(super) fn print_explanation(
    report: &Report,
    trails: &BTreeMap<String, Vec<Step>>,
    id: &str,
    output: ExplainOutput,
) -> Result<()> {
    let (disposition, finding) = report.finding(id)?;
    let steps = trails.get(&finding.id).map_or(&[][..], Vec::as_slice);
    output.give(&Explanation { run: &report.run, disposition, finding, steps })
}
