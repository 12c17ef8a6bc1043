//! Reads a change of a lock file as packages added, removed and moved. Whatever is not understood is left to a person.

mod address;
mod compare;
mod listing;
mod package;
mod readers;
mod sources;
#[cfg(test)]
mod tests;

pub(crate) use self::listing::subject;
use self::package::Lock;
use super::classify::{file_name, role_of};
use crate::mask::mask;
use crate::model::{Cause, FileChange, FileRole, FileStatus, LockChange, Source, text};

const MAX_DOUBT_CHARS: usize = 200;

pub(super) fn has_reader(path: &str) -> bool {
    readers::of(file_name(path)).is_some()
}

/// `None` if the change touches no lock file.
pub(super) fn of(file: &FileChange) -> Option<LockChange> {
    let is_lock = |path: &str| role_of(path) == FileRole::Lock;
    let is_examined = is_lock(&file.path) && !file.makeup.is_only_moved() && file.role != FileRole::Ignored;
    let mut change = is_examined.then(|| examine(file));
    // A lock file's name and folder say which project it pins, if any.
    if let Some(old_path) = file.old_path.as_ref().filter(|old| is_lock(old) || is_lock(&file.path)) {
        let doubt = shown(&format!("it is renamed from {old_path}"));
        change.get_or_insert_default().doubts.push((Cause::LockNotUnderstood, doubt));
    }
    change
}

fn shown(doubt: &str) -> String {
    text::shorten(&text::one_line(&mask(doubt)), MAX_DOUBT_CHARS).into_owned()
}

fn examine(file: &FileChange) -> LockChange {
    let mut change = match versions(file) {
        Ok((old, new)) => {
            let difference = compare::between(&file.path, &old, &new);
            let summary = listing::lines(file, &difference);
            LockChange { summary, dependencies: difference.dependencies(), doubts: difference.doubts }
        }
        Err(why) => LockChange { doubts: vec![(Cause::LockNotUnderstood, why)], ..LockChange::default() },
    };
    if file.status == FileStatus::Added && file_name(&file.path).eq_ignore_ascii_case("npm-shrinkwrap.json") {
        change.doubts.push((Cause::LockNotUnderstood, "it is new, and overrides any package-lock.json".to_owned()));
    }
    // An address counts wherever it is written, and in any format.
    change.doubts.extend(sources::new_sources(file).into_iter().map(|source| (Cause::LockSource, source)));
    for (_, doubt) in &mut change.doubts {
        *doubt = shown(doubt);
    }
    change.doubts.sort();
    change.doubts.dedup();
    change
}

fn versions(file: &FileChange) -> Result<(Lock, Lock), String> {
    let reader = readers::of(file_name(&file.path)).ok_or("Tribunal cannot read this kind as packages")?;
    let read = |source: &Source, is_absent: bool| match source.whole() {
        _ if is_absent => Ok(Lock::default()),
        Some(text) => reader(text),
        None => Err("its whole text is not at hand".to_owned()),
    };
    // What it held in an exempt place was never reviewed.
    let is_new = file.status == FileStatus::Added || file.makeup.changes_standing;
    let old = read(&file.old, is_new).map_err(|why| format!("in the old version, {why}"))?;
    Ok((old, read(&file.new, file.status == FileStatus::Deleted)?))
}
