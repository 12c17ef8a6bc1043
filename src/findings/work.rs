//! A change as a set of hashed lines, which identifies a line of work under any name.

use std::collections::{BTreeSet, HashMap};

use crate::change::classify::{extension, role_of};
use crate::change::code::squeeze;
use crate::change::syntax::tokens::{hash, without_comment};
use crate::model::{Change, DiffLine, FileRole, LineKind};

/// An added or removed line of code.
pub(super) struct WorkLine<'a> {
    pub(super) path: &'a str,
    pub(super) line: &'a DiffLine,
    /// A hash of the text and of which copy of that text this is. It holds no path, so it survives a rename.
    pub(super) hash: u32,
    /// The hash of the last copy. Copies cannot be told apart, so if that one is new, any may be.
    pub(super) last_copy: u32,
}

/// A hash of each version that the change pins. Lock files have no work lines, since tools rewrite them at will.
pub(super) fn bumps(change: &Change) -> BTreeSet<u32> {
    let pins = change.dependencies().map(|it| format!("{} {}", it.name, it.to.as_deref().unwrap_or_default()));
    pins.map(|pin| hash(&pin)).collect()
}

/// Comments and spacing are left out, since they cure nothing. Indentation counts where it is syntax.
pub(super) fn work_lines(change: &Change) -> Vec<WorkLine<'_>> {
    let mut copies: HashMap<u32, u32> = HashMap::new();
    let mut found = Vec::new();
    for file in change.files.iter().filter(|file| !matches!(role_of(&file.path), FileRole::Lock | FileRole::Policy)) {
        let is_indented = matches!(extension(&file.path), "py" | "pyi" | "yaml" | "yml");
        for line in file.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != LineKind::Context) {
            let code = without_comment(&file.path, &line.text);
            if code.contains(char::is_alphanumeric) {
                let indent = if is_indented { code.len() - code.trim_start().len() } else { 0 };
                let text = hash(&format!("{}{indent} {}", line.kind.marker(), squeeze(code)));
                let copy = copies.entry(text).and_modify(|copy| *copy += 1).or_default();
                found.push((file.path.as_str(), line, text, *copy));
            }
        }
    }
    let work_line = |(path, line, text, copy): (_, _, u32, u32)| WorkLine {
        path,
        line,
        hash: text.wrapping_add(copy),
        last_copy: text.wrapping_add(copies[&text]),
    };
    found.into_iter().map(work_line).collect()
}
