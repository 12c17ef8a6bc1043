//! Roles that one process at a time may have. The system frees them however the process dies.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::model::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Role {
    Server,
    /// Runs queued jobs: the daemon, or `schedule run` when there is none.
    Queue,
}

pub(super) struct Lock {
    _file: File,
}

impl Lock {
    /// `None` if another process has the role.
    pub(super) fn take(folder: &Path, role: Role) -> Result<Option<Self>> {
        let path = folder.join(match role {
            Role::Server => "server.lock",
            Role::Queue => "queue.lock",
        });
        let failed = |cause| Error::failure(format!("{} cannot be locked: {cause}", path.display()));
        let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(failed(cause)),
        }
    }
}
