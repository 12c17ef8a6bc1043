//! The threads that a command runs on, and the signals that stop it.

use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::exit::Exit;
use crate::model::{Error, Result};
use crate::sys::task;

pub(super) fn start(builder: &mut Builder) -> Result<Runtime> {
    builder.enable_all().build().map_err(|cause| Error::failure(format!("threads cannot be started: {cause}")))
}

/// Enough for a command that does one thing.
pub(super) fn small() -> Result<Runtime> {
    start(Builder::new_multi_thread().worker_threads(2))
}

pub(super) fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    Ok(task::wait_for(small()?.handle(), future))
}

/// The first signal stops the engines in stages. A second does not wait: their watchdogs end them.
pub(super) fn cancel_on_signal(cancel: CancellationToken) -> Result<()> {
    let listen = |kind| signal(kind).map_err(|cause| Error::failure(format!("signals cannot be watched: {cause}")));
    let mut signals =
        [listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, listen(SignalKind::hangup())?];
    task::spawn(async move {
        loop {
            futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
            if cancel.is_cancelled() {
                std::process::exit(Exit::Interrupted as i32);
            }
            cancel.cancel();
        }
    });
    Ok(())
}
