//! Adds a state to the store. Where the two disagree, the later word stands.

use std::collections::{HashMap, HashSet};

use redb::{ReadableTable, WriteTransaction};

use super::{CarriedRun, Logged, State, Tally};
use crate::model::{ContentId, LogEntry, Result, Run, Signoff, Sorting};
use crate::store::calls::{ANSWERS, CALLS, RUN_KEYS};
use crate::store::content::{self, SIGNOFFS};
use crate::store::findings;
use crate::store::log::{self, LOG, SUBJECTS};
use crate::store::memory::{self, HISTORIES, MEMOS};
use crate::store::runs::{self, REPOSITORY_RUNS, RUNS};
use crate::store::{Fault, RunSummary, Store, decode, encode};

impl Store {
    /// Adds all of it or none, and counts what was new.
    pub(crate) fn merge(&self, state: &State) -> Result<Tally> {
        self.write(|writer| {
            let mut new = Tally { judgments: add_log(writer, state)?, ..Tally::default() };
            let mut advanced = HashSet::new();
            for carried in &state.runs {
                if add_run(writer, carried)? {
                    new.runs += 1;
                    advanced.insert(&carried.run.lineage);
                }
            }
            let ahead = lineages_ahead(writer, state)?;
            findings::add_all(writer, &state.repository, &state.tracked)?;
            for history in &state.histories {
                findings::adopt(writer, &state.repository, history)?;
                let key = (state.repository.as_str(), history.lineage.as_str());
                let is_missing = writer.open_table(HISTORIES)?.get(key)?.is_none();
                if is_missing || (advanced.contains(&history.lineage) && !ahead.contains(&history.lineage)) {
                    memory::save(writer, &state.repository, history, &[])?;
                }
            }

            let of = |digest: &String| ContentId { repository: state.repository.clone(), digest: digest.clone() };
            for (digest, raised) in &state.findings {
                content::keep_findings(writer, &of(digest), raised.clone())?;
            }
            for (digest, signoffs) in &state.signoffs {
                content::edit(writer, SIGNOFFS, &of(digest), |all: &mut Vec<Signoff>| {
                    let missing: Vec<Signoff> = signoffs.iter().filter(|it| !all.contains(it)).cloned().collect();
                    new.signoffs += missing.len();
                    all.extend(missing);
                    all.order_by_key(|signoff| signoff.at);
                })?;
            }
            Ok(new)
        })
    }
}

/// False for a run that the store has already.
fn add_run(writer: &WriteTransaction, carried: &CarriedRun) -> Result<bool, Fault> {
    let id = carried.run.report.run.as_str();
    if writer.open_table(RUNS)?.get(id)?.is_some() {
        return Ok(false);
    }
    runs::insert(writer, &carried.run, carried.diff.as_ref())?;
    for (order, call) in (0..).zip(&carried.calls) {
        writer.open_table(CALLS)?.insert((id, order), encode(call)?.as_slice())?;
    }
    let answers = carried.answers.iter().map(|(key, answer)| (ANSWERS, key, encode(answer)));
    for (table, key, value) in answers.chain(carried.memos.iter().map(|(key, memo)| (MEMOS, key, encode(memo)))) {
        writer.open_table(table)?.insert(key.as_str(), value?.as_slice())?;
        writer.open_table(RUN_KEYS)?.insert((id, key.as_str()), ())?;
    }
    Ok(true)
}

/// The lines of work that the store has reviewed since the state's last run of them.
fn lineages_ahead(writer: &WriteTransaction, state: &State) -> Result<HashSet<String>, Fault> {
    let carried = || state.runs.iter().map(|carried| &carried.run);
    let ids: HashSet<&String> = carried().map(|run| &run.report.run).collect();
    let latest: HashMap<&String, &String> = carried().map(|run| (&run.lineage, &run.report.started_at)).collect();
    let (repository, mut ahead) = (state.repository.as_str(), HashSet::new());
    let Some(earliest) = latest.values().min() else { return Ok(ahead) };
    let (summaries, runs) = (writer.open_table(REPOSITORY_RUNS)?, writer.open_table(RUNS)?);
    for entry in summaries.range((repository, 0)..=(repository, u64::MAX))? {
        let summary: RunSummary = decode(entry?.1.value())?;
        if summary.started_at >= **earliest
            && !ids.contains(&summary.run)
            && let Some(stored) = runs.get(summary.run.as_str())?
        {
            let Run { lineage, .. } = decode(stored.value())?;
            if latest.get(&lineage).is_some_and(|time| summary.started_at >= **time) {
                ahead.insert(lineage);
            }
        }
    }
    Ok(ahead)
}

/// An entry replaces those before it on its subject, so one that is older than the store's is left out.
fn add_log(writer: &WriteTransaction, state: &State) -> Result<usize, Fault> {
    let repository = state.repository.as_str();
    let (mut entries, mut subjects) = (writer.open_table(LOG)?, writer.open_table(SUBJECTS)?);
    let (mut present, mut latest, mut next) = (HashMap::<Vec<u8>, usize>::new(), HashMap::new(), 0);
    for stored in entries.range((repository, 0)..=(repository, u64::MAX))? {
        let (key, bytes) = stored?;
        let LogEntry { subject, at, .. } = decode(bytes.value())?;
        *present.entry(bytes.value().to_vec()).or_default() += 1;
        latest.insert(subject, at);
        next = key.value().1 + 1;
    }
    let mut added = 0;
    for Logged { entry, as_stored } in &state.log {
        let bytes = as_stored.get().as_bytes();
        if let Some(copies) = present.get_mut(bytes).filter(|copies| **copies > 0) {
            *copies -= 1;
        } else if latest.get(&entry.subject).is_none_or(|at| *at <= entry.at) {
            entries.insert((repository, next + added as u64), bytes)?;
            subjects.insert((repository, entry.subject.as_str()), log::digest(entry)?.as_str())?;
            added += 1;
        }
    }
    Ok(added)
}
