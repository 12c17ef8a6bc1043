//! Reads a patch as people save and paste it.

mod clean;
mod compose;
mod file;
mod mail;
mod sections;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::file::FilePatch;
use super::classify::role_of;
use crate::config::file::MIB;
use crate::model::{Commit, Content, Error, FileChange, FileStatus, Hunk, LineKind, Result, Side, Source, text};

pub(crate) const MAX_PATCH_BYTES: usize = 64 * MIB;

#[derive(Debug)]
pub(super) struct Patch {
    name: String,
    files: Vec<FilePatch>,
    pub(super) commits: Vec<Commit>,
    /// What `diff -r` names without showing it.
    pub(super) omitted: Vec<String>,
    pub(super) had_crlf: bool,
}

impl Patch {
    /// `name` is what errors call the patch.
    pub(super) fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        let cleaned = clean::clean(bytes);
        let split = sections::split(name, &cleaned.lines)?;
        let prose: Vec<String> = split.prose.iter().map(|line| text::decode(line).into_owned()).collect();
        if split.sections.is_empty() {
            return Err(match prose.iter().position(|line| !line.trim().is_empty()) {
                None => Error::input(format!("{name}: nothing to review: the patch is empty")),
                Some(line) => Error::at(name, line + 1, "this is not a unified diff: it has no file header")
                    .hint("make one with `git diff`, `git format-patch` or `diff -ruN`"),
            });
        }
        Ok(Self {
            name: name.to_owned(),
            files: split.sections.iter().map(|section| FilePatch::parse(name, section)).collect::<Result<_>>()?,
            commits: mail::commits(&prose),
            omitted: prose.iter().filter_map(|line| omitted_file(line)).collect(),
            had_crlf: cleaned.had_crlf,
        })
    }

    pub(super) fn for_git(&self) -> Vec<u8> {
        self.files.iter().flat_map(|file| &file.for_git).copied().collect()
    }

    pub(super) fn digest(&self) -> String {
        text::digest([self.for_git()])
    }

    /// The change as far as the hunks alone show it.
    pub(super) fn files(&self) -> Result<Vec<FileChange>> {
        let mut by_path: BTreeMap<String, FilePatch> = BTreeMap::new();
        for file in &self.files {
            let mut file = file.clone();
            let path = file.new_path.clone().or(file.old_path.clone()).unwrap_or_default();
            for known_as in file.old_path.clone().iter().chain([&path]) {
                let Some(earlier) = by_path.remove(known_as) else { continue };
                let misfit = || {
                    Error::at(
                        &self.name,
                        file.first_line,
                        format!("this patch of {path} does not fit the one above it"),
                    )
                };
                file.hunks = compose::compose(&earlier.hunks, &file.hunks).ok_or_else(misfit)?;
                file.old_path = earlier.old_path;
                file.mode_change = file.mode_change.or(earlier.mode_change);
            }
            by_path.insert(path, file);
        }
        Ok(by_path.into_iter().filter_map(|(path, file)| file_change(path, file)).collect())
    }
}

fn omitted_file(line: &str) -> Option<String> {
    if let Some((folder, name)) = line.strip_prefix("Only in ").and_then(|rest| rest.split_once(": ")) {
        return Some(format!("{}/{name}", folder.trim_end_matches('/')));
    }
    let both = line.strip_prefix("Binary files ")?.strip_suffix(" differ")?;
    both.rsplit(" and ").next().map(str::to_owned)
}

/// `None` for a file that a series creates and deletes again.
fn file_change(path: String, file: FilePatch) -> Option<FileChange> {
    let status = match (&file.old_path, &file.new_path) {
        (None, None) => return None,
        (None, Some(_)) => FileStatus::Added,
        (Some(_), None) => FileStatus::Deleted,
        (Some(old), Some(new)) if old != new => FileStatus::Renamed,
        (Some(_), Some(_)) => FileStatus::Modified,
    };
    let is_text = matches!(file.content, Content::Text | Content::Symlink);
    let hunks = if is_text { file.hunks } else { Vec::new() };
    let source = |side| match (status, side) {
        _ if !is_text => Source::Absent,
        (FileStatus::Added, Side::Old) | (FileStatus::Deleted, Side::New) => Source::Absent,
        (FileStatus::Added | FileStatus::Deleted, _) => {
            Source::new(&shown(&hunks, side).into_values().map(|line| line + "\n").collect::<String>())
        }
        _ => Source::Fragments(Arc::new(shown(&hunks, side))),
    };
    let (old, new) = (source(Side::Old), source(Side::New));
    let old_path = file.old_path.filter(|_| status == FileStatus::Renamed);
    Some(FileChange {
        role: role_of(&path),
        path,
        old_path,
        status,
        content: file.content,
        mode_change: file.mode_change,
        hunks,
        old,
        new,
    })
}

fn shown(hunks: &[Hunk], side: Side) -> BTreeMap<u32, String> {
    let lines = hunks.iter().flat_map(|hunk| &hunk.lines);
    lines
        .filter_map(|line| match side {
            Side::Old if line.kind != LineKind::Added => Some((line.old, line.text.clone())),
            Side::New if line.kind != LineKind::Removed => Some((line.new, line.text.clone())),
            _ => None,
        })
        .collect()
}
