//! The daemon's side of the fleet: who is there, who waits for whom, and the snapshots on offer.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::jetstream::object_store::{InfoErrorKind, ObjectMetadata};
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::address::Nats;
use super::link::{Channel, Link, SNAPSHOT_LIFE};
use super::roster::Roster;
use super::wire::{Ending, Fault, SnapshotRef, ToWorker};
use super::{archive, locked};
use crate::config::EngineSpec;
use crate::engine::{Purse, Workspace};
use crate::model::{EngineIdentity, Error, FleetView, Result, Shortage, WorkerView, text};
use crate::sys::keyed::KeyedLocks;
use crate::sys::task;
use crate::sys::task::blocking;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const TROUBLE_SHOWN_FOR: Duration = Duration::from_secs(10);

pub(crate) struct Fleet {
    pub(super) link: Link,
    pub(super) redeliver_after: Duration,
    /// The daemon is stopping, and leaves its calls for its next start.
    pub(super) leaving: CancellationToken,
    /// The key is the id of a call that is being followed, or the name of a snapshot that is being packed.
    pub(super) locks: KeyedLocks,
    /// The versions of the engines' programs, as workers last reported them.
    pub(super) versions: Mutex<HashMap<String, String>>,
    /// One for each core, so that the first snapshots are ready early and not all of them late.
    packers: Semaphore,
    roster: Mutex<Roster>,
    needs: Mutex<Vec<Need>>,
    trouble: Mutex<Option<(Instant, String)>>,
}

/// Sends one job's calls to the fleet.
#[derive(Clone)]
pub(crate) struct Dispatch {
    pub(crate) fleet: Arc<Fleet>,
    pub(crate) job: String,
    pub(crate) batch: Option<String>,
    pub(crate) purse: Option<Arc<Purse>>,
}

/// An engine, or `None` for any, and the job that wants it.
type Need = (Option<EngineIdentity>, String);

/// Counts as a need until it is dropped.
pub(super) struct Wanting<'a>(&'a Fleet, Need);

impl Drop for Wanting<'_> {
    fn drop(&mut self) {
        let mut needs = locked(&self.0.needs);
        if let Some(at) = needs.iter().position(|need| *need == self.1) {
            needs.swap_remove(at);
        }
    }
}

impl Fleet {
    pub(crate) async fn join(nats: &Nats, redeliver_after: Duration, leaving: CancellationToken) -> Result<Arc<Self>> {
        let link = Link::open(nats, "tribunal daemon").await?;
        let failed = |cause| Error::failure(format!("JetStream cannot be used at {}: {cause}", link.server));
        link.declare_version().await.map_err(failed)?;
        let fleet = Arc::new(Self {
            roster: Mutex::new(link.roster().await.map_err(failed)?),
            link,
            redeliver_after,
            leaving,
            locks: KeyedLocks::default(),
            versions: Mutex::default(),
            packers: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            needs: Mutex::default(),
            trouble: Mutex::default(),
        });
        task::spawn(fleet.leaving.clone().run_until_cancelled_owned(fleet.clone().keep_looking()));
        Ok(fleet)
    }

