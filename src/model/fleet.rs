//! The workers that make a daemon's engine calls. Programs depend on these fields.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a worker's engine must share with the daemon's to answer for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct EngineIdentity {
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) family: String,
    /// Null leaves the choice to the program.
    pub(crate) model: Option<String>,
}

impl fmt::Display for EngineIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.model.as_ref().map_or("no model named".to_owned(), |model| format!("model {model}"));
        write!(f, "{} (kind {}, family {}, {model})", self.name, self.kind, self.family)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Worker"))]
pub(crate) struct WorkerView {
    /// Its host and process id.
    pub(crate) name: String,
    pub(crate) version: String,
    /// The most calls that it makes at once.
    pub(crate) concurrency: usize,
    pub(crate) running: usize,
    /// One entry for each model of each engine.
    pub(crate) engines: Vec<EngineIdentity>,
}

/// Jobs that wait for an engine which no worker has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Shortage {
    /// Null when no panel is named, so that any engine would do.
    pub(crate) engine: Option<EngineIdentity>,
    pub(crate) jobs: Vec<String>,
    pub(crate) message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Fleet"))]
pub(crate) struct FleetView {
    /// The NATS server, without any login.
    pub(crate) server: String,
    pub(crate) workers: Vec<WorkerView>,
    pub(crate) waiting: Vec<Shortage>,
    pub(crate) problems: Vec<String>,
}

impl EngineIdentity {
    pub(crate) fn is_offered_by(&self, workers: &[WorkerView]) -> bool {
        workers.iter().any(|worker| worker.engines.contains(self))
    }
}
