//! Starts tasks and waits for them.
//!
//! The runtime's code is compiled afresh for each type of task that it is given, which would be a
//! tenth of the build. Work that goes through here reaches it as one type.

use std::any::Any;
use std::pin::{Pin, pin};

use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::task::{JoinError, JoinHandle};

use crate::model::{Error, Result};

/// A value of a type that only the code at its two ends knows.
pub(crate) struct Parcel(Box<dyn Any + Send>);

impl Parcel {
    pub(crate) fn wrap<T: Send + 'static>(value: T) -> Self {
        Self(Box::new(value))
    }

    pub(crate) fn open<T: 'static>(self) -> T {
        *self.0.downcast().expect("a parcel is opened as the type that was wrapped")
    }
}

/// Runs git, the store or a parser without holding up the engines' calls.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    on_thread(work).await?
}

/// As [`blocking`], for work with any result. The error means that it panicked.
pub(crate) async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    start_on_thread(Box::new(|| Parcel::wrap(work()))).await.map(Parcel::open).map_err(stopped)
}

/// Drops a value that deletes files as it goes. Nobody has to wait for that.
pub(crate) fn discard(value: impl Send + 'static) -> JoinHandle<Parcel> {
    start_on_thread(Box::new(move || {
        drop(value);
        Parcel::wrap(())
    }))
}

fn start_on_thread(work: Box<dyn FnOnce() -> Parcel + Send>) -> JoinHandle<Parcel> {
    tokio::task::spawn_blocking(work)
}

/// Starts `work`, which goes on whether or not the handle is kept.
pub(crate) fn spawn(work: impl Future + Send + 'static) -> JoinHandle<()> {
    start(Box::pin(async move {
        work.await;
    }))
}

fn start(work: BoxFuture<'static, ()>) -> JoinHandle<()> {
    tokio::spawn(work)
}

/// Blocks this thread until `work` is done. Other threads must be driving the runtime.
pub(crate) fn wait_for<T>(runtime: &Handle, work: impl Future<Output = T>) -> T {
    let mut result = None;
    wait(runtime, pin!(async { result = Some(work.await) }));
    result.expect("the work has finished")
}

fn wait(runtime: &Handle, work: Pin<&mut dyn Future<Output = ()>>) {
    runtime.block_on(work);
}

fn stopped(cause: JoinError) -> Error {
    Error::failure(format!("Tribunal stopped in mid-work: {cause}"))
}
