//! Joins two successive patches of one file, as in a series of commits, without the file itself.

use crate::change::hunks::HunkBuilder;
use crate::model::{Hunk, LineKind};

/// Beyond this, the gaps between hunks would take too much memory.
const MAX_LINES: u32 = 1_000_000;

/// A line of the file before, between or after both patches. No hunk shows one without text.
type Cell<'a> = (LineKind, Option<&'a str>);

/// `None` if the second patch does not fit the result of the first.
pub(super) fn compose(first: &[Hunk], second: &[Hunk]) -> Option<Vec<Hunk>> {
    let mut earlier = spread(first)?.into_iter().peekable();
    let mut cells: Vec<Cell> = Vec::new();
    for (kind, text) in spread(second)? {
        cells.extend(std::iter::from_fn(|| earlier.next_if(|(kind, _)| *kind == LineKind::Removed)));
        if kind == LineKind::Added {
            cells.push((kind, text));
            continue;
        }
        let (earlier_kind, earlier_text) = earlier.next().unwrap_or((LineKind::Context, None));
        if text.zip(earlier_text).is_some_and(|(a, b)| a != b) {
            return None;
        }
        match (earlier_kind, kind) {
            (LineKind::Added, LineKind::Removed) => {}
            (_, LineKind::Removed) => cells.push((kind, text)),
            _ => cells.push((earlier_kind, text.or(earlier_text))),
        }
    }
    cells.extend(earlier);
    Some(gather(&cells))
}

/// Every line from the top of the file to the end of the last hunk.
fn spread(hunks: &[Hunk]) -> Option<Vec<Cell<'_>>> {
    let mut cells = Vec::new();
    let mut next_old = 1;
    for line in hunks.iter().flat_map(|hunk| &hunk.lines) {
        let gap = line.old.checked_sub(next_old).filter(|_| line.old <= MAX_LINES)?;
        cells.extend(std::iter::repeat_n((LineKind::Context, None), gap as usize));
        cells.push((line.kind, Some(line.text.as_str())));
        next_old = line.old + u32::from(line.kind != LineKind::Added);
    }
    Some(cells)
}

fn gather(cells: &[Cell]) -> Vec<Hunk> {
    let (mut old, mut new) = (1, 1);
    let mut hunks = Vec::new();
    for run in cells.chunk_by(|a, b| a.1.is_some() == b.1.is_some()) {
        let mut builder = HunkBuilder::new(old, new);
        for (kind, text) in run {
            if let Some(text) = text {
                builder.push(*kind, text);
            }
            old += u32::from(*kind != LineKind::Added);
            new += u32::from(*kind != LineKind::Removed);
        }
        hunks.extend(Some(builder.finish()).filter(|hunk| hunk.size() > 0));
    }
    hunks
}
