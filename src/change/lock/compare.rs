//! What differs between two versions of a lock file, and what of that needs a person.

use std::collections::{BTreeMap, BTreeSet};

use super::address::{self, Origin};
use super::package::{Lock, Package};
use crate::mask::mask;
use crate::model::{Cause, Dependency};

#[derive(Default)]
pub(super) struct Difference {
    /// Each with whether it now runs a script when it is installed.
    pub(super) moves: Vec<(Dependency, bool)>,
    /// What else changed, by the name and version of its package. Both are empty for the project.
    pub(super) rewired: Vec<(String, String, Vec<String>)>,
    pub(super) doubts: Vec<(Cause, String)>,
}

pub(super) fn between(path: &str, old: &Lock, new: &Lock) -> Difference {
    let mut difference = Difference::default();
    let none = BTreeMap::new();
    for name in old.packages.keys().chain(new.packages.keys()).collect::<BTreeSet<_>>() {
        let [before, after] = [old, new].map(|lock| lock.packages.get(name).unwrap_or(&none));
        difference.add_package(path, name, before, after);
    }
    difference.add_rewiring("", "", &old.project, &new.project);
    difference.doubt_unknown("the file", old.project.unknown.symmetric_difference(&new.project.unknown));
    let unfamiliar = address::unfamiliar(&old.sources(), new.sources());
    difference.doubts.extend(unfamiliar.iter().map(|origin| (Cause::LockSource, origin.name().to_owned())));
    if new.packages.is_empty() && !old.packages.is_empty() {
        difference.doubts.push((Cause::LockNotUnderstood, "it no longer pins any package".to_owned()));
    }
    difference.drop_what_follows_from_moves();
    difference
}

type Versions = BTreeMap<String, Package>;

impl Difference {
    pub(super) fn dependencies(&self) -> Vec<Dependency> {
        self.moves.iter().map(|(dependency, _)| dependency.clone()).collect()
    }

    fn add_package(&mut self, path: &str, name: &str, before: &Versions, after: &Versions) {
        let old_sources: BTreeSet<&Origin> = before.values().flat_map(|it| &it.sources).collect();
        let old_unknown: BTreeSet<_> = before.values().flat_map(|it| it.unknown.iter().cloned()).collect();
        let had_script = before.values().any(|it| it.has_install_script);
        let mut pairs = pair_up(only_in(before, after), only_in(after, before));
        for (version, package) in after {
            let doubts = self.doubts.len();
            // A source that other packages use is still new to this one.
            let is_new = |source: &&Origin| {
                !old_sources.is_empty() && !old_sources.iter().any(|old| old.is_interchangeable_with(source))
            };
            let moved = package.sources.iter().filter(|it| !matches!(it, Origin::Alias(_))).filter(is_new);
            self.doubts.extend(moved.map(|source| (Cause::LockSource, format!("{name} from {}", source.name()))));
            let Some(earlier) = before.get(version) else {
                self.doubt_unknown(name, package.unknown.difference(&old_unknown));
                continue;
            };
            if has_other_content(earlier, package) {
                self.doubts.push((Cause::LockChecksum, format!("{name} {version}")));
            }
            if self.doubts.len() > doubts {
                pairs.push((Some(version), Some(version)));
            }
            self.doubt_unknown(name, package.unknown.symmetric_difference(&earlier.unknown));
            if package.has_install_script && !earlier.has_install_script {
                self.doubts.push((Cause::LockNotUnderstood, format!("{name} {version} gains an install script")));
            }
            self.add_rewiring(name, version, earlier, package);
        }
        for (from, to) in pairs {
            if let Some(to) = to.filter(|to| !before.contains_key(*to)) {
                // A version that replaces none is held to the least pinned of those that were there.
                let earlier = before.iter().filter(|(version, _)| from.is_none_or(|from| from == *version));
                let expected = earlier.filter_map(|(_, it)| pinning(it)).min();
                if after.get(to).and_then(pinning).zip(expected).is_some_and(|(now, then)| now < then) {
                    self.doubts.push((Cause::LockChecksum, format!("{name} {to}")));
                }
            }
            let package = to.and_then(|to| after.get(to)).or_else(|| before.get(from?));
            let sources = || package.into_iter().flat_map(|it| &it.sources).filter(|it| it.is_written());
            let source = sources().find(|it| !old_sources.contains(it)).or(sources().next());
            let dependency = Dependency {
                path: path.to_owned(),
                name: name.to_owned(),
                from: from.cloned(),
                to: to.cloned(),
                source: source.map(|it| mask(it.name()).into_owned()),
            };
            let has_script = to.is_some() && package.is_some_and(|it| it.has_install_script);
            self.moves.push((dependency, has_script && !had_script));
        }
    }

