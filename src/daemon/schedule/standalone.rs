//! Runs one batch in a command's own process, for as long as no daemon does.

use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::daemon::Daemon;
use crate::daemon::lock::{Lock, Role};
use crate::model::{Result, Time};

pub(crate) struct Standalone {
    daemon: Arc<Daemon>,
    queue: JoinHandle<()>,
}

impl Standalone {
    pub(crate) async fn start(daemon: &Arc<Daemon>, batch: &str) -> Result<Self> {
        let lock = daemon.blocking(|daemon| daemon.take_queue()).await?;
        Ok(Self { daemon: daemon.clone(), queue: tokio::spawn(daemon.clone().run_queue(lock, Some(batch.to_owned()))) })
    }

    /// Puts a job that still runs back in the queue, and announces news if no daemon is there to.
    pub(crate) async fn finish(self) -> Result<()> {
        self.daemon.draining.cancel();
        self.daemon.halting.cancel();
        let _ = self.queue.await;
        match Lock::take(&self.daemon.folder, Role::Server)?.map(drop) {
            Some(()) => self.daemon.announce(Time::now()).await,
            None => Ok(()),
        }
    }
}
