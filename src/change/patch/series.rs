//! Puts the commits of a series in the order in which they were made.

use std::collections::{HashMap, HashSet};

use super::file::FilePatch;
use super::mail::Form;
use super::scan::Entry;
use crate::model::{Commit, Sorting};

/// Patches of different files that all start from one tree.
pub(super) type Step = Vec<FilePatch>;

/// The steps and the commits, oldest first.
pub(super) fn in_order(mut entries: Vec<Entry>) -> (Vec<Step>, Vec<Commit>) {
    let number = |entry: &Entry| entry.message.as_ref()?.number();
    let numbers: HashSet<_> = entries.iter().filter(|entry| !entry.files.is_empty()).map(number).collect();
    let totals: HashSet<_> = numbers.iter().map(|number| number.map(|(_, total)| total)).collect();
    // Mail arrives in any order. With a number twice, this is more than one series.
    if totals.len() == 1 && numbers.len() == entries.iter().filter(|entry| !entry.files.is_empty()).count() {
        entries.order_by_key(number);
    }
    let form = entries.iter().filter(|entry| !entry.files.is_empty()).find_map(Entry::form);
    let mut commits: Vec<Commit> = entries.iter().filter_map(|entry| Some(entry.message.as_ref()?.commit())).collect();
    let mut steps: Vec<Step> = entries.into_iter().flat_map(|entry| steps_of(entry.files)).collect();

    let (by_content, by_name) = links(&steps);
    let is_newest_first = match form {
        Some(Form::Mail | Form::Export) => false,
        Some(Form::Log) => (by_content, by_name) <= (0, 0),
        None => by_content < 0,
    };
    if is_newest_first {
        steps.reverse();
        commits.reverse();
    }
    (steps, commits)
}

/// Patches that were simply joined have no line between them, so a path that comes again starts a step.
fn steps_of(files: Vec<FilePatch>) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut consumed = HashSet::new();
    // The value says whether a rename produced the path.
    let mut produced: HashMap<String, bool> = HashMap::new();
    for file in files.into_iter().filter(|file| !file.changes_nothing()) {
        let is_rename = file.old_path.is_some() && file.new_path.is_some() && file.old_path != file.new_path;
        // Two renames in one commit can swap names.
        let needs_earlier = |path: &str| produced.get(path).is_some_and(|by_rename| !(*by_rename && is_rename));
        let comes_again = file.consumed_path().is_some_and(|path| consumed.contains(path) || needs_earlier(path))
            || file.new_path.as_ref().is_some_and(|path| produced.contains_key(path));
        if comes_again {
            consumed = HashSet::new();
            produced = HashMap::new();
        }
        consumed.extend(file.consumed_path().map(str::to_owned));
        produced.extend(file.new_path.clone().map(|path| (path, is_rename)));
        match steps.last_mut() {
            Some(step) if !comes_again => step.push(file),
            _ => steps.push(vec![file]),
        }
    }
    steps
}

/// How many more patches start where an earlier step ends than end where one starts: first among
/// those that git's ids of the content confirm, and then among those known only by their paths.
fn links(steps: &[Step]) -> (isize, isize) {
    let mut starts: HashMap<&str, Option<&str>> = HashMap::new();
    let mut ends: HashMap<&str, Option<&str>> = HashMap::new();
    let mut by_content = 0;
    let mut by_name = 0;
    let mut count = |direction: isize, here: Option<&str>, there: Option<&Option<&str>>| match (here, there) {
        (_, None) => {}
        (Some(a), Some(Some(b))) => by_content += direction * isize::from(a.starts_with(b) || b.starts_with(a)),
        _ => by_name += direction,
    };
    for step in steps {
        for file in step {
            count(1, old_blob(file), file.old_path.as_deref().and_then(|path| ends.get(path)));
            count(-1, new_blob(file), file.new_path.as_deref().and_then(|path| starts.get(path)));
        }
        starts.extend(step.iter().filter_map(|file| Some((file.old_path.as_deref()?, old_blob(file)))));
        ends.extend(step.iter().filter_map(|file| Some((file.new_path.as_deref()?, new_blob(file)))));
    }
    (by_content, by_name)
}

fn old_blob(file: &FilePatch) -> Option<&str> {
    file.blobs.as_ref().map(|(old, _)| old.as_str())
}

fn new_blob(file: &FilePatch) -> Option<&str> {
    file.blobs.as_ref().map(|(_, new)| new.as_str())
}
