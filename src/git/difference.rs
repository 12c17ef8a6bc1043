//! Git's own list of the files that differ between two trees.

use super::overlay::Git;
use crate::model::{Error, Result, text};

pub(crate) const ABSENT: &str = "000000";
pub(crate) const EXECUTABLE: &str = "100755";
pub(crate) const SYMLINK: &str = "120000";
pub(crate) const SUBMODULE: &str = "160000";

/// One line of git's list.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub(crate) path: String,
    pub(crate) old_path: Option<String>,
    pub(crate) old: End,
    pub(crate) new: End,
}

#[derive(Clone, Debug)]
pub(crate) struct End {
    pub(crate) mode: String,
    pub(crate) id: String,
}

impl End {
    /// Whether it is a file or a link, whose content git has.
    pub(crate) fn is_blob(&self) -> bool {
        ![ABSENT, SUBMODULE].contains(&self.mode.as_str())
    }
}

impl Difference {
    /// What would undo it.
    pub(super) fn reversed(&self) -> Self {
        let (path, old_path) = match self.old_path.clone() {
            Some(old_path) => (old_path, Some(self.path.clone())),
            None => (self.path.clone(), None),
        };
        Self { path, old_path, old: self.new.clone(), new: self.old.clone() }
    }

    pub(crate) fn all(git: &Git, base: &str, head: &str, options: &[&str]) -> Result<Vec<Self>> {
        let command = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none"];
        let listing = git.bytes(&[&command, options, &[base, head]].concat())?;
        let mut fields = listing.split(|&byte| byte == 0).filter(|field| !field.is_empty()).map(text::decode_name);
        let mut all = Vec::new();
        while let Some(header) = fields.next() {
            let unreadable = || Error::failure(format!("git's list of changed files cannot be read at `{header}`"));
            let [old_mode, new_mode, old_id, new_id, status] =
                header.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            else {
                return Err(unreadable());
            };
            let mut next_path = || fields.next().map(String::from).ok_or_else(unreadable);
            let old_path = status.starts_with('R').then(&mut next_path).transpose()?;
            let end = |mode: &str, id: &str| End { mode: mode.to_owned(), id: id.to_owned() };
            all.push(Self { path: next_path()?, old_path, old: end(old_mode, old_id), new: end(new_mode, new_id) });
        }
        Ok(all)
    }
}
