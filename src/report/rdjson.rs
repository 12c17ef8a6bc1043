//! The report in reviewdog's diagnostic format.

use serde_json::{Value, json};

use super::diagnostic::{self, Diagnostic, Level};
use crate::model::Report;

pub(super) fn rdjson(report: &Report) -> String {
    let diagnostics: Vec<Value> = diagnostic::diagnostics(report).iter().map(entry).collect();
    super::json(&json!({"source": {"name": "tribunal"}, "diagnostics": diagnostics}))
}

fn entry(diagnostic: &Diagnostic) -> Value {
    let mut location = json!({"path": diagnostic.path});
    if let Some((first, last)) = diagnostic.lines {
        location["range"] = json!({"start": {"line": first}, "end": {"line": last}});
    }
    let severity = match diagnostic.level {
        Level::Error => "ERROR",
        Level::Warning => "WARNING",
        Level::Note => "INFO",
    };
    // reviewdog posts the message as a comment, where it is read as Markdown.
    let message = diagnostic.markdown();
    json!({"message": message, "location": location, "severity": severity, "code": {"value": diagnostic.rule}})
}
