//! Where in the diff a forge will take a comment.

use crate::model::{Finding, RunDiff, ShownLine, Side};

#[derive(Clone, Debug)]
pub(super) struct Anchor {
    pub(super) path: String,
    /// The same as `path` unless the file was renamed.
    pub(super) old_path: String,
    pub(super) side: Side,
    pub(super) first: u32,
    pub(super) last: u32,
    /// The numbers of the last line, on each side that has it.
    pub(super) old_line: Option<u32>,
    pub(super) new_line: Option<u32>,
    pub(super) lines: Vec<String>,
}

impl Anchor {
    /// `None` unless all of the finding's lines lie in one hunk.
    pub(super) fn of(finding: &Finding, diff: &RunDiff) -> Option<Self> {
        let file = diff.file(&finding.path)?;
        let (side, first, last) = (finding.side, finding.line, finding.end_line.max(finding.line));
        let is_covered = |ShownLine(_, old, new, _): &&ShownLine| {
            if side == Side::New { new } else { old }.is_some_and(|number| (first..=last).contains(&number))
        };
        let mut in_hunks = file.hunks.iter().map(|hunk| hunk.iter().filter(is_covered).collect::<Vec<_>>());
        let lines = in_hunks.find(|lines| lines.len() == (last - first) as usize + 1)?;
        let ShownLine(_, old_line, new_line, _) = **lines.last()?;
        Some(Self {
            path: file.path.clone(),
            old_path: file.old_path.clone().unwrap_or(file.path.clone()),
            side,
            first,
            last,
            old_line,
            new_line,
            lines: lines.iter().map(|line| line.3.clone()).collect(),
        })
    }
}
