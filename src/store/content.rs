//! What is known of exact content: its runs, its sign-offs, and findings that outlive their runs.

use redb::{ReadableTable, TableDefinition, WriteTransaction};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::runs::{RUNS, SUMMARIES};
use super::{Fault, META, RunSummary, Store, decode, encode, table};
use crate::model::{ContentId, Raised, Result, Run, Signoff, SignoffSource, Sorting};

/// Lists, by repository and the digest of the change.
pub(super) type ByContent = TableDefinition<'static, (&'static str, &'static str), &'static [u8]>;

pub(super) const SIGNOFFS: ByContent = TableDefinition::new("signoffs");
pub(super) const KEPT_FINDINGS: ByContent = TableDefinition::new("kept_findings");
/// Run ids, by repository, digest and the order in which they finished.
const CONTENT_RUNS: TableDefinition<(&str, &str, u64), &str> = TableDefinition::new("content_runs");
/// Runs from this place in that order are not in the index, as when an earlier release stored them.
const UNINDEXED_FROM: &str = "content_unindexed_from";

pub(super) fn index_new_runs(writer: &WriteTransaction) -> Result<(), Fault> {
    #[derive(Deserialize)]
    struct Digest {
        change_digest: String,
    }
    let (mut meta, mut index) = (writer.open_table(META)?, writer.open_table(CONTENT_RUNS)?);
    let (summaries, runs) = (writer.open_table(SUMMARIES)?, writer.open_table(RUNS)?);
    let first = meta.get(UNINDEXED_FROM)?.map_or(0, |first| first.value());
    for entry in summaries.range(first..)? {
        let (order, summary) = entry?;
        let RunSummary { run, repository, .. } = decode(summary.value())?;
        let Some(stored) = runs.get(run.as_str())? else { continue };
        let Digest { change_digest } = decode(stored.value())?;
        index.insert((repository.as_str(), change_digest.as_str(), order.value()), run.as_str())?;
    }
    meta.insert(UNINDEXED_FROM, summaries.last()?.map_or(0, |(last, _)| last.value() + 1))?;
    Ok(())
}

/// Takes a pruned run out of the index. Its findings stay while another run could approve the content.
pub(super) fn forget_run(writer: &WriteTransaction, order: u64, run: &Run) -> Result<(), Fault> {
    let content = run.content();
    let (repository, digest) = (content.repository.as_str(), content.digest.as_str());
    let mut index = writer.open_table(CONTENT_RUNS)?;
    index.remove((repository, digest, order))?;
    if index.range((repository, digest, 0)..=(repository, digest, u64::MAX))?.next().is_some() {
        keep_findings(writer, &content, run.raised().collect())
    } else {
        Ok(writer.open_table(KEPT_FINDINGS)?.remove((repository, digest)).map(drop)?)
    }
}

pub(super) fn keep_findings(writer: &WriteTransaction, content: &ContentId, raised: Vec<Raised>) -> Result<(), Fault> {
    edit(writer, KEPT_FINDINGS, content, |kept| raised.into_iter().for_each(|new| add_finding(kept, new)))
}

pub(super) fn add_finding(kept: &mut Vec<Raised>, new: Raised) {
    if !kept.iter().any(|old| old.says_as_much_as(&new)) {
        kept.push(new);
    }
}

pub(super) fn edit<T: serde::Serialize + DeserializeOwned>(
    writer: &WriteTransaction,
    definition: ByContent,
    content: &ContentId,
    change: impl FnOnce(&mut Vec<T>),
) -> Result<(), Fault> {
    let (mut table, key) = (writer.open_table(definition)?, (content.repository.as_str(), content.digest.as_str()));
    let mut list = table.get(key)?.map(|list| decode(list.value())).transpose()?.unwrap_or_default();
    change(&mut list);
    if list.is_empty() {
        table.remove(key)?
    } else {
        table.insert(key, encode(&list)?.as_slice())?
    };
    Ok(())
}

impl Store {
    /// Every run of this content, oldest first.
    pub(crate) fn runs_of(&self, content: &ContentId) -> Result<Vec<Run>> {
        let is_behind = self.read(|reader| {
            let (Some(meta), Some(summaries)) = (table(reader, META)?, table(reader, SUMMARIES)?) else {
                return Ok(false);
            };
            let first = meta.get(UNINDEXED_FROM)?.map_or(0, |first| first.value());
            Ok(summaries.range(first..)?.next().is_some())
        })?;
        if is_behind {
            self.write(index_new_runs)?;
        }
        let (repository, digest) = (content.repository.as_str(), content.digest.as_str());
        let mut found: Vec<Run> = self.read(|reader| {
            let (Some(index), Some(runs)) = (table(reader, CONTENT_RUNS)?, table(reader, RUNS)?) else {
                return Ok(Vec::new());
            };
            let mut found = Vec::new();
            for entry in index.range((repository, digest, 0)..=(repository, digest, u64::MAX))? {
                found.extend(runs.get(entry?.1.value())?.map(|run| decode::<Run>(run.value())).transpose()?);
            }
            Ok(found)
        })?;
        // An imported run is stored later than it was made.
        found.order_by(|a, b| a.report.started_at.cmp(&b.report.started_at));
        Ok(found)
    }

    /// Oldest first.
    pub(crate) fn signoffs(&self, content: &ContentId) -> Result<Vec<Signoff>> {
        self.listed(SIGNOFFS, content)
    }

    pub(crate) fn add_signoff(&self, content: &ContentId, signoff: Signoff) -> Result<()> {
        self.write(|writer| edit(writer, SIGNOFFS, content, |all| all.push(signoff)))
    }

    /// A forge is the record of its own sign-offs, so one that it no longer shows is withdrawn.
    pub(crate) fn set_forge_signoffs(&self, content: &ContentId, signoffs: Vec<Signoff>) -> Result<()> {
        self.write(|writer| {
            edit(writer, SIGNOFFS, content, |all: &mut Vec<Signoff>| {
                all.retain(|signoff| signoff.source == SignoffSource::Direct);
                all.extend(signoffs);
            })
        })
    }

    /// Findings whose runs are not in this store.
    pub(crate) fn kept_findings(&self, content: &ContentId) -> Result<Vec<Raised>> {
        self.listed(KEPT_FINDINGS, content)
    }

    pub(crate) fn keep_findings(&self, content: &ContentId, raised: Vec<Raised>) -> Result<()> {
        self.write(|writer| keep_findings(writer, content, raised))
    }

    fn listed<T: DeserializeOwned>(&self, definition: ByContent, content: &ContentId) -> Result<Vec<T>> {
        self.read(|reader| {
            let Some(table) = table(reader, definition)? else { return Ok(Vec::new()) };
            let list = table.get((content.repository.as_str(), content.digest.as_str()))?;
            list.map_or(Ok(Vec::new()), |list| decode(list.value()))
        })
    }
}
