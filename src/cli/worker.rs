//! `tribunal worker`, and the flags that name a NATS server.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::args::PlainOutput;
use super::{Place, block_on, output};
use crate::daemon::{self, Client, Signals};
use crate::engine::{self, Nats, Worker};
use crate::model::{Error, FleetView, Result, text};
use crate::report::terminal;
use crate::sys::task;

#[derive(Args)]
#[command(next_help_heading = "Workers")]
pub(super) struct NatsArgs {
    /// The NATS server that joins the daemon to its workers: nats://HOST:PORT or tls://HOST:PORT
    ///
    /// A login, USER:PASSWORD or a token, goes in TRIBUNAL_NATS_LOGIN, or in the URL before an @.
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// A NATS credentials file, or a file with a user's NKey seed
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_creds: Option<PathBuf>,
    /// Trust this certificate authority instead of the system's, and require TLS
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_ca: Option<PathBuf>,
    /// A client certificate
    #[arg(long, value_name = "FILE", requires = "nats", requires = "nats_key")]
    nats_cert: Option<PathBuf>,
    /// The client certificate's private key
    #[arg(long, value_name = "FILE", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
}

impl NatsArgs {
    pub(super) fn names_a_server(&self) -> bool {
        self.nats.is_some()
    }

    pub(super) fn server(self) -> Option<Nats> {
        Some(Nats {
            url: self.nats?,
            credentials: self.nats_creds,
            authority: self.nats_ca,
            client_certificate: self.nats_cert.zip(self.nats_key),
        })
    }
}

#[derive(Args)]
#[command(mut_arg("nats", |arg| arg.required(true)))]
pub(super) struct WorkerArgs {
    /// The most calls at once, over all engines [default: the sum of their limits.concurrency]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    #[command(flatten)]
    nats: NatsArgs,
}

pub(super) fn run(place: &Place, args: WorkerArgs) -> Result<()> {
    place.refuse_server("`worker`")?;
    let (config, nats) =
        (place.config()?, args.nats.server().ok_or_else(|| Error::input("name a server with --nats"))?);
    block_on(async {
        let worker = Worker::join(&nats, &config, args.concurrency).await?;
        let mut signals = Signals::watch()?;
        let mut engines: Vec<&str> = worker.about.engines.iter().map(|engine| engine.name.as_str()).collect();
        engines.dedup();
        let (calls, engines) = (text::count(worker.about.concurrency, "call"), engines.join(", "));
        output::print(&format!("Taking {calls} at a time for {engines} from {}\n", worker.server()))?;
        let (draining, halting) = (worker.draining.clone(), worker.halting.clone());
        task::spawn(async move {
            signals.next().await;
            tracing::info!("finishing the running calls; a second signal hands them back");
            draining.cancel();
            signals.next().await;
            halting.cancel();
        });
        worker.run().await
    })?
}

/// For `doctor`: the fleet at `--nats`, or else that of the daemon on this machine.
pub(super) fn fleet(place: &Place, nats: NatsArgs) -> Result<Option<FleetView>> {
    match nats.server() {
        Some(nats) => block_on(engine::inspect_fleet(&nats))?.map(Some),
        None => Ok(daemon::served_fleet(&place.home.data)),
    }
}

/// `doctor` with `--server`.
pub(super) async fn show_fleet(client: &Client, output: PlainOutput) -> Result<()> {
    #[derive(Serialize, Deserialize)]
    struct Status {
        fleet: Option<FleetView>,
    }
    let status: Status = client.get(&["status"], &[]).await?;
    let no_workers = || Error::input("this command cannot go with --server unless the daemon has workers");
    let fleet = status.fleet.as_ref().ok_or_else(|| no_workers().hint("run it on the daemon's machine"))?;
    output.print(&status, |_, width| terminal::fleet(fleet, width))
}
