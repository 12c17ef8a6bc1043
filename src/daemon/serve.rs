//! The life of `tribunal serve`: start, background work, and the drain.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::lock::{Lock, Role};
use super::{Blocking, Daemon, http, logged, tokens};
use crate::engine::Nats;
use crate::model::{Error, Result, Time};
use crate::sys::task;

const SECOND: Duration = Duration::from_secs(1);

/// Requests to stop.
pub(crate) struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub(crate) fn watch() -> Result<Self> {
        let watch = |kind| signal(kind).map_err(|cause| Error::failure(format!("signals cannot be watched: {cause}")));
        Ok(Self { terminate: watch(SignalKind::terminate())?, interrupt: watch(SignalKind::interrupt())? })
    }

    pub(crate) async fn next(&mut self) {
        tokio::select! { _ = self.terminate.recv() => {}, _ = self.interrupt.recv() => {} }
    }
}

/// `on_ready` gets the address once requests are taken.
pub(crate) async fn serve(
    daemon: Arc<Daemon>,
    listen: SocketAddr,
    nats: Option<Nats>,
    on_ready: impl FnOnce(SocketAddr),
) -> Result<()> {
    let mut signals = Signals::watch()?;
    daemon.scheduler.webhook()?;
    daemon.check_forges()?;
    let _lock = become_server(&daemon).await?;
    daemon.join_fleet(nats.as_ref()).await?;
    let unable =
        |cause| Error::failure(format!("cannot listen on {listen}: {cause}")).hint("choose another with --listen");
    let listener = TcpListener::bind(listen).await.map_err(unable)?;
    let address = listener.local_addr().map_err(unable)?;
    let closing = CancellationToken::new();
    let router = http::public_router(&daemon, tokens::first(&daemon.folder)?, closing.clone());
    if tokens::from_environment().is_none() {
        tracing::info!(file = %tokens::file(&daemon.folder).display(), "the first token is in a file");
    }
    if !address.ip().is_loopback() {
        tracing::warn!("tokens travel unencrypted beyond this machine: put a TLS proxy in front");
    }

    let mut queue = task::spawn(daemon.queue.clone().run(daemon.queue.take_over()?, None));
    let server = task::spawn(http::accept(listener, router, closing.clone()));
    start_chores(&daemon);
    on_ready(address);

    tokio::select! {
        () = signals.next() => {}
        _ = &mut queue => return Err(Error::failure("the queue stopped unexpectedly")),
    }
    tracing::info!(limit = %daemon.config.daemon.drain, "waiting for running jobs to finish; a second signal stops the daemon at once");
    daemon.queue.draining.cancel();
    tokio::select! {
        _ = &mut queue => {}
        _ = tokio::time::timeout(daemon.config.daemon.drain.0, signals.next()) => {
            daemon.queue.halting.cancel();
            let _ = queue.await;
        }
    }
    closing.cancel();
    let _ = tokio::time::timeout(SECOND * 2, server).await;
    tracing::info!("stopped");
    Ok(())
}

/// A daemon that was just killed, or a command that looks for one, may hold the lock for a moment.
async fn become_server(daemon: &Daemon) -> Result<Lock> {
    for _ in 0..20 {
        if let Some(lock) = Lock::take(&daemon.folder, Role::Server)? {
            return Ok(lock);
        }
        tokio::time::sleep(SECOND / 10).await;
    }
    Err(Error::failure(format!("another daemon is serving {}", daemon.folder.display()))
        .hint("stop it, or set TRIBUNAL_HOME to another folder"))
}

fn start_chores(daemon: &Arc<Daemon>) {
    let settings = &daemon.config.daemon;
    let prune_every = settings.retention.map_or(Duration::MAX, |it| it.0).clamp(SECOND, Duration::from_hours(1));
    repeat(daemon, SECOND, |daemon| async move { daemon.blocking(|it| it.scheduler.tick(Time::now())).await });
    repeat(daemon, SECOND, |daemon| async move { daemon.scheduler.announce(Time::now()).await });
    repeat(daemon, SECOND, |daemon| async move { daemon.follow_pull_requests().await });
    repeat(daemon, SECOND, |daemon| async move { daemon.answer_pull_requests().await });
    if daemon.queue.fleet.get().is_some() {
        repeat(daemon, SECOND, |daemon| async move { daemon.blocking(|it| it.save_fleet()).await });
    }
    repeat(
        daemon,
        settings.fetch_every.0,
        |daemon| async move { daemon.blocking(|it| it.repositories.fetch_all()).await },
    );
    repeat(daemon, prune_every, |daemon| async move { daemon.blocking(|it| it.prune(Time::now())).await });
}

fn repeat<F: Future<Output = Result<()>> + Send + 'static>(
    daemon: &Arc<Daemon>,
    pause: Duration,
    chore: fn(Arc<Daemon>) -> F,
) {
    let daemon = daemon.clone();
    task::spawn(daemon.queue.draining.clone().run_until_cancelled_owned(async move {
        loop {
            logged(chore(daemon.clone()).await);
            tokio::time::sleep(pause).await;
        }
    }));
}
