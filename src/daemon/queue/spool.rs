//! A patch that holds a secret stays out of the store and its backups. It waits in a private file,
//! unmasked so that the secrets check finds it, and only until its job ends.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use crate::daemon::Daemon;
use crate::model::{Error, Job, Result};
use crate::store::{Store, unwritable};

/// Another process may have written a file and not yet stored its job.
const GRACE: Duration = Duration::from_mins(1);

fn folder(daemon: &Daemon) -> PathBuf {
    daemon.folder.join("spool")
}

pub(super) fn keep(daemon: &Daemon, id: &str, patch: &str) -> Result<()> {
    let folder = folder(daemon);
    Store::make_folder(&folder)?;
    let write = || {
        let mut file = File::create_new(folder.join(id))?;
        file.write_all(patch.as_bytes())?;
        file.sync_all()?;
        File::open(&folder)?.sync_all()
    };
    write().map_err(|cause| unwritable(&folder, &cause))
}

pub(super) fn patch(daemon: &Daemon, job: &Job) -> Result<String> {
    let patch = daemon.store.patch(job)?.or_else(|| fs::read_to_string(folder(daemon).join(&job.id)).ok());
    patch.ok_or_else(|| Error::input("the diff held a secret, so it was not kept").hint("submit it again"))
}

pub(super) fn discard(daemon: &Daemon, id: &str) {
    let _ = fs::remove_file(folder(daemon).join(id));
}

/// Removes what a crash left behind.
pub(super) fn sweep(daemon: &Daemon) {
    for entry in fs::read_dir(folder(daemon)).into_iter().flatten().flatten() {
        let id = entry.file_name().to_string_lossy().into_owned();
        let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if daemon.store.job(&id).is_ok_and(|job| job.map_or(age > Some(GRACE), |job| job.state.has_ended())) {
            discard(daemon, &id);
        }
    }
}
