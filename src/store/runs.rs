//! Finished runs, and the indexes that find them.

use redb::{ReadableTable, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::calls::RUN_KEYS;
use super::memory::{self, History};
use super::{Fault, Store, decode, encode, table};
use crate::model::{Error, LogEntry, Report, Result, Run, RunDiff, Snr, Verdict};

pub(super) const RUNS: TableDefinition<&str, &[u8]> = TableDefinition::new("runs");
/// Apart from the runs, so that reading a report stays cheap.
pub(super) const DIFFS: TableDefinition<&str, &[u8]> = TableDefinition::new("diffs");
/// The key is the order in which the runs finished.
pub(super) const SUMMARIES: TableDefinition<u64, &[u8]> = TableDefinition::new("summaries");
/// The same, within each repository.
pub(super) const REPOSITORY_RUNS: TableDefinition<(&str, u64), &[u8]> = TableDefinition::new("repository_runs");
/// The latest run that has a finding, by the finding's id and the repository.
pub(super) const FINDING_RUNS: TableDefinition<(&str, &str), &str> = TableDefinition::new("finding_runs");

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RunSummary {
    pub(crate) run: String,
    pub(crate) started_at: String,
    pub(crate) repository: String,
    pub(crate) description: String,
    pub(crate) verdict: Verdict,
    pub(crate) simulated: bool,
    pub(crate) findings: usize,
    pub(crate) held: usize,
    pub(crate) snr: Snr,
    pub(crate) usd: Option<f64>,
    pub(crate) ai_share: f64,
}

impl RunSummary {
    fn of(report: &Report) -> Self {
        Self {
            run: report.run.clone(),
            started_at: report.started_at.clone(),
            repository: report.repository.clone(),
            description: report.change.description.clone(),
            verdict: report.verdict,
            simulated: report.simulated,
            findings: report.findings.len(),
            held: report.held.len(),
            snr: report.snr.clone(),
            usd: report.usage.usd,
            ai_share: report.change.ai_share,
        }
    }
}

/// Stores a run as the latest, and indexes it.
pub(super) fn insert(writer: &WriteTransaction, run: &Run, diff: Option<&RunDiff>) -> Result<(), Fault> {
    let report = &run.report;
    writer.open_table(RUNS)?.insert(report.run.as_str(), encode(run)?.as_slice())?;
    if let Some(diff) = diff {
        writer.open_table(DIFFS)?.insert(report.run.as_str(), encode(diff)?.as_slice())?;
    }
    let (mut summaries, summary) = (writer.open_table(SUMMARIES)?, encode(&RunSummary::of(report))?);
    let order = summaries.last()?.map_or(0, |(last, _)| last.value() + 1);
    summaries.insert(order, summary.as_slice())?;
    writer.open_table(REPOSITORY_RUNS)?.insert((report.repository.as_str(), order), summary.as_slice())?;
    let mut finding_runs = writer.open_table(FINDING_RUNS)?;
    for (_, finding) in report.all_findings() {
        finding_runs.insert((finding.id.as_str(), report.repository.as_str()), report.run.as_str())?;
    }
    drop(summaries);
    super::content::index_new_runs(writer)
}

impl Store {
    /// Saves a run together with what later runs should remember of it.
    pub(crate) fn save_run(
        &self,
        run: &Run,
        diff: &RunDiff,
        history: &History,
        memos: &[(String, serde_json::Value)],
        outcomes: &[LogEntry],
    ) -> Result<()> {
        let report = &run.report;
        self.write(|writer| {
            insert(writer, run, Some(diff))?;
            for (key, _) in memos {
                writer.open_table(RUN_KEYS)?.insert((report.run.as_str(), key.as_str()), ())?;
            }
            super::log::append(writer, &report.repository, outcomes)?;
            memory::save(writer, &report.repository, history, memos)
        })
    }

    /// The latest runs, newest first, of one repository or of all.
    pub(crate) fn list(&self, repository: Option<&str>, limit: usize) -> Result<Vec<RunSummary>> {
        self.read(|reader| match (repository, table(reader, REPOSITORY_RUNS)?, table(reader, SUMMARIES)?) {
            (Some(name), Some(runs), _) => runs
                .range((name, 0)..=(name, u64::MAX))?
                .rev()
                .take(limit)
                .map(|entry| decode(entry?.1.value()))
                .collect(),
            (None, _, Some(runs)) => runs.iter()?.rev().take(limit).map(|entry| decode(entry?.1.value())).collect(),
            _ => Ok(Vec::new()),
        })
    }

    /// Shows `visit` each run with its place in the order of finishing, from the newest before
    /// `before`, for as long as it returns true.
    pub(crate) fn scan_runs(&self, before: Option<u64>, mut visit: impl FnMut(u64, RunSummary) -> bool) -> Result<()> {
        self.read(|reader| {
            let Some(summaries) = table(reader, SUMMARIES)? else { return Ok(()) };
            for entry in summaries.range(..before.unwrap_or(u64::MAX))?.rev() {
                let (order, summary) = entry?;
                if !visit(order.value(), decode(summary.value())?) {
                    break;
                }
            }
            Ok(())
        })
    }

    pub(crate) fn diff(&self, run: &str) -> Result<Option<RunDiff>> {
        self.get(DIFFS, run)
    }

    /// The run with this id, or the only one whose id starts so.
    pub(crate) fn run(&self, id: &str) -> Result<Option<Run>> {
        let matches: Vec<String> = self.read(|reader| {
            let Some(runs) = table(reader, RUNS)? else { return Ok(Vec::new()) };
            runs.range(id..)?.take(2).map(|entry| Ok(entry?.0.value().to_owned())).collect()
        })?;
        match &matches.into_iter().filter(|found| !id.is_empty() && found.starts_with(id)).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [only] => self.get(RUNS, only),
            _ => {
                Err(Error::input(format!("more than one run starts with `{id}`"))
                    .hint("`tribunal list` shows their ids"))
            }
        }
    }

    /// The latest run with a finding whose id starts so, in this repository if it has one.
    pub(crate) fn run_with_finding(&self, id: &str, repository: &str) -> Result<Option<Run>> {
        let run = self.read(|reader| {
            let Some(index) = table(reader, FINDING_RUNS)? else { return Ok(None) };
            let mut best = None;
            for entry in index.range((id, "")..)? {
                let (key, run) = entry?;
                if !key.value().0.starts_with(id) {
                    break;
                }
                best = best.max(Some((key.value().1 == repository, run.value().to_owned())));
            }
            Ok(best)
        })?;
        run.map_or(Ok(None), |(_, run)| self.get(RUNS, &run))
    }
}
