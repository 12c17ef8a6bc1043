//! Proposes smaller changes that could each be a pull request, in the order in which they can be merged.

use std::collections::{BTreeMap, BTreeSet};

use super::classify::{file_name, folder};
use super::size::{Size, stem};
use super::syntax;
use crate::model::pattern::{listed, words};
use crate::model::{Change, FileChange, FileRole, FileStatus, LineKind, Sorting, Source, SplitPart, text};

/// Finding what depends on what takes time that grows with the square of this.
const MAX_FILES: usize = 1000;
/// A part with more of the change than this leaves the author where they were.
const MAX_SHARE_PERCENT: usize = 85;

/// Parts of whole files, of about `target` lines where that can be had. Empty if the change cannot be divided so, or if
/// a part would still be over `refuse_over`.
pub(crate) fn plan(change: &Change, target: usize, refuse_over: usize) -> Vec<SplitPart> {
    let files = &change.files;
    // Nothing is known of what depends on a file that was only counted.
    if files.len() > MAX_FILES || files.iter().any(FileChange::is_only_counted) {
        return Vec::new();
    }
    let lines = |group: &[&FileChange]| group.iter().map(|file| file.size()).sum::<usize>();
    let mut parts: Vec<Vec<&FileChange>> = Vec::new();
    for unit in units(&needs(files)) {
        let unit: Vec<&FileChange> = unit.into_iter().map(|index| &files[index]).collect();
        match parts.last_mut() {
            Some(part) if lines(part) + lines(&unit) <= target || lines(part).min(lines(&unit)) == 0 => {
                part.extend(unit)
            }
            _ => parts.push(unit),
        }
    }
    let most = Size::of(files).lines * MAX_SHARE_PERCENT / 100;
    let is_too_large =
        |part: &Vec<&FileChange>| lines(part) > most || Size::of(part.iter().copied()).refusal(refuse_over).is_some();
    if parts.len() < 2 || parts.iter().any(is_too_large) {
        return Vec::new();
    }
    let describe = |part: &Vec<&FileChange>| {
        let paths: BTreeSet<&str> = part.iter().map(|file| file.path.as_str()).collect();
        // A folder names a part only if all of its changes are there.
        let place = |path: &&str| {
            let start = format!("{}/", folder(path));
            let mut within = files.iter().filter(|file| file.path.starts_with(&start)).peekable();
            let is_whole = within.peek().is_some() && within.all(|file| paths.contains(file.path.as_str()));
            if is_whole { start } else { path.to_string() }
        };
        let places: Vec<String> = paths.iter().map(place).collect::<BTreeSet<_>>().into_iter().collect();
        SplitPart {
            title: text::sample(&places),
            lines: lines(part),
            files: paths.into_iter().map(str::to_owned).collect(),
        }
    };
    parts.iter().map(describe).collect()
}

/// The names that a file's change brings in, and those that it removes or gives another signature.
#[derive(Default)]
struct Names {
    own: BTreeSet<String>,
    new: BTreeSet<String>,
    withdrawn: BTreeSet<String>,
}

impl Names {
    fn of(file: &FileChange) -> Self {
        let defined = |source: &Source| -> BTreeSet<(String, String)> {
            let outline = source.whole().filter(|_| file.is_in_scope()).and_then(|it| syntax::outline(&file.path, it));
            outline.into_iter().flat_map(|it| it.definitions).map(|it| (it.name, it.signature)).collect()
        };
        let (before, after) = (defined(&file.old), defined(&file.new));
        let mut names = Self {
            own: after.union(&before).map(|(name, _)| name.clone()).collect(),
            new: after.difference(&before).map(|(name, _)| name.clone()).collect(),
            withdrawn: before.difference(&after).map(|(name, _)| name.clone()).collect(),
        };
        if file.status != FileStatus::Modified && file.role != FileRole::Test {
            let set = if file.status == FileStatus::Deleted { &mut names.withdrawn } else { &mut names.new };
            set.insert(module_name(&file.path).to_owned());
            names.withdrawn.extend(file.old_path.as_deref().map(|old| module_name(old).to_owned()));
        }
        names
    }
}

/// The name by which other files bring this one in.
fn module_name(path: &str) -> &str {
    let name = if listed("mod index __init__", stem(path)) { file_name(folder(path)) } else { stem(path) };
    words(name).max_by_key(|word| word.len()).unwrap_or_default()
}

