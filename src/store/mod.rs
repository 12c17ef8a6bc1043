//! Durable state, shared by every Tribunal process of one user. Only this module knows redb.
//!
//! Values are JSON, so that a record can gain fields without a migration. Every method blocks.

mod batches;
mod calls;
mod content;
mod conversations;
mod file;
mod findings;
mod jobs;
mod log;
mod memory;
mod pairing;
mod registry;
mod runs;
mod shadow;
mod stall;
mod state;
mod tabs;
#[cfg(test)]
mod tests;
mod upkeep;
mod watched;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use redb::{ReadOnlyTable, ReadTransaction, ReadableTable, TableDefinition, WriteTransaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::batches::{Alarm, Announcement, BatchRubric, FollowedUp};
use self::file::DatabaseFile;
pub(crate) use self::jobs::{Admission, Receipt};
pub(crate) use self::memory::History;
pub(crate) use self::pairing::PairJournal;
pub(crate) use self::registry::Token;
pub(crate) use self::runs::RunSummary;
pub(crate) use self::stall::{Stall, on_stall};
pub(crate) use self::state::{State, Tally};
pub(crate) use self::tabs::Tab;
pub(crate) use self::watched::Watched;
use crate::model::{Error, Result};

const FORMAT: u64 = 1;
const FILE: &str = "store.redb";
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");

pub(crate) struct Store {
    file: DatabaseFile,
    folder: PathBuf,
}

/// Anything that can go wrong inside a transaction.
pub(crate) type Fault = Box<dyn std::error::Error>;

impl Store {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Self::make_folder(folder)?;
        let store = Self::at(folder)?;
        store.file.open_for_writing().map(|()| store)
    }

    fn at(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let store = Self { file: DatabaseFile::at(path.clone()), folder: folder.to_owned() };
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

    /// For commands that may only read, and so should not leave a store behind or need a writable one.
    pub(crate) fn open_existing(folder: &Path) -> Result<Option<Self>> {
        folder.join(FILE).exists().then(|| Self::at(folder)).transpose()
    }

    /// What holds the store up, if anything has for some seconds. Does not block.
    pub(crate) fn stall(&self) -> Option<Stall> {
        self.file.traffic.stall()
    }

    /// Saves a file that people may want to read beside a run, and returns its path.
    pub(crate) fn save_beside(&self, run: &str, name: &str, content: &str) -> Result<PathBuf> {
        let folder = self.run_folder(run);
        Self::make_folder(&folder)?;
        let path = folder.join(name);
        fs::write(&path, content).map_err(|cause| unwritable(&path, &cause))?;
        Ok(path)
    }

    fn run_folder(&self, run: &str) -> PathBuf {
        self.folder.join("runs").join(run)
    }

    fn read<T>(&self, work: impl FnOnce(&ReadTransaction) -> Result<T, Fault>) -> Result<T> {
        self.file.read(work)
    }

    fn write<T>(&self, work: impl FnOnce(&WriteTransaction) -> Result<T, Fault>) -> Result<T> {
        self.file.write(work)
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

/// Stored types are read from bytes everywhere, since reading them from text would compile every parser again.
fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    Ok(serde_json::from_slice(bytes)?)
}

/// The error for a file or folder in Tribunal's home that cannot be written.
pub(crate) fn unwritable(path: &Path, cause: &dyn std::error::Error) -> Error {
    Error::failure(format!("{} cannot be written: {cause}", path.display()))
        .hint("make room or allow writing there, or set TRIBUNAL_HOME to another folder")
}
