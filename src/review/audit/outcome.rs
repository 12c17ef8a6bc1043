//! Adds up the runs of an audit, the earlier ones among them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::survey::Survey;
use crate::findings::judgments;
use crate::model::{
    Allowance, AuditReport, AuditedFile, Coverage, Disposition, Raised, Reason, Report, Result, Sorting,
};
use crate::review::feedback;
use crate::store::Store;

/// The warnings of a part that say something of the whole audit.
const SHOWN_WARNINGS: &[&str] = &["engine_failed", "engine_not_seated"];

/// What one start of an audit has done.
pub(super) struct Progress {
    pub(super) reports: Vec<Report>,
    pub(super) spent: Allowance,
    pub(super) stopped: Option<String>,
}

/// It blocks the calling thread.
pub(super) fn report(
    store: &Store,
    description: String,
    repository: String,
    survey: &Survey,
    budget: Allowance,
    Progress { reports, spent, stopped }: Progress,
) -> Result<AuditReport> {
    let runs: Vec<String> = reports.iter().map(|report| report.run.clone()).collect();
    let mut files = survey.other_files.clone();
    let mut files_left = 0;
    for (index, part) in survey.parts.iter().enumerate() {
        let why = if index < runs.len() { "too few engines gave a review of it" } else { "not audited yet" };
        for path in &part.files {
            let run = store.memo::<String>(&survey.keys[path])?.filter(|run| runs.contains(run));
            files_left += usize::from(run.is_none());
            files.push(AuditedFile {
                path: path.clone(),
                coverage: if run.is_some() { Coverage::Read } else { Coverage::Unread },
                note: run.is_none().then(|| why.to_owned()),
                run,
            });
        }
    }
    files.order_by(|a, b| a.path.cmp(&b.path));

    let (raised, simulated) = raised(store, &files, &runs)?;
    let knowledge = feedback::knowledge(Some(store), &repository)?;
    let mut standing: Vec<Raised> =
        judgments::apply(&knowledge.judged().collect::<Vec<_>>(), &raised).into_iter().flatten().collect();
    standing.order_by_key(|it| (Reverse(it.finding.severity), it.finding.path.clone(), it.finding.line));
    let with =
        |disposition| standing.iter().filter(|it| it.disposition == disposition).map(|it| it.finding.clone()).collect();
    let mut warnings: Vec<Reason> = Vec::new();
    for warning in reports.iter().flat_map(|report| &report.warnings) {
        if SHOWN_WARNINGS.contains(&warning.code.as_str()) && !warnings.contains(warning) {
            warnings.push(warning.clone());
        }
    }
    Ok(AuditReport {
        description,
        repository,
        simulated,
        complete: files_left == 0,
        stopped,
        files_left,
        budget,
        spent,
        runs,
        warnings,
        findings: with(Disposition::Reported),
        held: with(Disposition::Held),
        files,
    })
}

/// Each finding once, as its latest run put it, and whether any of the runs was simulated. An earlier run speaks
/// only for the files that it was the last to read, since its other files have changed or were not asked for.
fn raised(store: &Store, files: &[AuditedFile], new_runs: &[String]) -> Result<(Vec<Raised>, bool)> {
    let reader_of: BTreeMap<&String, &String> =
        files.iter().filter_map(|file| Some((&file.path, file.run.as_ref()?))).collect();
    let earlier: BTreeSet<&String> = reader_of.values().copied().filter(|run| !new_runs.contains(run)).collect();
    let mut by_id = BTreeMap::new();
    let mut simulated = false;
    for id in earlier.into_iter().chain(new_runs) {
        let Some(run) = store.run(id)? else { continue };
        simulated |= run.report.simulated;
        let is_current = |it: &Raised| new_runs.contains(id) || reader_of.get(&it.finding.path) == Some(&id);
        by_id.extend(run.put_forward().filter(is_current).map(|it| (it.finding.id.clone(), it)));
    }
    Ok((by_id.into_values().collect(), simulated))
}
