//! The database file: opened no further than is needed, afresh after a failure, and never once damaged.

use std::cell::Cell;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use redb::{
    CompactionError, CompactionMode, ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadTransaction,
    ReadableDatabase, StorageError, WriteTransaction,
};

use super::stall::Traffic;
use super::{FORMAT, Fault, META, unwritable};
use crate::config::file::MIB;
use crate::model::{Error, Result};

const CACHE_BYTES: usize = 8 * MIB;
const COMPACTION_TRIES: usize = 20;
const COMPACTION_PAUSE: Duration = Duration::from_millis(50);

/// Boxed, so that the guards around a transaction are compiled once and not for each query.
type Work<'a, Transaction> = Box<dyn FnOnce(&Transaction) -> Result<(), Fault> + 'a>;

pub(super) struct DatabaseFile {
    path: PathBuf,
    /// `None` until it is needed, and after a failure: redb refuses all work once a write has failed.
    handle: Mutex<Option<Handle>>,
    is_damaged: AtomicBool,
    pub(super) traffic: Arc<Traffic>,
}

#[derive(Clone)]
enum Handle {
    ReadOnly(Arc<ReadOnlyDatabase>),
    Writable(Arc<Database>),
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

impl DatabaseFile {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { traffic: Traffic::at(&path), path, handle: Mutex::default(), is_damaged: AtomicBool::new(false) }
    }

    pub(super) fn open_for_writing(&self) -> Result<()> {
        self.traffic.writing(|| self.guarded(|| self.writable().map(drop)))
    }

    pub(super) fn read<T>(&self, work: impl FnOnce(&ReadTransaction) -> Result<T, Fault>) -> Result<T> {
        let mut value = None;
        self.run_reader(Box::new(|reader| work(reader).map(|read| value = Some(read))))?;
        Ok(value.expect("the work has succeeded"))
    }

    fn run_reader(&self, work: Work<'_, ReadTransaction>) -> Result<()> {
        self.guarded(|| {
            let handle = self.traffic.reading(|| self.readable())?;
            let reader = self.traffic.reading(|| match &handle {
                Handle::ReadOnly(database) => database.begin_read(),
                Handle::Writable(database) => database.begin_read(),
            });
            reader.map_err(Fault::from).and_then(|reader| work(&reader)).map_err(|cause| {
                self.unless_damaged(
                    &cause,
                    Error::failure(format!("the store {} cannot be read: {cause}", self.path.display())),
                )
            })
        })
    }

    /// All of `work` is on disk when this returns, or none of it.
    pub(super) fn write<T>(&self, work: impl FnOnce(&WriteTransaction) -> Result<T, Fault>) -> Result<T> {
        let mut value = None;
        self.run_writer(Box::new(|writer| work(writer).map(|written| value = Some(written))))?;
        Ok(value.expect("the work has succeeded"))
    }

    fn run_writer(&self, work: Work<'_, WriteTransaction>) -> Result<()> {
        self.with_writer(|writer| {
            writer.open_table(META)?.insert("format", FORMAT)?;
            work(&writer)?;
            Ok(writer.commit()?)
        })
    }

    /// `work` commits the transaction, or else nothing is written.
    pub(super) fn with_writer<T>(&self, work: impl FnOnce(WriteTransaction) -> Result<T, Fault>) -> Result<T> {
        self.traffic.writing(|| {
            self.guarded(|| {
                let database = self.writable()?;
                let result = database.begin_write().map_err(Fault::from).and_then(work);
                result.map_err(|cause| self.unless_damaged(&cause, unwritable(&self.path, &*cause)))
            })
        })
    }

    /// Whether at least a quarter of the file is unused. Writers wait while its pages are counted.
    pub(super) fn is_sparse(&self) -> Result<bool> {
        self.with_writer(|writer| {
            let stats = writer.stats()?;
            writer.abort()?;
            Ok(stats.allocated_pages() * stats.page_size() as u64 <= self.path.metadata()?.len() / 4 * 3)
        })
    }

