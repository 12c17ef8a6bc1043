//! The daemon's commands. All but `serve`, `backup` and `restore` are clients of its API.

mod admin;
pub(super) mod gate;
mod jobs;
pub(super) mod remote;
mod schedule;
mod submit;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Subcommand;
use tokio::runtime::Builder;

pub(super) use self::submit::review;
use super::args::PlainOutput;
use super::exit::Exit;
use super::worker::NatsArgs;
use super::{Place, output, runtime};
use crate::daemon::{self, Client, Daemon};
use crate::model::{Error, Result};
use crate::report::terminal;
use crate::store::Store;
use crate::sys::task;

/// Between two looks at something that a command waits for.
const POLL: Duration = Duration::from_millis(200);

#[derive(Subcommand)]
pub(super) enum DaemonCommand {
    /// Run the daemon: the queue, the schedules, the HTTP API and the dashboard
    Serve {
        /// The address and port; port 0 takes any free one
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7878")]
        listen: SocketAddr,
        #[command(flatten)]
        nats: NatsArgs,
    },
    /// Queue a review for the daemon
    Submit(Box<submit::SubmitArgs>),
    /// List, cancel and retry the daemon's jobs
    Jobs(jobs::JobsArgs),
    /// Review commits, branches or earlier runs again at set times
    #[command(subcommand)]
    Schedule(schedule::ScheduleCommand),
    /// Register the repositories that jobs and schedules may name
    #[command(subcommand)]
    Repo(admin::RepoCommand),
    /// Issue and revoke tokens for the daemon
    #[command(subcommand)]
    Token(admin::TokenCommand),
    /// Copy the store to a file, even while it is in use
    Backup {
        /// Where to write the copy
        file: PathBuf,
        #[command(flatten)]
        output: PlainOutput,
    },
    /// Replace the store with a backup, and keep the old one beside it
    Restore {
        /// A file that `backup` wrote
        file: PathBuf,
        #[command(flatten)]
        output: PlainOutput,
    },
}

pub(super) fn run(place: &Place, command: DaemonCommand) -> Result<Exit> {
    match command {
        DaemonCommand::Serve { listen, nats } => serve(place, listen, nats),
        DaemonCommand::Submit(args) => return submit::run(place, &args),
        DaemonCommand::Jobs(args) => super::block_on(jobs::run(&place.client()?, args))?,
        DaemonCommand::Schedule(command) => super::block_on(schedule::run(place, command))?,
        DaemonCommand::Repo(command) => super::block_on(admin::repo(&place.client()?, command))?,
        DaemonCommand::Token(command) => super::block_on(admin::token(&place.client()?, command))?,
        DaemonCommand::Backup { file, output } => back_up(place, &file, output),
        DaemonCommand::Restore { file, output } => restore(place, &file, output),
    }
    .map(|()| Exit::Done)
}

impl Place {
    /// The daemon that `--server` names, if it is given.
    pub(super) fn remote(&self) -> Result<Option<Client>> {
        self.server.as_deref().map(|server| Client::remote(server, &self.home)).transpose()
    }

    fn client(&self) -> Result<Client> {
        self.remote()?.map_or_else(|| Ok(Client::local(Daemon::open(&self.home, self.config()?)?)), Ok)
    }

    pub(super) fn refuse_server(&self, what: &str) -> Result<()> {
        match self.server {
            Some(_) => {
                Err(Error::input(format!("{what} cannot go with --server")).hint("run it on the daemon's machine"))
            }
            None => Ok(()),
        }
    }
}

fn serve(place: &Place, listen: SocketAddr, nats: NatsArgs) -> Result<()> {
    place.refuse_server("`serve`")?;
    let daemon = Daemon::open(&place.home, place.config()?)?;
    // A job takes one thread, and more for its steps.
    let runtime = runtime::start(Builder::new_multi_thread().max_blocking_threads(daemon::MOST_JOBS * 4))?;
    let ready = |address| drop(output::print(&format!("Listening on http://{address}\n")));
    let served = task::wait_for(runtime.handle(), daemon::serve(daemon, listen, nats.server(), ready));
    // A slow fetch is not worth waiting for.
    runtime.shutdown_timeout(Duration::from_secs(2));
    served
}

fn back_up(place: &Place, file: &Path, output: PlainOutput) -> Result<()> {
    place.refuse_server("`backup`")?;
    output::check_writable(file)?;
    let none = || Error::input(format!("there is no store in {}", place.home.data.display()));
    Store::open_existing(&place.home.data)?.ok_or_else(none)?.back_up(file)?;
    done(
        output,
        serde_json::json!({"backup": file.to_string_lossy()}),
        &format!("Saved the store as {}.", file.display()),
    )
}

fn restore(place: &Place, file: &Path, output: PlainOutput) -> Result<()> {
    place.refuse_server("`restore`")?;
    let old = daemon::restore(&place.home, file)?.map(|path| path.display().to_string());
    let moved = old.as_ref().map(|path| format!(" The store that it replaces is now {path}.")).unwrap_or_default();
    let result = serde_json::json!({"restored": file.to_string_lossy(), "replaced": old});
    done(output, result, &format!("Restored {}.{moved}", file.display()))
}

/// For a result that is one sentence to a person.
fn done(output: PlainOutput, value: impl serde::Serialize, sentence: &str) -> Result<()> {
    output.print(&value, |_, _| terminal::sentence(sentence))
}
