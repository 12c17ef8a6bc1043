//! What engines may read of the head: every file but policy and agent settings, secrets masked.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::classify::{is_agent_file, is_policy_file};
use super::export::{Contents, Export};
use super::repository::Repository;
use super::tree::GitTree;
use super::{compare, roles};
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
        Export::read_only(&self.contents(self.mask)?)
    }

    /// For the user's own analysers, which must see secrets to report them.
    pub(crate) fn export_unmasked(&self) -> Result<Export> {
        Export::writable(&self.contents(|text| text.into())?)
    }

    fn contents(&self, mask: Mask) -> Result<Contents<'_>> {
        let entries = self.head.entries()?.iter().filter(|entry| self.shows(&entry.path)).collect();
        Ok(Contents { repository: &self.head.repository, entries, masked: &self.changed_text, mask })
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

    fn is_common(&self, word: &str, files: usize) -> bool {
        self.head.is_common(word, files)
    }
}