/// For each file, those that must be merged before it or with it.
fn needs(files: &[FileChange]) -> Vec<BTreeSet<usize>> {
    let names: Vec<Names> = files.iter().map(Names::of).collect();
    let mut definers: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, it) in names.iter().enumerate() {
        it.new.union(&it.withdrawn).for_each(|name| definers.entry(name).or_default().push(index));
    }
    let mut needs = vec![BTreeSet::new(); files.len()];
    for (user, file) in files.iter().enumerate() {
        let changed = [LineKind::Added, LineKind::Removed].into_iter().flat_map(|kind| file.lines(kind));
        let used: BTreeSet<&str> = changed.filter(|_| file.is_in_scope()).flat_map(|line| words(&line.text)).collect();
        for name in used.into_iter().filter(|name| !names[user].own.contains(*name)) {
            for &definer in definers.get(name).into_iter().flatten() {
                needs[user].insert(definer);
                // Whichever went first would leave the other broken.
                needs[definer].extend(names[definer].withdrawn.contains(name).then_some(user));
            }
        }
        for (index, other) in files.iter().enumerate() {
            let is_its_test = file.role == FileRole::Test && stem(&file.path) == stem(&other.path);
            let is_manifest = other.role == FileRole::Build && file.path.starts_with(folder(&other.path));
            if (is_its_test && other.role == FileRole::Code) || (is_manifest && file.role == FileRole::Lock) {
                needs[user].insert(index);
                needs[index].insert(user);
            } else if is_manifest {
                // It may bring in a dependency that the code uses.
                needs[user].insert(index);
            }
        }
    }
    needs
}

/// The groups of files that need each other, each after all that it needs.
fn units(needs: &[BTreeSet<usize>]) -> Vec<Vec<usize>> {
    let reach_of = |start: usize| {
        let (mut is_reached, mut ahead) = (vec![false; needs.len()], vec![start]);
        while let Some(index) = ahead.pop() {
            if !std::mem::replace(&mut is_reached[index], true) {
                ahead.extend(&needs[index]);
            }
        }
        (0..needs.len()).filter(|index| is_reached[*index]).collect::<Vec<_>>()
    };
    let reach: Vec<Vec<usize>> = (0..needs.len()).map(reach_of).collect();
    let mut is_placed = vec![false; needs.len()];
    let mut units = Vec::new();
    for needed in &reach {
        let mut due: Vec<usize> =
            needed.iter().copied().filter(|it| !std::mem::replace(&mut is_placed[*it], true)).collect();
        // A file reaches more than any that it needs, and files that need each other reach the same.
        due.order_by_key(|index| (reach[*index].len(), &reach[*index]));
        units.extend(due.chunk_by(|a, b| reach[*a] == reach[*b]).map(<[usize]>::to_vec));
    }
    units
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{change_of, edited};

    /// Each file has its old text, and its new text with this many more lines.
    fn titles(files: &[(&str, &str, &str, usize)]) -> Vec<String> {
        let file = |(path, old, new, lines): &(&str, &str, &str, usize)| {
            edited(path, old, &format!("{new}{}", "pass\n".repeat(*lines)))
        };
        let change = change_of(files.iter().map(file));
        let parts = plan(&change, 400, 1000);
        assert!(parts.is_empty() || parts.iter().map(|part| part.files.len()).sum::<usize>() == files.len());
        parts.into_iter().map(|part| part.title).collect()
    }

    #[test]
    fn a_test_stays_with_its_subject_and_a_lock_file_with_its_manifest() {
        let files = [
            ("api/cart.py", "", "", 300),
            ("tests/test_cart.py", "", "", 200),
            ("web/package.json", "", "", 150),
            ("web/page.js", "", "", 300),
            ("web/yarn.lock", "", "", 900),
        ];
        assert_eq!(titles(&files), ["api/, tests/", "web/package.json, web/yarn.lock", "web/page.js"]);
    }

    #[test]
    fn what_is_defined_comes_before_its_use() {
        let files = [("app/a.py", "", "total(1)\n", 350), ("app/z.py", "", "def total(x): pass\n", 350)];
        assert_eq!(titles(&files), ["app/z.py", "app/a.py"]);
    }

    #[test]
    fn no_split_is_proposed_unless_each_part_could_be_merged() {
        let caller = ("a.py", "total(1)\n", "total(1, 2)\n", 350);
        let changed_signature = ("z.py", "def total(x): pass\n", "def total(x, y): pass\n", 350);
        assert_eq!(titles(&[caller, changed_signature]), [""; 0]);
        assert_eq!(titles(&[("a.py", "", "", 900)]), [""; 0]);
        assert_eq!(titles(&[("a.py", "", "", 900), ("b.py", "", "", 20)]), [""; 0]);
        assert_eq!(titles(&[("a.py", "", "", 1200), ("b.py", "", "", 900)]), [""; 0]);
    }
}
