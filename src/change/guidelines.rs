//! The project's own guidance for reviewers, as it stood before the change.

use std::collections::BTreeSet;

use super::roles::folders_above;
use crate::model::{Change, Result, Tree, text};

const NAMES: &[&str] = &["REVIEW.md", "AGENTS.md", "CLAUDE.md"];
const MAX_CHARS_EACH: usize = 12_000;
const MAX_CHARS: usize = 24_000;

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Guideline {
    pub(crate) path: String,
    pub(crate) text: String,
}

/// Guidelines at the root and in the folders of the changed files, the most general first.
pub(crate) fn read(change: &Change, base: &dyn Tree) -> Result<Vec<Guideline>> {
    let files = change.files.iter().filter(|file| file.is_in_scope());
    let folders: BTreeSet<&str> = files.flat_map(|file| folders_above(&file.path)).collect();
    let mut found: Vec<Guideline> = Vec::new();
    let mut room = MAX_CHARS;
    for path in folders.iter().flat_map(|folder| NAMES.iter().map(move |name| format!("{folder}{name}"))) {
        let source = base.read(&path)?;
        let text = text::shorten(source.whole().unwrap_or_default().trim(), room.min(MAX_CHARS_EACH));
        // One of these is often a copy of another, or a link to it.
        let is_repeat = NAMES.contains(&text.trim_start_matches('@')) || found.iter().any(|other| other.text == text);
        if room > 0 && !text.is_empty() && !is_repeat {
            room = room.saturating_sub(text.chars().count());
            found.push(Guideline { path, text: text.into_owned() });
        }
    }
    Ok(found)
}
