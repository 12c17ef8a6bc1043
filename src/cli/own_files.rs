//! Gathers the files that a command line names, redirections included.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use super::args::{Cli, Command, ReportOutput};
use super::daemon::DaemonCommand;
use crate::change::OwnFiles;

pub(super) struct NamedFiles {
    config: Vec<Metadata>,
    /// The metadata of the input files, taken before the command read them.
    read: Vec<Metadata>,
    written: Vec<PathBuf>,
    /// Whether redirected output counts among the command's own files. What other commands print, such as the manual,
    /// may well be meant for a commit.
    prints_a_report: bool,
}

impl NamedFiles {
    pub(super) fn of(cli: &Cli) -> Self {
        let outputs = |output: &ReportOutput| output.outputs.iter().map(|(_, path)| path.clone()).collect::<Vec<_>>();
        let mut read = Vec::new();
        let written = match &cli.command {
            Command::Review(args) => {
                let results = args.sarif.iter().chain(&args.junit).chain(&args.cargo_json);
                read.extend(results.chain(&args.rubric).chain(&args.replay).flat_map(|path| at(path)));
                read.extend(args.target.diff.iter().flat_map(|path| patch_at(path)));
                Some(outputs(&args.output).into_iter().chain(args.record.clone()).collect())
            }
            Command::Show { output, .. } => Some(outputs(output)),
            Command::Daemon(DaemonCommand::Submit(args)) => Some(outputs(&args.output)),
            Command::Audit(_) | Command::Gate(_) | Command::Signoff(_) | Command::Advise(_) => Some(Vec::new()),
            _ => None,
        };
        Self {
            config: cli.config.iter().flat_map(|path| at(path)).collect(),
            read,
            prints_a_report: written.is_some(),
            written: written.unwrap_or_default(),
        }
    }

    pub(super) fn own_files(&self, data: &Path) -> OwnFiles {
        OwnFiles::new(data, self.config.iter().chain(&self.now()))
    }

    /// Records the files after a command has succeeded, so that later commands leave them out of a change. If recording
    /// fails, they are merely taken as part of the change.
    pub(super) fn remember(&self, own: &OwnFiles) {
        if let Err(cause) = own.remember(&self.now()) {
            tracing::debug!(%cause, "the command's own files were not noted");
        }
    }

    fn now(&self) -> Vec<Metadata> {
        let mut files = self.read.clone();
        files.extend(self.written.iter().flat_map(|path| at(path)));
        if self.prints_a_report {
            files.extend(behind(io::stdout().as_fd()));
            files.extend(behind(io::stderr().as_fd()));
        }
        files
    }
}

/// The metadata of the file at `path`. For a symbolic link, it gives that of both the link and its target.
fn at(path: &Path) -> Vec<Metadata> {
    let found = [fs::symlink_metadata(path), fs::metadata(path)].into_iter().flatten();
    found.filter(|about| about.is_file() || about.is_symlink()).collect()
}

fn patch_at(path: &Path) -> Vec<Metadata> {
    if path == Path::new("-") { Vec::from_iter(behind(io::stdin().as_fd())) } else { at(path) }
}

/// The file that a stream is redirected to or from.
fn behind(stream: BorrowedFd) -> Option<Metadata> {
    File::from(stream.try_clone_to_owned().ok()?).metadata().ok().filter(Metadata::is_file)
}
