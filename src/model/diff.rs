//! A run's change as it is kept for display.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, DiffLine, FileChange, LineKind, Rubric};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct RunDiff {
    files: Vec<ShownFile>,
    rubric: Rubric,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct ShownFile {
    path: String,
    old_path: Option<String>,
    note: Option<String>,
    /// Empty for files that no engine is sent, such as lock files and the policy.
    hunks: Vec<Vec<ShownLine>>,
}

/// The marker (a space, `+` or `-`), the old number, the new number and the text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct ShownLine(char, Option<u32>, Option<u32>, String);

impl RunDiff {
    /// The change must have its secrets masked.
    pub(crate) fn new(change: &Change, rubric: &Rubric) -> Self {
        let line = |line: &DiffLine| {
            let (old, new) = (line.kind != LineKind::Added, line.kind != LineKind::Removed);
            ShownLine(line.kind.marker(), old.then_some(line.old), new.then_some(line.new), line.text.clone())
        };
        let file = |file: &FileChange| ShownFile {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            note: file.note(),
            hunks: match file.is_in_scope() {
                true => file.hunks.iter().map(|hunk| hunk.lines.iter().map(line).collect()).collect(),
                false => Vec::new(),
            },
        };
        Self { files: change.files.iter().map(file).collect(), rubric: rubric.clone() }
    }
}
