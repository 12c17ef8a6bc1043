//! What engines may read of the head: every file but policy and agent settings, secrets masked.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::classify::{is_agent_file, is_policy_file};
use super::compare::{self, SYMLINK};
use super::git::scratch_error;
use super::repository::Repository;
use super::roles;
use super::tree::GitTree;
use crate::config::Patterns;
use crate::model::{Change, Content, FileRole, Result, SearchHit, Source, Tree, text};

pub(crate) type Mask = fn(&str) -> Cow<'_, str>;

pub(crate) struct Snapshot {
    head: Arc<GitTree>,
    hidden: Vec<String>,
    changed_text: HashSet<String>,
    mask: Mask,
}

impl Snapshot {
    /// `private` are the user's own configuration files, where they lie inside the repository.
    pub(crate) fn new(head: Arc<GitTree>, change: &Change, private: &[String], mask: Mask) -> Self {
        let paths = |keep: fn(&crate::model::FileChange) -> bool| {
            change.files.iter().filter(move |file| keep(file)).map(|file| file.path.clone())
        };
        // A renamed policy file still holds the threshold.
        let hidden = paths(|file| file.role == FileRole::Policy).chain(private.iter().cloned()).collect();
        Self { head, hidden, changed_text: paths(|file| file.content == Content::Text).collect(), mask }
    }

    /// The working tree as it is now. `changed` files are masked on disk, as uncommitted ones are.
    pub(crate) fn of_working_tree(
        repository: &Arc<Repository>,
        changed: &[String],
        hidden: &[String],
        mask: Mask,
    ) -> Result<Self> {
        let (committed, working) = (repository.tree_of(repository.find("HEAD")?.as_ref())?, repository.working_tree()?);
        let mut uncommitted = Change { files: compare::trees(repository, &committed, &working)?, ..Change::default() };
        roles::assign(&mut uncommitted, None, &Patterns::default(), hidden)?;
        let mut snapshot = Self::new(GitTree::new(repository, &working), &uncommitted, hidden, mask);
        snapshot.changed_text.extend(changed.iter().cloned());
        Ok(snapshot)
    }

    pub(crate) fn digest(&self) -> String {
        text::digest(std::iter::once(&self.head.id).chain(&self.hidden))
    }

    pub(crate) fn shows(&self, path: &str) -> bool {
        let is_ordinary = |part: &str| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git");
        path.split('/').all(is_ordinary)
            && !is_policy_file(path)
            && !is_agent_file(path)
            && !self.hidden.iter().any(|hidden| hidden == path)
    }

    /// Writes the files to a private, read-only folder, for programs that read from disk.
    pub(crate) fn export(&self) -> Result<Export> {
        let export = self.write(self.mask)?;
        set_modes(&export.root, 0o500, 0o400).map_err(scratch_error)?;
        Ok(export)
    }

    /// For the user's own analysers, which must see secrets to report them.
    pub(crate) fn export_unmasked(&self) -> Result<Export> {
        self.write(|text| text.into())
    }

    fn write(&self, mask: Mask) -> Result<Export> {
        let private = Permissions::from_mode(0o700);
        let dir = tempfile::Builder::new()
            .prefix("tribunal-snapshot-")
            .permissions(private)
            .tempdir()
            .map_err(scratch_error)?;
        let export = Export { root: dir.path().canonicalize().map_err(scratch_error)?, _dir: dir };
        let mut links = Vec::new();
        for entry in self.head.entries()?.into_iter().filter(|entry| self.shows(&entry.path)) {
            let Some(blob) = self.head.repository.object(&entry.id)?.filter(|blob| blob.is_whole) else { continue };
            let path = export.root.join(&entry.path);
            fs::create_dir_all(path.parent().unwrap_or(&export.root)).map_err(scratch_error)?;
            if entry.mode == SYMLINK {
                links.push((path, text::decode(&blob.bytes).into_owned()));
            } else {
                let text = self.changed_text.contains(&entry.path).then(|| text::decode(&blob.bytes));
                let masked = text.as_deref().map(mask).filter(|masked| Some(&**masked) != text.as_deref());
                fs::write(path, masked.as_ref().map_or(&blob.bytes[..], |masked| masked.as_bytes()))
                    .map_err(scratch_error)?;
            }
        }
        export.add_links(links).map_err(scratch_error)?;
        Ok(export)
    }
}

impl Tree for Snapshot {
    fn paths(&self) -> Result<Arc<[String]>> {
        Ok(self.head.paths()?.iter().filter(|path| self.shows(path)).cloned().collect())
    }

    fn read(&self, path: &str) -> Result<Source> {
        let source = if self.shows(path) { self.head.read(path)? } else { Source::Absent };
        Ok(source.whole().map_or(Source::Absent, |text| Source::new(&(self.mask)(text))))
    }

    fn search(&self, needles: &[&str], whole_words: bool, limit: usize) -> Result<Vec<SearchHit>> {
        let hits = self.head.search(needles, whole_words, limit)?.into_iter().filter(|hit| self.shows(&hit.path));
        Ok(hits.map(|hit| SearchHit { text: (self.mask)(&hit.text).into_owned(), ..hit }).collect())
    }
}

/// Removed when dropped.
pub(crate) struct Export {
    root: PathBuf,
    _dir: TempDir,
}

impl Export {
    pub(crate) fn path(&self) -> &Path {
        &self.root
    }

    /// Links come after all files, so that nothing is written through one. They are judged once
    /// all exist, because a chain of harmless-looking links can lead outside.
    fn add_links(&self, links: Vec<(PathBuf, String)>) -> io::Result<()> {
        let made: Vec<PathBuf> =
            links.into_iter().filter(|(path, target)| symlink(target, path).is_ok()).map(|(path, _)| path).collect();
        let stays_inside = |link: &&PathBuf| link.canonicalize().is_ok_and(|target| target.starts_with(&self.root));
        made.iter().filter(|link| !stays_inside(link)).collect::<Vec<_>>().into_iter().try_for_each(fs::remove_file)
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        let _ = set_modes(&self.root, 0o700, 0o600);
    }
}

fn set_modes(dir: &Path, folder_mode: u32, file_mode: u32) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => set_modes(&entry.path(), folder_mode, file_mode)?,
            kind if kind.is_file() => fs::set_permissions(entry.path(), Permissions::from_mode(file_mode))?,
            _ => {}
        }
    }
    fs::set_permissions(dir, Permissions::from_mode(folder_mode))
}
