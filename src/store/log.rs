//! Each repository's log of judgments and outcomes. Nothing in it is ever changed or removed.

use redb::{ReadableTable, TableDefinition, WriteTransaction};

use super::{Fault, Store, decode, encode, table};
use crate::model::{LogEntry, Result, text};

/// By repository, in the order of writing.
pub(super) const LOG: TableDefinition<(&str, u64), &[u8]> = TableDefinition::new("log");
/// The digest of the latest lesson, by repository and subject.
pub(super) const SUBJECTS: TableDefinition<(&str, &str), &str> = TableDefinition::new("log_subjects");

pub(super) fn digest(entry: &LogEntry) -> Result<String, Fault> {
    Ok(text::digest([encode(&entry.lesson)?]))
}

/// Returns how many entries said something new.
pub(super) fn append(writer: &WriteTransaction, repository: &str, entries: &[LogEntry]) -> Result<usize, Fault> {
    let (mut log, mut subjects) = (writer.open_table(LOG)?, writer.open_table(SUBJECTS)?);
    let first = log
        .range((repository, 0)..=(repository, u64::MAX))?
        .next_back()
        .transpose()?
        .map_or(0, |(key, _)| key.value().1 + 1);
    let mut next = first;
    for entry in entries {
        let digest = digest(entry)?;
        let is_repeat = subjects
            .insert((repository, entry.subject.as_str()), digest.as_str())?
            .is_some_and(|latest| latest.value() == digest);
        if !is_repeat {
            log.insert((repository, next), encode(entry)?.as_slice())?;
            next += 1;
        }
    }
    Ok((next - first) as usize)
}

impl Store {
    /// Writes all entries or none, leaving out those that repeat what the log already says of
    /// their subject. Returns how many were new.
    pub(crate) fn append(&self, repository: &str, entries: &[LogEntry]) -> Result<usize> {
        self.write(|writer| append(writer, repository, entries))
    }

    /// Oldest first.
    pub(crate) fn log(&self, repository: &str) -> Result<Vec<LogEntry>> {
        self.read(|reader| {
            let Some(log) = table(reader, LOG)? else { return Ok(Vec::new()) };
            log.range((repository, 0)..=(repository, u64::MAX))?.map(|entry| decode(entry?.1.value())).collect()
        })
    }
}