    async fn keep_looking(self: Arc<Self>) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if !self.link.is_connected() {
                continue;
            }
            let looked = self.link.roster().await.map(|roster| *locked(&self.roster) = roster);
            if let Err(fault) = looked.and(self.link.announce_shortages(&self.shortages()).await) {
                self.complain(&fault);
                self.link.repair().await;
            }
        }
    }

    /// The calls that all workers together can make at once.
    pub(crate) fn capacity(&self) -> usize {
        locked(&self.roster).workers.iter().map(|worker| worker.concurrency).fold(0, usize::saturating_add)
    }

    pub(crate) fn view(&self) -> FleetView {
        let (waiting, roster) = (self.shortages(), locked(&self.roster));
        let trouble = match &*locked(&self.trouble) {
            _ if !self.link.is_connected() => Some("NATS cannot be reached; calls wait until it is back".to_owned()),
            Some((at, cause)) if at.elapsed() < TROUBLE_SHOWN_FOR => Some(format!("NATS failed: {cause}")),
            _ => None,
        };
        let problems = trouble.into_iter().chain(roster.problems.iter().cloned()).collect();
        FleetView { server: self.link.server.clone(), workers: roster.workers.clone(), waiting, problems }
    }

    pub(crate) fn shortages(&self) -> Vec<Shortage> {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        for (engine, job) in locked(&self.needs).iter().cloned() {
            wanted.entry(engine).or_default().insert(job);
        }
        let workers = &locked(&self.roster).workers;
        wanted.retain(|engine, _| !engine.as_ref().is_some_and(|engine| engine.is_offered_by(workers)));
        let shortage = |(engine, jobs): (Option<EngineIdentity>, BTreeSet<String>)| Shortage {
            message: explain(workers, engine.as_ref()),
            engine,
            jobs: jobs.into_iter().collect(),
        };
        wanted.into_iter().map(shortage).collect()
    }

    /// The names of those of `engines` that a worker has, once there is one.
    pub(crate) async fn offered(&self, job: &str, engines: &[&EngineSpec]) -> Vec<String> {
        let mut wanting = None;
        loop {
            let is_on_offer = |spec: &&&EngineSpec| spec.identity().is_offered_by(&locked(&self.roster).workers);
            let names: Vec<String> = engines.iter().filter(is_on_offer).map(|spec| spec.name.clone()).collect();
            if !names.is_empty() {
                return names;
            }
            wanting.get_or_insert_with(|| self.want(None, job));
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    pub(in crate::engine) fn version(&self, engine: &str) -> Option<String> {
        locked(&self.versions).get(engine).cloned()
    }

    pub(super) fn want(&self, engine: Option<EngineIdentity>, job: &str) -> Wanting<'_> {
        let need = (engine, job.to_owned());
        locked(&self.needs).push(need.clone());
        Wanting(self, need)
    }

    /// Reports a fault in something that will be tried again.
    pub(super) fn complain(&self, fault: &Fault) {
        let mut trouble = locked(&self.trouble);
        if self.link.is_connected() && trouble.as_ref().is_none_or(|(at, _)| at.elapsed() >= TROUBLE_SHOWN_FOR / 2) {
            tracing::warn!(%fault, "NATS failed; trying again");
            *trouble = Some((Instant::now(), fault.to_string()));
        }
    }

    pub(in crate::engine) async fn release(&self, id: &str) {
        self.link.signal(Channel::Worker(id), &ToWorker::Release).await;
    }

    /// The call is withdrawn in the background, so that a job can be cancelled while the server is down.
    pub(super) fn withdraw(self: &Arc<Self>, id: String) {
        let fleet = self.clone();
        task::spawn(self.leaving.clone().run_until_cancelled_owned(async move {
            while fleet.link.end(&id, &Ending::Withdrawn).await.is_err() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            fleet.release(&id).await;
        }));
    }

    /// Packs and stores the snapshot, unless the server has it with half its life to go.
    pub(super) async fn offer(&self, workspace: &Workspace) -> Result<SnapshotRef, Fault> {
        // Another release may mask other secrets.
        let object = text::digest([env!("CARGO_PKG_VERSION"), &workspace.digest]);
        let _packing = self.locks.hold(&object).await;
        let oldest = Timestamp::now().as_second() - (SNAPSHOT_LIFE / 2).as_secs().cast_signed();
        match self.link.snapshots.info(&object).await {
            Ok(info) if !info.deleted && info.modified.is_some_and(|at| at.unix_timestamp() > oldest) => {
                return Ok(SnapshotRef { object, sha256: info.description.unwrap_or_default() });
            }
            Err(cause) if cause.kind() != InfoErrorKind::NotFound => return Err(Fault::passing(cause)),
            _ => {}
        }
        let (tree, _packer) = (workspace.tree.clone(), self.packers.acquire().await);
        let (file, sha256) = blocking(move || archive::pack(tree.as_ref())).await.map_err(Fault::unusable)?;
        let about = ObjectMetadata { name: object.clone(), description: Some(sha256.clone()), ..Default::default() };
        let stored =
            self.link.snapshots.put(about, &mut tokio::fs::File::from_std(file)).await.map_err(Fault::passing)?;
        tracing::debug!(sha256, bytes = stored.size, "snapshot packed");
        Ok(SnapshotRef { object, sha256 })
    }
}

fn explain(workers: &[WorkerView], wanted: Option<&EngineIdentity>) -> String {
    let Some(wanted) = wanted else {
        return "waiting for a worker: no worker has any engine of the daemon's configuration".to_owned();
    };
    let namesake = workers.iter().find_map(|worker| {
        let engine = worker.engines.iter().find(|engine| engine.name == wanted.name)?;
        Some(format!("; {} has {engine}, which is not the same", worker.name))
    });
    format!("waiting for {wanted}, which no worker has{}", namesake.unwrap_or_default())
}
