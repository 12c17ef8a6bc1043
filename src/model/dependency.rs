//! What a change of a lock file amounts to.

use serde::{Deserialize, Serialize};

use super::{Cause, DiffLine};

/// A package that a lock file adds, removes or moves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Dependency {
    /// The lock file.
    pub(crate) path: String,
    pub(crate) name: String,
    /// Null for a version that is added.
    pub(crate) from: Option<String>,
    /// Null for a version that is removed. It equals `from` if only the source or a checksum changed.
    pub(crate) to: Option<String>,
    /// Where it is fetched from. Null if the lock file does not say.
    pub(crate) source: Option<String>,
}

impl Dependency {
    /// "1.0.0 → 1.0.1", "added 1.0.0" or "removed 1.0.0".
    pub(crate) fn movement(&self) -> String {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) if from == to => format!("{to}, with another source or checksum"),
            (Some(from), Some(to)) => format!("{from} → {to}"),
            (None, Some(to)) => format!("added {to}"),
            (from, None) => format!("removed {}", from.as_deref().unwrap_or_default()),
        }
    }
}

/// What a change does to one lock file. Secrets are masked in all of its text.
#[derive(Clone, Debug, Default)]
pub(crate) struct LockChange {
    pub(crate) dependencies: Vec<Dependency>,
    /// What engines are sent in the place of the changed lines. Empty if the file could not be read as packages.
    pub(crate) summary: Vec<DiffLine>,
    /// The changes that a person has to look at, such as a new source or checksum, each with its cause.
    pub(crate) doubts: Vec<(Cause, String)>,
}
