//! An audit: files reviewed as they stand, in parts.

use serde::Serialize;

use super::{Allowance, Coverage, Finding, Forecast, Reason, Risk, named_enum};

/// The line of work of every audit.
pub(crate) const AUDIT_LINEAGE: &str = "audit";

named_enum! {
    /// What a run covers when that is not a whole change. Such a run never counts for the gate.
    Extent {
        /// The files of a change that `--path` names.
        Narrowed = "NARROWED",
        /// One part of an audit.
        Audit = "AUDIT",
    }
}

/// Files that are reviewed together, in one run.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct AuditPart {
    pub(crate) title: String,
    pub(crate) risk: Risk,
    /// What makes the risk high, such as "payments".
    pub(crate) areas: Vec<&'static str>,
    pub(crate) lines: usize,
    #[serde(skip)]
    pub(crate) bytes: usize,
    pub(crate) files: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct AuditedFile {
    pub(crate) path: String,
    pub(crate) coverage: Coverage,
    /// The id of the run that read the file, if one did.
    pub(crate) run: Option<String>,
    /// Why the file does not count as read.
    pub(crate) note: Option<String>,
}

/// The result of `audit --dry-run`.
#[derive(Debug, Serialize)]
pub(crate) struct AuditPlan {
    pub(crate) description: String,
    pub(crate) panel: Vec<String>,
    /// The expected cost. It leaves out cross-examination, which depends on the findings.
    pub(crate) estimate: Forecast,
    pub(crate) budget: Allowance,
    /// The parts to review, the riskiest first.
    pub(crate) parts: Vec<AuditPart>,
    /// The files that are in no part, because an earlier audit read them or because they cannot be audited.
    pub(crate) other_files: Vec<AuditedFile>,
}

#[derive(Debug, Serialize)]
pub(crate) struct AuditReport {
    pub(crate) description: String,
    pub(crate) repository: String,
    pub(crate) simulated: bool,
    /// Whether the panel has read every file that can be audited.
    pub(crate) complete: bool,
    /// Why the audit stopped before it had reviewed every part.
    pub(crate) stopped: Option<String>,
    /// How many files can be audited, and have not been.
    pub(crate) files_left: usize,
    pub(crate) budget: Allowance,
    pub(crate) spent: Allowance,
    /// The runs that were made this time.
    pub(crate) runs: Vec<String>,
    pub(crate) warnings: Vec<Reason>,
    /// The reported findings, the gravest first. They include those that earlier audits raised in
    /// files that have not changed since.
    pub(crate) findings: Vec<Finding>,
    pub(crate) held: Vec<Finding>,
    pub(crate) files: Vec<AuditedFile>,
}
