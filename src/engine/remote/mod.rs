//! Engine calls made by workers on other machines, through NATS JetStream.
//!
//! ```text
//! daemon                           JetStream                      worker
//! call.rs ── call, snapshot ──▶ work queue, objects ── pull ──▶ worker/delivery.rs
//!         ◀──────────────────────── Ready ──────────────────────
//!         ── limits and caps ─────── Start ────────────────────▶ the engine
//!         ◀─────────────────── answers, written once ───────────
//!         ── the store ───────────── Release ──────────────────▶ acknowledges
//! ```
//!
//! JetStream holds everything that must last. The signals between the two may be lost or repeated.

mod address;
mod archive;
mod call;
mod fleet;
mod link;
mod roster;
mod wire;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use address::Nats;
pub(super) use call::{RemoteEngine, Supervisor};
pub(crate) use fleet::{Dispatch, Fleet};
pub(crate) use roster::inspect_fleet;
pub(super) use wire::Terms;
pub(crate) use worker::Worker;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
