//! The report as a GitLab Code Quality artifact.

use serde_json::{Value, json};

use super::diagnostic::{self, Diagnostic};
use crate::model::{Report, Severity};

pub(super) fn gitlab(report: &Report) -> String {
    super::json(&diagnostic::diagnostics(report).iter().map(issue).collect::<Vec<_>>())
}

fn issue(diagnostic: &Diagnostic) -> Value {
    let (first, last) = diagnostic.lines.unwrap_or((1, 1));
    // A merge request lists only the description, and a verdict says little without its reasons.
    let description = match diagnostic.finding {
        Some(_) => diagnostic.title(),
        None => format!("{}: {}", diagnostic.title(), diagnostic.details().join("; ")),
    };
    json!({
        "type": "issue",
        "description": description,
        "content": {"body": diagnostic.markdown()},
        "check_name": format!("tribunal/{}", diagnostic.rule),
        "fingerprint": diagnostic.fingerprint,
        "severity": match diagnostic.severity {
            Severity::Critical => "blocker",
            Severity::High => "critical",
            Severity::Medium => "major",
            Severity::Low => "minor",
            Severity::Info => "info",
        },
        "location": {"path": diagnostic.path, "lines": {"begin": first, "end": last}},
    })
}