    /// Gives unused space back, while all others wait. Returns false if readers were always in the way.
    pub(super) fn compact(&self) -> Result<bool> {
        let compact = || -> Result<bool, Fault> {
            // Compaction needs a handle that no other thread shares.
            let mut database = builder().open(&self.path)?;
            for _ in 0..COMPACTION_TRIES {
                match database.compact(CompactionMode::Balanced) {
                    Err(CompactionError::TransactionInProgress) => std::thread::sleep(COMPACTION_PAUSE),
                    outcome => return Ok(outcome.map(|_| true)?),
                }
            }
            Ok(false)
        };
        let explain = |cause: Fault| self.unless_damaged(&cause, unwritable(&self.path, &*cause));
        self.traffic.writing(|| self.guarded(|| compact().map_err(explain)))
    }

    /// Reads every page. Nothing else may have the file open.
    pub(super) fn check_integrity(&self) -> Result<()> {
        self.guarded(|| {
            let checked = builder().open(&self.path).and_then(|mut database| database.check_integrity());
            checked.map(drop).map_err(|cause| self.damage(&cause))
        })
    }

    fn readable(&self) -> Result<Handle> {
        let mut handle = self.handle();
        if handle.is_none() {
            *handle = builder().open_read_only(&self.path).ok().map(|database| Handle::ReadOnly(Arc::new(database)));
        }
        let opened = handle.clone();
        drop(handle);
        // After a crash, only a writer can recover the file.
        opened.map_or_else(|| self.writable().map(Handle::Writable), Ok)
    }

    fn writable(&self) -> Result<Arc<Database>> {
        let mut handle = self.handle();
        if let Some(Handle::Writable(database)) = &*handle {
            return Ok(database.clone());
        }
        // Where the folder was already there, the file has to protect itself. Opening reports any fault.
        let _ = File::options().write(true).create_new(true).mode(0o600).open(&self.path);
        let database = Arc::new(builder().create(&self.path).map_err(|cause| match &cause {
            DatabaseError::Storage(StorageError::Io(io))
                if !matches!(io.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) =>
            {
                unwritable(&self.path, io)
            }
            _ => {
                Error::failure(format!("the store {} cannot be opened: {cause}", self.path.display())).hint(IF_DAMAGED)
            }
        })?);
        *handle = Some(Handle::Writable(database.clone()));
        Ok(database)
    }

    fn handle(&self) -> MutexGuard<'_, Option<Handle>> {
        self.handle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_damaged.load(Ordering::Relaxed) {
            return Err(self.damage(&"a page of it cannot be read"));
        }
        let result = without_panic(work).unwrap_or_else(|| Err(self.damage(&"a page of it cannot be read")));
        if result.is_err() {
            self.close();
        }
        result
    }

    fn unless_damaged(&self, cause: &Fault, otherwise: Error) -> Error {
        // The second is how reading past the end of a file that was cut short fails.
        let is_damage =
            ["DB corrupted", "failed to fill whole buffer"].iter().any(|sign| cause.to_string().contains(sign));
        if is_damage { self.damage(cause) } else { otherwise }
    }

    fn damage(&self, cause: &dyn std::fmt::Display) -> Error {
        self.is_damaged.store(true, Ordering::Relaxed);
        Error::failure(format!("the store {} is damaged: {cause}", self.path.display())).hint(IF_DAMAGED)
    }

    fn close(&self) {
        let handle = self.handle().take();
        if self.is_damaged.load(Ordering::Relaxed) {
            // Closing would write to the file.
            std::mem::forget(handle);
        } else {
            without_panic(|| drop(handle));
        }
    }
}

impl Drop for DatabaseFile {
    fn drop(&mut self) {
        // Closing a writable database commits once more.
        let is_writable = matches!(*self.handle(), Some(Handle::Writable(_)));
        if is_writable { self.traffic.writing(|| self.close()) } else { self.close() }
    }
}

const IF_DAMAGED: &str = "it has not been replaced; if it is damaged, use `tribunal restore BACKUP` or move it away";

/// redb trusts its pages, and panics on one that has been overwritten.
fn without_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !(IS_EXPECTED.get() && panic.location().is_some_and(|place| !place.file().starts_with("src/"))) {
                report(panic);
            }
        }));
    });
    let was_expected = IS_EXPECTED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_EXPECTED.set(was_expected);
    result.ok()
}
