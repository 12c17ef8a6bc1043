//! The snapshots that a worker has fetched.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::engine::Workspace;
use crate::engine::remote::archive::Unpacked;
use crate::engine::remote::link::{self, Link};
use crate::engine::remote::locked;
use crate::engine::remote::wire::{Fault, SnapshotRef};
use crate::sys::keyed::KeyedLocks;
use crate::sys::task;

const PREFIX: &str = "tribunal-worker-";
const KEPT: usize = 32;
const KEPT_FOR: Duration = Duration::from_mins(30);

pub(super) struct Snapshots {
    /// The most recently used first.
    kept: Mutex<Vec<Kept>>,
    fetching: KeyedLocks,
    root: PathBuf,
    _folder: TempDir,
    /// Tells other workers that the folder is in use.
    _lock: File,
}

struct Kept {
    sha256: String,
    tree: Arc<Unpacked>,
    used: Instant,
}

impl Snapshots {
    pub(super) fn new() -> io::Result<Self> {
        remove_abandoned();
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir()?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        let root = folder.path().canonicalize()?.join("snapshots");
        fs::create_dir(&root)?;
        Ok(Self { kept: Mutex::default(), fetching: KeyedLocks::default(), root, _folder: folder, _lock: lock })
    }

    pub(super) async fn get(&self, link: &Link, snapshot: &SnapshotRef) -> Result<Workspace, Fault> {
        let sha256 = &snapshot.sha256;
        let _fetching = self.fetching.hold(sha256).await;
        let known = locked(&self.kept).extract_if(.., |kept| kept.sha256 == *sha256).next();
        let tree = match known {
            // Something may have cleaned the temporary folder.
            Some(kept) if kept.tree.root.exists() => kept.tree,
            _ => Arc::new(self.fetch(link, snapshot).await?),
        };
        locked(&self.kept).insert(0, Kept { sha256: sha256.clone(), tree: tree.clone(), used: Instant::now() });
        Ok(Workspace { digest: sha256.clone(), dir: Some(tree.root.clone()), tree })
    }

    async fn fetch(&self, link: &Link, snapshot: &SnapshotRef) -> Result<Unpacked, Fault> {
        let file = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.root)
            .and_then(|()| tempfile::tempfile_in(&self.root));
        let mut file = tokio::fs::File::from_std(file.map_err(Fault::passing)?);
        link::download(&link.snapshots, &snapshot.object, &mut file).await?;
        tracing::info!(sha256 = snapshot.sha256, "snapshot fetched");
        let (file, sha256) = (file.into_std().await, snapshot.sha256.clone());
        let root = self.root.join(format!("{:016x}", fastrand::u64(..)));
        task::on_thread(move || Unpacked::new(file, &sha256, root)).await.map_err(Fault::unusable)?
    }

    /// One that a call is using lasts until that call ends.
    pub(super) fn expire(&self) {
        let mut kept = locked(&self.kept);
        let fresh = kept.iter().take(KEPT).take_while(|kept| kept.used.elapsed() < KEPT_FOR).count();
        let stale = kept.split_off(fresh);
        if !stale.is_empty() {
            task::discard(stale);
        }
    }
}

/// What killed workers left. An empty folder may belong to one that has yet to lock it.
fn remove_abandoned() {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|about| about.is_dir() && about.uid() == user)
            && fs::read_dir(&path).is_ok_and(|mut inside| inside.next().is_some())
            && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = crate::sys::folder::remove(&path);
        }
    }
}
