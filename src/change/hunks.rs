//! Computes hunks from two texts. Git is not asked, so no setting or attribute can hide a line.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::model::{DiffLine, Hunk, LineKind};

const CONTEXT: u32 = 3;

pub(crate) fn between(old: &str, new: &str) -> Vec<Hunk> {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let edits: Vec<imara_diff::Hunk> = diff.hunks().collect();
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());

    let near = |a: &imara_diff::Hunk, b: &imara_diff::Hunk| b.before.start - a.before.end <= 2 * CONTEXT;
    let hunk = |group: &[imara_diff::Hunk]| {
        let lead = group[0].before.start.min(CONTEXT);
        let mut hunk = HunkBuilder::new(group[0].before.start - lead + 1, group[0].after.start - lead + 1);
        let mut next = group[0].before.start - lead;
        for edit in group {
            hunk.extend(LineKind::Context, &old, next..edit.before.start);
            hunk.extend(LineKind::Removed, &old, edit.before.clone());
            hunk.extend(LineKind::Added, &new, edit.after.clone());
            next = edit.before.end;
        }
        hunk.extend(LineKind::Context, &old, next..next + CONTEXT);
        hunk.finish()
    };
    edits.chunk_by(near).map(hunk).collect()
}

/// Numbers the lines of a hunk as they are added.
pub(super) struct HunkBuilder {
    old: u32,
    new: u32,
    lines: Vec<DiffLine>,
}

impl HunkBuilder {
    pub(super) fn new(old: u32, new: u32) -> Self {
        Self { old, new, lines: Vec::new() }
    }

    pub(super) fn push(&mut self, kind: LineKind, text: &str) {
        self.lines.push(DiffLine { kind, old: self.old, new: self.new, text: text.to_owned() });
        self.old += u32::from(kind != LineKind::Added);
        self.new += u32::from(kind != LineKind::Removed);
    }

    fn extend(&mut self, kind: LineKind, lines: &[&str], range: Range<u32>) {
        for text in range.filter_map(|index| lines.get(index as usize)) {
            self.push(kind, text);
        }
    }

    pub(super) fn finish(self) -> Hunk {
        Hunk { lines: self.lines, layout_only: false }
    }
}
