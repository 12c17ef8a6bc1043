//! Runs one batch in a command's own process, for as long as no daemon does.

use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::daemon::lock::{Lock, Role};
use crate::daemon::{Blocking, Daemon};
use crate::model::{Result, Time};
use crate::sys::task;

pub(crate) struct Standalone {
    daemon: Arc<Daemon>,
    queue: JoinHandle<()>,
}

impl Standalone {
    pub(crate) async fn start(daemon: &Arc<Daemon>, batch: &str) -> Result<Self> {
        let lock = daemon.blocking(|daemon| daemon.queue.take_over()).await?;
        Ok(Self { daemon: daemon.clone(), queue: task::spawn(daemon.queue.clone().run(lock, Some(batch.to_owned()))) })
    }

    /// Puts a job that still runs back in the queue, and announces news if no daemon is there to.
    pub(crate) async fn finish(self) -> Result<()> {
        self.daemon.queue.draining.cancel();
        self.daemon.queue.halting.cancel();
        let _ = self.queue.await;
        match Lock::take(&self.daemon.folder, Role::Server)?.map(drop) {
            Some(()) => self.daemon.scheduler.announce(Time::now()).await,
            None => Ok(()),
        }
    }
}
