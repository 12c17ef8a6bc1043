//! A run's change as it is kept for display.

use serde::{Deserialize, Serialize};

use super::{Change, DiffLine, FileChange, LineKind, Rubric};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RunDiff {
    files: Vec<ShownFile>,
    rubric: Rubric,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ShownFile {
    pub(crate) path: String,
    pub(crate) old_path: Option<String>,
    note: Option<String>,
    /// Empty for files that no engine is sent, such as generated files and the policy.
    pub(crate) hunks: Vec<Vec<ShownLine>>,
}

/// The marker (a space, `+` or `-`), the old number, the new number and the text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ShownLine(pub(crate) char, pub(crate) Option<u32>, pub(crate) Option<u32>, pub(crate) String);

impl RunDiff {
    pub(crate) fn file(&self, path: &str) -> Option<&ShownFile> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The caller must already have masked the secrets in `change`.
    pub(crate) fn new(change: &Change, rubric: &Rubric) -> Self {
        let line = |line: &DiffLine| {
            let (old, new) = (line.kind != LineKind::Added, line.kind != LineKind::Removed);
            ShownLine(line.kind.marker(), old.then_some(line.old), new.then_some(line.new), line.text.clone())
        };
        let file = |file: &FileChange| ShownFile {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            note: file.note(),
            hunks: match file.is_for_engines() || file.is_layout_only() {
                true => file.hunks.iter().map(|hunk| hunk.lines.iter().map(line).collect()).collect(),
                false => Vec::new(),
            },
        };
        Self { files: change.files.iter().map(file).collect(), rubric: rubric.clone() }
    }
}
