//! `tribunal calibrate`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::args::{PlainFormat, PlainOutput};
use super::{Place, history, output};
use crate::config::file::{self, MIB};
use crate::git::Repository;
use crate::model::wire::{Imported, Undone};
use crate::model::{Error, Report, Result, text};
use crate::report::{self, terminal};
use crate::review::feedback;
use crate::store::Store;

pub(super) const MAX_IMPORT_BYTES: usize = 256 * MIB;
const GUARDIAN_FILE: &str = ".agents/guardian.md";

#[derive(Args)]
pub(super) struct CalibrateArgs {
    #[command(subcommand)]
    pub(super) action: Action,
    #[command(flatten)]
    pub(super) output: PlainOutput,
}

#[derive(Subcommand)]
pub(super) enum Action {
    /// Show the results beside their targets, and what is proposed
    Show,
    /// Apply a proposal
    Apply {
        /// Its id [default: every proposal]
        proposal: Option<String>,
        /// Take back the last applied proposal, or the one named
        #[arg(long)]
        undo: bool,
    },
    /// Take outcomes from JSON, an exported log or a JUDGE_TO_GUARDIAN_FEEDBACK block
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Print a run's JUDGE_TO_GUARDIAN_FEEDBACK block
    Export {
        /// The run [default: this repository's latest]
        #[arg(long)]
        run: Option<String>,
        /// Print the whole log as JSON Lines instead
        #[arg(long, conflicts_with = "run")]
        log: bool,
        /// Write .agents/guardian.md instead
        #[arg(long, conflicts_with_all = ["run", "log"])]
        guardian: bool,
    },
}

pub(super) fn run(place: &Place, CalibrateArgs { action, output }: CalibrateArgs) -> Result<()> {
    match action {
        Action::Show => output.print(&place.knowledge()?.overview(), terminal::calibration),
        Action::Apply { proposal, undo: false } => {
            let applied =
                feedback::apply(&history::store(place)?, &place.repository()?, proposal.as_deref(), &place.user()?)?;
            output.print(&applied, |applied, width| terminal::applied(applied, width))
        }
        Action::Apply { proposal, undo: true } => {
            let undone =
                feedback::undo(&history::store(place)?, &place.repository()?, proposal.as_deref(), &place.user()?)?;
            print_undone(&Undone { undone }, output)
        }
        Action::Import { file } => import(place, &file, output),
        Action::Export { guardian: true, .. } => export_guardian(place, output),
        Action::Export { log: true, .. } => {
            let log = place.log()?;
            output::print(&log.iter().map(report::json_line).collect::<String>())
        }
        Action::Export { run, .. } => {
            let run = history::find_run(place, &history::store(place)?, run.as_deref())?;
            print_feedback(&run.report, &run.change_digest, output)
        }
    }
}

fn import(place: &Place, path: &Path, output: PlainOutput) -> Result<()> {
    let (name, bytes) = file::read_or_stdin(path, MAX_IMPORT_BYTES)?;
    let existing = Store::open_existing(&place.home.data)?;
    let entries = feedback::read_import(existing.as_ref(), &name, &text::decode(&bytes), &place.user()?)?;
    let store = existing.map_or_else(|| Store::open(&place.home.data), Ok)?;
    let new = store.append(&place.repository()?, &entries)?;
    print_imported(&Imported { imported: new, already_known: entries.len() - new }, output)
}

pub(super) fn print_imported(result: &Imported, output: PlainOutput) -> Result<()> {
    output.print(result, |it, _| {
        format!("Imported {}; {} already known.\n", text::count(it.imported, "outcome"), it.already_known)
    })
}

pub(super) fn print_undone(result: &Undone, output: PlainOutput) -> Result<()> {
    output.print(result, |it, _| format!("Took back the last change to {}.\n", it.undone))
}

pub(super) fn print_feedback(report: &Report, change_digest: &str, output: PlainOutput) -> Result<()> {
    let unreviewed =
        || Error::input(format!("no engine reviewed run {}, so its prediction was not compared", report.run));
    let comparison = report.prediction.as_ref().ok_or_else(unreviewed)?;
    output::print(&match output.format {
        PlainFormat::Text => report::feedback_block(&report.run, change_digest, comparison),
        PlainFormat::Json => report::json(comparison),
    })
}

fn export_guardian(place: &Place, output: PlainOutput) -> Result<()> {
    let root = Repository::discover(&place.dir)?.map_or(place.dir.clone(), |repository| repository.root().to_owned());
    let path = root.join(GUARDIAN_FILE);
    // A checkout could make the file or its folder a symbolic link, and so have a file of the user's overwritten.
    if path.ancestors().take(2).any(Path::is_symlink) {
        return Err(Error::input(format!(
            "{} is reached through a symbolic link, and was not written",
            path.display()
        )));
    }
    let _ = path.parent().map(std::fs::create_dir_all);
    output::write_file(&path, &report::guardian(&place.knowledge()?))?;
    output.print(&json!({ "created": [path] }), |_, _| format!("Wrote {}\n", path.display()))
}
