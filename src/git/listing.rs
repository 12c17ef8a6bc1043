//! The files of a tree. The trees of one review are much alike, so only the first is listed in full.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::difference::{Difference, EXECUTABLE, SYMLINK};
use super::overlay::Git;
use crate::model::{Result, Sorting, text};
use crate::sys::cache::LARGE_TREE;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) is_link: bool,
    pub(crate) is_executable: bool,
    pub(crate) id: String,
    pub(crate) path: String,
}

#[derive(Debug, Default)]
pub(crate) struct Lister {
    first: Mutex<Option<(String, Arc<[Entry]>)>>,
    /// The last two trees that were compared, and what differs.
    compared: Mutex<Option<(String, String, Vec<Difference>)>>,
}

impl Lister {
    pub(super) fn compare(&self, git: &Git, base: &str, head: &str) -> Result<Vec<Difference>> {
        let differences = Difference::all(git, base, head, &["-M", "-l5000"])?;
        *self.compared.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((base.to_owned(), head.to_owned(), differences.clone()));
        Ok(differences)
    }

    fn known_differences(&self, from: &str, to: &str) -> Option<Vec<Difference>> {
        match self.compared.lock().unwrap_or_else(PoisonError::into_inner).as_ref()? {
            (base, head, all) if base == from && head == to => Some(all.clone()),
            (base, head, all) if base == to && head == from => Some(all.iter().map(Difference::reversed).collect()),
            _ => None,
        }
    }

    /// Sorted by path.
    pub(crate) fn list(&self, git: &Git, tree: &str) -> Result<Arc<[Entry]>> {
        let (known_tree, known) = match &mut *self.first.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(first) => first.clone(),
            first => first.insert((tree.to_owned(), in_full(git, tree)?)).clone(),
        };
        if known_tree == tree {
            Ok(known)
        } else if let Some(differences) = self.known_differences(&known_tree, tree) {
            Ok(amended(&known, &differences))
        } else if known.len() < LARGE_TREE {
            in_full(git, tree)
        } else {
            Ok(amended(&known, &Difference::all(git, &known_tree, tree, &["--no-renames"])?))
        }
    }
}

fn in_full(git: &Git, tree: &str) -> Result<Arc<[Entry]>> {
    let listing = git.bytes(&["ls-tree", "-r", "-z", "--full-tree", tree])?;
    let entry = |line: &[u8]| {
        let line = text::decode_name(line);
        let (about, path) = line.split_once('\t')?;
        let (mode, id) = about.split_once(" blob ")?;
        Some(Entry {
            is_link: mode == SYMLINK,
            is_executable: mode == EXECUTABLE,
            id: id.to_owned(),
            path: path.to_owned(),
        })
    };
    Ok(sorted(listing.split(|&byte| byte == 0).filter_map(entry).collect()))
}

fn amended(known: &[Entry], differences: &[Difference]) -> Arc<[Entry]> {
    let changed: HashSet<&str> =
        differences.iter().flat_map(|it| it.old_path.iter().chain([&it.path])).map(String::as_str).collect();
    let kept = known.iter().filter(|entry| !changed.contains(entry.path.as_str())).cloned();
    let files = differences.iter().filter(|difference| difference.new.is_blob());
    let new = files.map(|Difference { new, path, .. }| Entry {
        is_link: new.mode == SYMLINK,
        is_executable: new.mode == EXECUTABLE,
        id: new.id.clone(),
        path: path.clone(),
    });
    sorted(kept.chain(new).collect())
}

fn sorted(mut entries: Vec<Entry>) -> Arc<[Entry]> {
    entries.order_by(|a, b| a.path.cmp(&b.path));
    entries.into()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::git::{Call, Repository};

    #[test]
    fn an_amended_listing_is_what_git_would_list() {
        let folder = tempfile::tempdir().unwrap();
        let at = |path: &str| folder.path().join(path);
        Call::new(folder.path(), &[]).args(["init", "--quiet"]).text().unwrap();
        (0..LARGE_TREE).for_each(|n| fs::write(at(&format!("f{n}")), "same").unwrap());
        let repository = Repository::discover(folder.path()).unwrap().unwrap();
        let before = repository.working_tree().unwrap();

        fs::write(at("f1"), "edited").unwrap();
        fs::write(at("\u{feff}f6"), "a name that starts with a byte order mark").unwrap();
        fs::rename(at("f2"), at("moved")).unwrap();
        ["f3", "f4", "f5"].iter().for_each(|path| fs::remove_file(at(path)).unwrap());
        symlink("f1", at("f4")).unwrap();
        fs::create_dir(at("f5")).unwrap();
        fs::write(at("f5/inner"), "a folder now").unwrap();
        let after = repository.working_tree().unwrap();

        let (git, lister) = (&repository.git, Lister::default());
        assert_eq!(lister.list(git, &before).unwrap().len(), LARGE_TREE);
        assert_eq!(lister.list(git, &after).unwrap(), in_full(git, &after).unwrap());

        for [first, second] in [[&before, &after], [&after, &before]] {
            let lister = Lister::default();
            assert!(lister.compare(git, &before, &after).unwrap().iter().any(|it| it.old_path.is_some()));
            lister.list(git, first).unwrap();
            assert_eq!(lister.list(git, second).unwrap(), in_full(git, second).unwrap());
        }
    }
}
