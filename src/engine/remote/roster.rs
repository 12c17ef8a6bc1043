//! Who is there: entries in a bucket, which expire unless they are written again.

use futures::future::try_join_all;

use super::address::Nats;
use super::link::{self, Link};
use super::wire::{self, Fault};
use crate::model::{Error, FleetView, Result, Shortage, Sorting, WorkerView};

/// Any other key is a worker's.
const SHORTAGES: &str = "daemon";

#[derive(Default)]
pub(super) struct Roster {
    pub(super) workers: Vec<WorkerView>,
    /// About workers whose entries cannot be read.
    pub(super) problems: Vec<String>,
    shortages: Vec<Shortage>,
}

impl Link {
    pub(super) async fn roster(&self) -> Result<Roster, Fault> {
        let subjects = link::subjects(&self.presence.stream, ">").await?;
        let keys: Vec<&str> = subjects.iter().filter_map(|it| it.strip_prefix(&self.presence.prefix)).collect();
        let values = try_join_all(keys.iter().map(|key| self.presence.get(*key))).await.map_err(Fault::passing)?;
        let mut roster = Roster::default();
        for (key, value) in keys.into_iter().zip(values) {
            let Some(value) = value else { continue };
            if key == SHORTAGES {
                roster.shortages = wire::decode(&value).unwrap_or_default();
                continue;
            }
            match wire::decode(&value) {
                Ok(worker) => roster.workers.push(worker),
                Err(cause) => roster.problems.push(format!("the worker {key} gets no calls: {cause}")),
            }
        }
        roster.workers.order_by(|a, b| a.name.cmp(&b.name));
        roster.problems.sort();
        Ok(roster)
    }

    pub(super) async fn announce(&self, key: &str, worker: &WorkerView) -> Result<(), Fault> {
        self.presence.put(key, wire::encode(worker).into()).await.map(drop).map_err(Fault::passing)
    }

    pub(super) async fn announce_shortages(&self, shortages: &[Shortage]) -> Result<(), Fault> {
        self.presence.put(SHORTAGES, wire::encode(&shortages).into()).await.map(drop).map_err(Fault::passing)
    }
}

/// The fleet as any machine can see it.
pub(crate) async fn inspect_fleet(nats: &Nats) -> Result<FleetView> {
    let link = Link::open(nats, "tribunal doctor").await?;
    let roster = link.roster().await.map_err(|cause| Error::failure(format!("workers cannot be listed: {cause}")))?;
    let Roster { workers, mut problems, shortages } = roster;
    problems.extend(link.check_version().await.err().map(|fault| fault.to_string()));
    Ok(FleetView { server: link.server, workers, waiting: shortages, problems })
}
