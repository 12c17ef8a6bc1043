//! The post-commit hook's queue. Each commit is reviewed by a process that outlives git, and a file lock makes those
//! processes run one at a time.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};

use super::{Place, output};
use crate::git::Repository;
use crate::model::{Error, Result, text};
use crate::store::Store;

/// The file that holds what the latest review printed, since there is no terminal to show it.
const LOG: &str = "post-commit.log";
const LOCK: &str = "post-commit.lock";

/// Starts `tribunal hook post-commit --queued COMMIT` with these further flags, and does not wait for it.
pub(super) fn queue(place: &Place, flags: &[std::ffi::OsString]) -> Result<()> {
    let repository = repository(place)?;
    // Nothing is queued while an operation such as a rebase is under way, as it runs the hook for
    // each commit it copies.
    if repository.operation()?.is_some() {
        return Ok(());
    }
    let commit = repository.commit_id("HEAD")?;
    Store::make_folder(&place.home.data)?;
    let start = || {
        let log = open(place, LOG)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["hook", "post-commit", "--queued", &commit]).args(flags);
        // The child must not inherit git's output, or whoever reads that output would wait for the review to end.
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).env_remove("GIT_INDEX_FILE").spawn()
    };
    start().map_err(unqueued)?;
    let commit = text::short_id(&commit);
    output::note(&format!("tribunal: a review of {commit} is queued; `tribunal list` shows it once it is done"));
    Ok(())
}

/// Waits for the reviews ahead of this one, and returns the lock file. The turn lasts as long as that file is open. It
/// returns `None` if the commit needs no review.
pub(super) fn take_turn(place: &Place, commit: &str) -> Result<Option<File>> {
    // A new session keeps Ctrl-C and the closing of the terminal from stopping this process.
    let _ = rustix::process::setsid();
    let turn = open(place, LOCK).and_then(|lock| lock.lock().map(|()| lock)).map_err(unqueued)?;
    if !repository(place)?.is_own_work(commit)? {
        return Ok(None);
    }
    open(place, LOG).and_then(|log| log.set_len(0)).map_err(unqueued)?;
    Ok(Some(turn))
}

fn repository(place: &Place) -> Result<std::sync::Arc<Repository>> {
    Repository::discover(&place.dir)?.ok_or_else(|| Error::input("this is not a git repository"))
}

fn open(place: &Place, name: &str) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(place.home.data.join(name))
}

fn unqueued(cause: io::Error) -> Error {
    Error::failure(format!("the review cannot be queued: {cause}"))
}
