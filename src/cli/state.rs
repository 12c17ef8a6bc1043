//! `tribunal state`.

use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::Place;
use super::args::PlainOutput;
use super::output;
use crate::config::file;
use crate::model::{Error, Result, text};
use crate::report::terminal::sentence;
use crate::store::{State, Store, Tally};

#[derive(Args)]
pub(super) struct StateArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    output: PlainOutput,
}

#[derive(Subcommand)]
enum Action {
    /// Save this repository's latest runs, their answers, its calibration log and every sign-off
    Export {
        /// An earlier state file there is replaced
        file: PathBuf,
        /// Carry at most this many runs
        #[arg(long, value_name = "N", default_value = "200")]
        runs: NonZeroUsize,
    },
    /// Add an exported file to the store; whoever can write that file can pass the gate
    Import {
        /// A state file, or - for standard input
        file: PathBuf,
    },
}

pub(super) fn run(place: &Place, args: &StateArgs) -> Result<()> {
    place.refuse_server("`state`")?;
    let (tally, verb, whither) = match &args.action {
        Action::Export { file, runs } => {
            (export(place, file, runs.get())?, "Exported", format!("to {}", file.display()))
        }
        Action::Import { file } => (import(place, file)?, "Imported", "that the store lacked".to_owned()),
    };
    args.output.print(&tally, |tally, _| {
        // The count is not called judgments, since the log also holds predictions, releases and settings.
        let (runs, log) = (text::count(tally.runs, "run"), text::count(tally.judgments, "calibration log entry"));
        sentence(&format!("{verb} {runs}, {log} and {} {whither}.", text::count(tally.signoffs, "sign-off")))
    })
}

fn export(place: &Place, path: &Path, max_runs: usize) -> Result<Tally> {
    output::check_writable(path)?;
    if path.exists() && !is_replaceable(path) {
        return Err(Error::input(format!(
            "{} exists and is not a state file, so it was not overwritten",
            path.display()
        )));
    }
    let repository = place.repository()?;
    let state = match Store::open_existing(&place.home.data)? {
        Some(store) => store.state(&repository, max_runs)?,
        None => State::empty(&repository),
    };
    let tally = state.tally();
    // The state file holds source code, so only its owner may read it.
    output::replace_file(path, state.into_file()?.as_bytes(), 0o600).map(|()| tally)
}

fn is_replaceable(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || State::is_start_of_file(&start))
}

fn import(place: &Place, path: &Path) -> Result<Tally> {
    let (name, bytes) = file::read_or_stdin(path, State::MAX_BYTES)?;
    let (state, here) = (State::from_file(&name, &bytes)?, place.repository()?);
    if state.repository != here {
        return Err(Error::input(format!("{name}: the state of {}, and this is {here}", state.repository))
            .hint("import it in a clone with the same `origin`"));
    }
    Store::open(&place.home.data)?.merge(&state)
}
