//! Makes the report of a narrowed review or of an audit's part say that it is not of a whole change.

use super::prepare::scope::Scope;
use crate::model::{Cause, Coverage, Extent, FileChange, FileSummary, Reason, Report, Sorting, text};

/// Its verdict is then at best `NEEDS_HUMAN`, wherever it is shown.
pub(super) fn qualify(report: &mut Report, scope: &Scope) {
    let message = match scope.extent {
        None => return,
        Some(Extent::Narrowed) => {
            let taken = report.change.files.len();
            report.change.files.extend(scope.unmasked.beside.iter().map(left_out));
            report.change.files.order_by(|a, b| a.path.cmp(&b.path));
            let all = text::count(report.change.files.len(), "changed file");
            format!("--path selected {taken} of {all}, and a narrowed review cannot approve a change")
        }
        Some(Extent::Audit) => {
            forget_merging(report);
            "this review is part of an audit, and an audit cannot approve a change".to_owned()
        }
    };
    report.reasons.push(Reason::of(Cause::NotAWholeChange, message));
    // A prediction is for a whole change, and comparing it with less would teach the wrong lesson.
    report.prediction = None;
}

fn left_out(file: &FileChange) -> FileSummary {
    FileSummary {
        path: file.path.clone(),
        old_path: file.old_path.clone(),
        added: file.tally().added,
        removed: file.tally().removed,
        reviewed: false,
        coverage: Some(Coverage::Unread),
        status: file.status,
        content: file.content,
        role: file.role,
        note: Some("left out by --path".to_owned()),
    }
}

/// Drops what makes sense only for a change that someone wants to merge.
fn forget_merging(report: &mut Report) {
    report.reasons.retain(|it| !matches!(it.cause(), Some(Cause::Split | Cause::RubricFailed | Cause::HumanPath)));
    report.warnings.retain(|warning| warning.code != "large_change");
    report.change.split_plan.clear();
}
