//! Durable state, shared by every Tribunal process of one user. Only this module knows redb.
//!
//! Values are JSON, so that a record can gain fields without a migration. Every method blocks.

mod batches;
mod calls;
mod content;
mod jobs;
mod log;
mod memory;
mod pairing;
mod registry;
mod runs;
mod shadow;
mod state;
mod upkeep;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use redb::{
    ConcurrencyMode, Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition,
    WriteTransaction,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::batches::{Alarm, Announcement, BatchRubric, FollowedUp};
pub(crate) use self::jobs::{Admission, Receipt};
pub(crate) use self::memory::{History, OpenFinding};
pub(crate) use self::pairing::PairJournal;
pub(crate) use self::registry::Token;
pub(crate) use self::runs::{Run, RunSummary};
pub(crate) use self::state::{State, Tally};
use crate::model::{Error, Result};

const FORMAT: u64 = 1;
const FILE: &str = "store.redb";
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const CACHE_BYTES: usize = 8 * 1024 * 1024;

pub(crate) struct Store {
    database: Database,
    folder: PathBuf,
}

/// Anything that can go wrong inside a transaction.
type Fault = Box<dyn std::error::Error>;

impl Store {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Self::make_folder(folder)?;
        let path = folder.join(FILE);
        // Where the folder was already there, the file has to protect itself. Opening reports any fault.
        let _ = fs::File::options().write(true).create_new(true).mode(0o600).open(&path);
        let opened = Database::builder()
            .set_concurrency_mode(ConcurrencyMode::MultiWriter)
            .set_cache_size(CACHE_BYTES)
            .create(&path);
        let database = opened.map_err(|cause| {
            Error::failure(format!("the store {} cannot be opened: {cause}", path.display()))
                .hint("it has been left as it is; if it is damaged, restore it from a backup or move it away")
        })?;
        let store = Self { database, folder: folder.to_owned() };
        let format = store.read(|reader| {
            let Some(meta) = table(reader, META)? else { return Ok(None) };
            Ok(meta.get("format")?.map(|format| format.value()))
        })?;
        match format {
            None | Some(FORMAT) => Ok(store),
            Some(other) => Err(Error::failure(format!(
                "the store {} has format {other}, and this Tribunal reads format {FORMAT}",
                path.display()
            ))
            .hint("upgrade Tribunal, or set TRIBUNAL_HOME to another folder")),
        }
    }

    /// Runs hold source code, so they are for their owner alone.
    pub(crate) fn make_folder(folder: &Path) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|cause| unwritable(folder, &cause))
    }

    /// For commands that only read, and so should not leave a store behind.
    pub(crate) fn open_existing(folder: &Path) -> Result<Option<Self>> {
        folder.join(FILE).exists().then(|| Self::open(folder)).transpose()
    }

    /// Saves a file that people may want to read beside a run, and returns its path.
    pub(crate) fn save_beside(&self, run: &str, name: &str, content: &str) -> Result<PathBuf> {
        let folder = self.folder.join("runs").join(run);
        let path = folder.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .and_then(|()| fs::write(&path, content))
            .map_err(|cause| unwritable(&path, &cause))?;
        Ok(path)
    }

    fn read<T>(&self, work: impl FnOnce(&ReadTransaction) -> Result<T, Fault>) -> Result<T> {
        let result = self.database.begin_read().map_err(Fault::from).and_then(|reader| work(&reader));
        result.map_err(|cause| {
            Error::failure(format!("the store {} cannot be read: {cause}", self.folder.join(FILE).display()))
        })
    }

    /// All of `work` is on disk when this returns, or none of it.
    fn write<T>(&self, work: impl FnOnce(&WriteTransaction) -> Result<T, Fault>) -> Result<T> {
        let transaction = || {
            let writer = self.database.begin_write()?;
            writer.open_table(META)?.insert("format", FORMAT)?;
            let result = work(&writer)?;
            writer.commit()?;
            Ok(result)
        };
        transaction().map_err(|cause: Fault| unwritable(&self.folder.join(FILE), &*cause))
    }

    fn get<T: DeserializeOwned>(&self, definition: TableDefinition<&str, &[u8]>, key: &str) -> Result<Option<T>> {
        self.read(|reader| {
            let Some(table) = table(reader, definition)? else { return Ok(None) };
            table.get(key)?.map(|value| decode(value.value())).transpose()
        })
    }
}

/// `None` for a table that nothing has been written to yet.
fn table<K: redb::Key, V: redb::Value>(
    reader: &ReadTransaction,
    definition: TableDefinition<K, V>,
) -> Result<Option<ReadOnlyTable<K, V>>, Fault> {
    match reader.open_table(definition) {
        Err(redb::TableError::TableDoesNotExist(_)) => Ok(None),
        table => Ok(Some(table?)),
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, Fault> {
    Ok(serde_json::to_vec(value)?)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    Ok(serde_json::from_slice(bytes)?)
}

fn unwritable(path: &Path, cause: &dyn std::error::Error) -> Error {
    Error::failure(format!("{} cannot be written: {cause}", path.display()))
        .hint("make room or allow writing there, or set TRIBUNAL_HOME to another folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.write(|writer| Ok(writer.open_table(META)?.insert("format", FORMAT + 1).map(drop)?)).unwrap();
        drop(store);
        assert!(Store::open(folder.path()).err().unwrap().message.contains("has format 2"));
    }

    #[test]
    fn a_damaged_store_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let junk = "not a database".repeat(500);
        fs::write(folder.path().join(FILE), &junk).unwrap();
        assert!(Store::open(folder.path()).err().unwrap().message.contains("cannot be opened"));
        assert_eq!(fs::read_to_string(folder.path().join(FILE)).unwrap(), junk);
    }
}
