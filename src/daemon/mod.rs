//! The daemon: a durable queue, schedules, and the HTTP API over both.
//!
//! All lasting state is in the store. So commands can use the same routes in their own process,
//! and whichever process holds the queue's lock does the work.

mod batches;
mod client;
mod conversation;
mod dashboard;
mod fleet;
mod forge;
mod http;
mod lock;
mod mirror;
mod problem;
mod question;
mod queue;
mod repositories;
mod schedule;
mod serve;
mod tokens;
mod upkeep;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use self::batches::Batches;
pub(crate) use self::client::Client;
pub(crate) use self::fleet::served_fleet;
pub(crate) use self::queue::MOST_JOBS;
use self::queue::Queue;
use self::repositories::Repositories;
use self::schedule::Scheduler;
pub(crate) use self::schedule::Standalone;
pub(crate) use self::serve::{Signals, serve};
pub(crate) use self::upkeep::restore;
use crate::config::{Config, Home};
use crate::model::{Error, Result};
use crate::store::Store;

/// The parts that the routes and the chores work with. Each part knows only those above it here.
pub(crate) struct Daemon {
    config: Config,
    folder: PathBuf,
    store: Arc<Store>,
    repositories: Arc<Repositories>,
    batches: Arc<Batches>,
    queue: Arc<Queue>,
    scheduler: Arc<Scheduler>,
    /// Whether the store may have space to give back.
    is_pruned: AtomicBool,
}

impl Daemon {
    pub(crate) fn open(home: &Home, config: Config) -> Result<Arc<Self>> {
        let folder = home.data.clone();
        let store = Arc::new(Store::open(&folder)?);
        let repositories = Arc::new(Repositories::new(&folder, &store));
        let batches = Arc::new(Batches::new(&config, &store));
        let queue = Arc::new(Queue::new(&config, &folder, &store, &repositories, &batches));
        let scheduler = Arc::new(Scheduler::new(&config, &store, &repositories, &batches, &queue));
        Ok(Arc::new(Self {
            config,
            folder,
            store,
            repositories,
            batches,
            queue,
            scheduler,
            is_pruned: AtomicBool::new(true),
        }))
    }
}

trait Blocking: Clone + Send + Sync + 'static {
    /// Runs git or the store without holding up requests.
    async fn blocking<T, E>(&self, work: impl FnOnce(&Self) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let part = self.clone();
        crate::sys::task::on_thread(move || work(&part)).await?
    }
}

impl<Part: Send + Sync + 'static> Blocking for Arc<Part> {}

/// Logs a failure of background work, which is tried again and has no caller to tell.
fn logged<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::error!(error = error.message, "background work failed")).ok()
}
