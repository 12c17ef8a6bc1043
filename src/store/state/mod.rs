//! One repository's part of the store, as it is carried from one CI job to the next.

mod file;
mod merge;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use redb::ReadableTable;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::calls::{ANSWERS, RUN_KEYS};
use super::content::{ByContent, KEPT_FINDINGS, SIGNOFFS};
use super::log::LOG;
use super::memory::MEMOS;
use super::runs::RUNS;
use super::{History, Store, decode, table};
use crate::config::file::MIB;
use crate::model::{Call, ContentId, LogEntry, Raised, Result, Run, RunDiff, Signoff, Sorting, Tracked};

/// Older runs are left out once the newer ones take this much.
const RUNS_BYTES: usize = 32 * MIB;
/// Closed findings are carried so that they reopen if their code comes back.
const MAX_CLOSED_FINDINGS: usize = 500;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) repository: String,
    /// Oldest first, as is the log.
    runs: Vec<CarriedRun>,
    log: Vec<Logged>,
    histories: Vec<History>,
    tracked: Vec<Tracked>,
    /// Sign-offs are keyed by the digest of the change, as the findings are.
    signoffs: BTreeMap<String, Vec<Signoff>>,
    findings: BTreeMap<String, Vec<Raised>>,
}

/// A run with all that is pruned with it.
#[derive(Serialize, Deserialize)]
struct CarriedRun {
    run: Run,
    diff: Option<RunDiff>,
    calls: Vec<Call>,
    answers: BTreeMap<String, Call>,
    memos: BTreeMap<String, serde_json::Value>,
}

struct Logged {
    entry: LogEntry,
    /// The stored text is its identity, because writing it afresh could change the last digit of a number.
    as_stored: Box<RawValue>,
}

impl Logged {
    fn new(as_stored: Box<RawValue>) -> serde_json::Result<Self> {
        Ok(Self { entry: serde_json::from_slice(as_stored.get().as_bytes())?, as_stored })
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Tally {
    pub(crate) runs: usize,
    /// Entries of the log: judgments and outcomes.
    pub(crate) judgments: usize,
    pub(crate) signoffs: usize,
}

impl State {
    pub(crate) fn empty(repository: &str) -> Self {
        Self { repository: repository.to_owned(), ..Self::default() }
    }

    pub(crate) fn tally(&self) -> Tally {
        Tally { runs: self.runs.len(), judgments: self.log.len(), signoffs: self.signoffs.values().map(Vec::len).sum() }
    }
}

impl Store {
    /// Every judgment and sign-off, and the latest runs.
    pub(crate) fn state(&self, repository: &str, max_runs: usize) -> Result<State> {
        let mut state = State {
            log: self.log_as_stored(repository)?,
            signoffs: self.by_content(SIGNOFFS, repository)?,
            ..State::empty(repository)
        };
        let mut bytes = 0;
        for summary in self.list(Some(repository), max_runs)? {
            let Some(carried) = self.carried_run(&summary.run)? else { continue };
            bytes += serde_json::to_vec(&carried).map_or(0, |json| json.len());
            if bytes > RUNS_BYTES && !state.runs.is_empty() {
                break;
            }
            state.runs.push(carried);
        }
        state.runs.reverse();

        let runs = || state.runs.iter().map(|carried| &carried.run);
        let lineages: HashSet<&String> = runs().map(|run| &run.lineage).collect();
        state.histories = self.histories(repository)?;
        state.histories.retain(|history| lineages.contains(&history.lineage));

        let (open, mut closed): (Vec<_>, Vec<_>) =
            self.tracked_findings(repository)?.into_iter().partition(Tracked::is_open);
        closed.order_by_key(|tracked| std::cmp::Reverse(tracked.events.last().map(|event| event.at)));
        state.tracked = open.into_iter().chain(closed.into_iter().take(MAX_CLOSED_FINDINGS)).collect();

        // Otherwise, rerunning a review often enough would push its findings out of the file.
        state.findings = self.by_content(KEPT_FINDINGS, repository)?;
        let mut failed = Vec::new();
        let carried: HashSet<&String> = runs().map(|run| &run.report.run).collect();
        for digest in runs().map(|run| &run.change_digest).collect::<BTreeSet<_>>() {
            let all = self.runs_of(&ContentId { repository: repository.to_owned(), digest: digest.clone() })?;
            let left_out = || all.iter().filter(|run| !carried.contains(&run.report.run));
            for raised in left_out().flat_map(Run::raised) {
                super::content::add_finding(state.findings.entry(digest.clone()).or_default(), raised);
            }
            // Whether such a failure still stands depends on the runs after it too.
            for run in left_out().skip_while(|run| !run.has_lasting_failure()) {
                failed.extend(self.carried_run(&run.report.run)?);
            }
        }
        state.runs.splice(..0, failed);
        Ok(state)
    }

    fn carried_run(&self, id: &str) -> Result<Option<CarriedRun>> {
        let Some(run) = self.get(RUNS, id)? else { return Ok(None) };
        let (answers, memos) = Default::default();
        let mut carried = CarriedRun { run, diff: self.diff(id)?, calls: self.calls(id)?, answers, memos };
        let keys: Vec<String> = self.read(|reader| {
            let Some(keys) = table(reader, RUN_KEYS)? else { return Ok(Vec::new()) };
            keys.range((id, "")..=(id, "\u{10ffff}"))?.map(|entry| Ok(entry?.0.value().1.to_owned())).collect()
        })?;
        for key in keys {
            carried.answers.extend(self.get(ANSWERS, &key)?.map(|answer| (key.clone(), answer)));
            carried.memos.extend(self.get(MEMOS, &key)?.map(|memo| (key, memo)));
        }
        Ok(Some(carried))
    }

    fn log_as_stored(&self, repository: &str) -> Result<Vec<Logged>> {
        self.read(|reader| {
            let Some(log) = table(reader, LOG)? else { return Ok(Vec::new()) };
            let entries = log.range((repository, 0)..=(repository, u64::MAX))?;
            entries.map(|entry| Ok(Logged::new(decode(entry?.1.value())?)?)).collect()
        })
    }

    fn by_content<T: serde::de::DeserializeOwned>(
        &self,
        definition: ByContent,
        repository: &str,
    ) -> Result<BTreeMap<String, T>> {
        self.read(|reader| {
            let Some(lists) = table(reader, definition)? else { return Ok(BTreeMap::new()) };
            let mut found = BTreeMap::new();
            for entry in lists.range((repository, "")..=(repository, "\u{10ffff}"))? {
                let (key, list) = entry?;
                found.insert(key.value().1.to_owned(), decode(list.value())?);
            }
            Ok(found)
        })
    }
}