    fn doubt_unknown<'a>(&mut self, owner: &str, fields: impl Iterator<Item = &'a (String, String)>) {
        self.doubts.extend(fields.map(|(key, _)| (Cause::LockNotUnderstood, format!("`{key}` of {owner}"))));
    }

    fn add_rewiring(&mut self, name: &str, version: &str, old: &Package, new: &Package) {
        let gained = new.wiring.difference(&old.wiring).map(|it| format!("now {it}"));
        let lost = old.wiring.difference(&new.wiring).map(|it| format!("no longer {it}"));
        let files = new.checksums.keys().filter(|file| !file.is_empty() && !old.checksums.contains_key(*file));
        let script =
            (new.has_install_script && !old.has_install_script).then(|| "now runs an install script".to_owned());
        let changes = gained.chain(lost).chain(script).chain(files.map(|file| format!("now has the file {file}")));
        self.rewired.push((name.to_owned(), version.to_owned(), changes.collect()));
    }

    /// Every package that needs a moved one names its new version, which tells a reader nothing more.
    fn drop_what_follows_from_moves(&mut self) {
        let moved: BTreeSet<&str> = self.moves.iter().map(|(dependency, _)| dependency.name.as_str()).collect();
        for (_, _, changes) in &mut self.rewired {
            changes.retain(|change| !change.split(' ').any(|word| moved.contains(word)));
        }
        self.rewired.retain(|(_, _, changes)| !changes.is_empty());
    }
}

/// A version may gain or lose a file, such as a wheel for another platform, as long as those that stay are the same.
fn has_other_content(old: &Package, new: &Package) -> bool {
    let mut pinned = old.checksums.iter().filter(|(_, sums)| has_checksum(sums)).peekable();
    let was_pinned = pinned.peek().is_some();
    let kept: Vec<bool> = pinned
        .filter_map(|(file, sums)| new.checksums.get(file).map(|now| has_checksum(now) && now.is_subset(sums)))
        .collect();
    was_pinned && (kept.is_empty() || kept.contains(&false))
}

fn has_checksum(sums: &BTreeSet<String>) -> bool {
    sums.iter().any(|sum| !sum.is_empty())
}

/// How well checksums fix the content of a version's downloads.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Pinning {
    Absent,
    Partial,
    Weak,
    Full,
}

/// `None` for a version that is not fetched, since it is the project's own or comes inside another package.
fn pinning(package: &Package) -> Option<Pinning> {
    let files = || package.checksums.values();
    if package.sources.iter().all(|it| matches!(it, Origin::Project | Origin::Alias(_))) {
        None
    } else if !files().any(has_checksum) {
        Some(Pinning::Absent)
    } else if files().any(|sums| sums.is_empty() || sums.contains("")) {
        Some(Pinning::Partial)
    } else if package.has_weak_checksum {
        Some(Pinning::Weak)
    } else {
        Some(Pinning::Full)
    }
}

/// The lowest first.
fn only_in<'a>(these: &'a Versions, those: &Versions) -> Vec<&'a String> {
    let mut versions: Vec<&String> = these.keys().filter(|version| !those.contains_key(*version)).collect();
    versions.sort_by_cached_key(|version| numbers(version));
    versions
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Where several versions come and go, those of one major version belong together, and then the highest.
fn pair_up<'a>(mut gone: Vec<&'a String>, come: Vec<&'a String>) -> Vec<(Option<&'a String>, Option<&'a String>)> {
    let mut pairs = Vec::new();
    for to in come.into_iter().rev() {
        let same_major = gone.iter().rposition(|from| numbers(from).first() == numbers(to).first());
        pairs.push((same_major.map(|at| gone.remove(at)), Some(to)));
    }
    pairs.iter_mut().for_each(|(from, _)| *from = from.or_else(|| gone.pop()));
    pairs.extend(gone.into_iter().rev().map(|from| (Some(from), None)));
    pairs.reverse();
    pairs
}
