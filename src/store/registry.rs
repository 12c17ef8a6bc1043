//! Small named records: repositories, tokens, schedules and snoozes.

use redb::{ReadableTable, TableDefinition};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Store, decode, encode, table};
use crate::model::{Grant, Repo, Result, Schedule, Snooze};

/// A kind of record that has a table to itself.
pub(crate) trait Named: Serialize + DeserializeOwned {
    const TABLE: &str;
}

impl Named for Repo {
    const TABLE: &str = "repos";
}

impl Named for Schedule {
    const TABLE: &str = "schedules";
}

impl Named for Snooze {
    const TABLE: &str = "snoozes";
}

/// Only a token's digest is kept.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Token {
    pub(crate) digest: String,
    pub(crate) grant: Grant,
}

impl Named for Token {
    const TABLE: &str = "tokens";
}

pub(super) fn definition<T: Named>() -> TableDefinition<'static, &'static str, &'static [u8]> {
    TableDefinition::new(T::TABLE)
}

impl Store {
    pub(crate) fn named<T: Named>(&self, name: &str) -> Result<Option<T>> {
        self.get(definition::<T>(), name)
    }

    /// Sorted by name.
    pub(crate) fn all_named<T: Named>(&self) -> Result<Vec<(String, T)>> {
        self.read(|reader| {
            let Some(records) = table(reader, definition::<T>())? else { return Ok(Vec::new()) };
            let mut all = Vec::new();
            for entry in records.iter()? {
                let (name, record) = entry?;
                all.push((name.value().to_owned(), decode(record.value())?));
            }
            Ok(all)
        })
    }

    /// Changes, adds or removes a record in one transaction.
    pub(crate) fn edit_named<T: Named, R>(&self, name: &str, edit: impl FnOnce(&mut Option<T>) -> R) -> Result<R> {
        self.write(|writer| {
            let mut records = writer.open_table(definition::<T>())?;
            let mut record = records.get(name)?.map(|record| decode(record.value())).transpose()?;
            let result = edit(&mut record);
            match record {
                Some(record) => records.insert(name, encode(&record)?.as_slice())?,
                None => records.remove(name)?,
            };
            Ok(result)
        })
    }

    pub(crate) fn set_named<T: Named>(&self, name: &str, record: T) -> Result<()> {
        self.edit_named(name, |slot| *slot = Some(record))
    }

    /// Whether there was such a record.
    pub(crate) fn remove_named<T: Named>(&self, name: &str) -> Result<bool> {
        self.edit_named(name, |slot: &mut Option<T>| slot.take().is_some())
    }
}
