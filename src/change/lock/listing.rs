//! The lines that engines are sent for a lock file. Each takes the number of a line that really changed, where there is
//! one, so that a finding about a package points at its entry.

use std::collections::{BTreeSet, HashMap};

use super::compare::Difference;
use crate::mask::mask;
use crate::model::{DiffLine, FileChange, LineKind, Sorting, Source, text};

/// How far above its version an entry names its package.
const NAME_REACH: u32 = 2;
/// The owner of what belongs to no package. With its space, it is no package's name.
const PROJECT: &str = "the project";

pub(super) fn lines(file: &FileChange, difference: &Difference) -> Vec<DiffLine> {
    let mut added = Places::new(&file.new, file.lines(LineKind::Added).map(|line| line.new));
    let mut removed = Places::new(&file.old, file.lines(LineKind::Removed).map(|line| line.old));
    let mut entries = Vec::new();
    for (dependency, has_new_script) in &difference.moves {
        let source = dependency.source.as_ref().map(|source| format!(", from {source}")).unwrap_or_default();
        let script = if *has_new_script { ", and now runs an install script" } else { "" };
        let (kind, place) = match (&dependency.to, &dependency.from) {
            (None, Some(from)) => (LineKind::Removed, removed.take(&dependency.name, from)),
            (to, _) => (LineKind::Added, added.take(&dependency.name, to.as_deref().unwrap_or_default())),
        };
        entries.push((kind, place, format!("{} {}{source}{script}", dependency.name, dependency.movement())));
    }
    for (name, version, changes) in &difference.rewired {
        let owner = if name.is_empty() { PROJECT.to_owned() } else { format!("{name} stays at {version}") };
        entries.push((LineKind::Added, None, format!("{owner}: {}", changes.join("; "))));
    }
    if entries.is_empty() {
        entries.push((LineKind::Added, None, "no package is added, removed or moved".to_owned()));
    }
    let line = |(kind, place, words): (LineKind, Option<u32>, String)| {
        let places = if kind == LineKind::Removed { &mut removed } else { &mut added };
        let number = place.unwrap_or_else(|| places.take_any());
        DiffLine { kind, old: number, new: number, text: text::one_line(&mask(&words)) }
    };
    let mut lines: Vec<DiffLine> = entries.into_iter().map(line).collect();
    lines.order_by_key(|line| (line.kind == LineKind::Added, line.new));
    lines
}

/// The name and version of the package that one of these lines is about. Of two versions, it is the new one.
pub(crate) fn subject(line: &str) -> Option<(&str, &str)> {
    let head = line.split([',', ':']).next()?;
    match head.split_whitespace().collect::<Vec<_>>()[..] {
        _ if head == PROJECT => Some((PROJECT, "")),
        [name, _, "→", version] | [name, "stays", "at", version] | [name, "added" | "removed", version] => {
            Some((name, version))
        }
        // A linked folder has no version.
        [name, "added" | "removed"] | [name, "stays", "at"] | [name] => Some((name, "")),
        [name, version] => Some((name, version)),
        _ => None,
    }
}

/// The changed lines of one version of the file, each of which is given out once.
struct Places<'a> {
    source: &'a Source,
    /// The lines that hold each version, in order.
    by_version: HashMap<&'a str, Vec<u32>>,
    /// The lines that each word is in or shortly above, in order. Thousands of lines may share a version.
    by_word: HashMap<&'a str, Vec<u32>>,
    free: BTreeSet<u32>,
    unchanged: Box<dyn Iterator<Item = u32>>,
}

impl<'a> Places<'a> {
    fn new(source: &'a Source, changed: impl Iterator<Item = u32>) -> Self {
        let free: BTreeSet<u32> = changed.collect();
        let mut by_version: HashMap<&str, Vec<u32>> = HashMap::new();
        let mut by_word: HashMap<&str, Vec<u32>> = HashMap::new();
        for &number in &free {
            let is_version = |word: &&str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
            let mut versions = words(source.line(number).unwrap_or_default()).filter(is_version).peekable();
            if versions.peek().is_some() {
                versions.for_each(|version| by_version.entry(version).or_default().push(number));
                within_reach(source, number)
                    .flat_map(words)
                    .for_each(|word| by_word.entry(word).or_default().push(number));
            }
        }
        let changed = free.clone();
        let unchanged = Box::new((1..).filter(move |number| !changed.contains(number)));
        Self { source, by_version, by_word, free, unchanged }
    }

    fn take(&mut self, name: &str, version: &str) -> Option<u32> {
        let is_named = |number: u32| within_reach(self.source, number).any(|line| line.contains(name));
        let mut lists = [self.by_version.get(version)?, self.by_word.get(words(name).last()?)?];
        lists.order_by_key(|lines| lines.len());
        let mut in_both = lists[0].iter().filter(|number| lists[1].binary_search(number).is_ok());
        let number = *in_both.find(|it| self.free.contains(it) && is_named(**it))?;
        self.free.take(&number)
    }

    fn take_any(&mut self) -> u32 {
        self.free.pop_first().or_else(|| self.unchanged.next()).unwrap_or(1)
    }
}

/// A line and those above it that may name its package.
fn within_reach(source: &Source, number: u32) -> impl Iterator<Item = &str> {
    source.range(number.saturating_sub(NAME_REACH), number).map(|(_, line)| line)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '"', '\'', '@', '/', '(', ')', ':']).filter(|word| !word.is_empty())
}
