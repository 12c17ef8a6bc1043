//! The result of `--dry-run`.

use serde::Serialize;

use super::{Depth, Reason, Risk, Role};

#[derive(Debug, Serialize)]
pub(crate) struct Plan {
    pub(crate) description: String,
    pub(crate) lines: usize,
    pub(crate) risk: Risk,
    pub(crate) depth: Depth,
    pub(crate) panel: Vec<String>,
    pub(crate) refusal: Option<Reason>,
    /// Cross-examination depends on the findings, and so is not among these.
    pub(crate) calls: Vec<PlannedCall>,
}

#[derive(Debug, Serialize)]
pub(crate) struct PlannedCall {
    pub(crate) engine: String,
    pub(crate) model: Option<String>,
    pub(crate) destination: String,
    pub(crate) billing: String,
    pub(crate) role: Role,
    pub(crate) files: Vec<String>,
    /// The engine can also read other files of the snapshot.
    pub(crate) reads_repository: bool,
    pub(crate) estimated_tokens: usize,
    pub(crate) prompt: String,
}
