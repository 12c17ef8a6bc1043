//! One revision's files, read from git's objects and never from the working tree.

use std::sync::{Arc, OnceLock};

use super::classify::content_of;
use super::index::Index;
use crate::git::listing::Entry;
use crate::git::objects::Object;
use crate::git::repository::Repository;
use crate::model::{Content, Error, LineSearch, Result, SearchHit, Source, Tree, text};

pub(crate) struct GitTree {
    pub(super) repository: Arc<Repository>,
    pub(super) id: String,
    entries: OnceLock<Result<Arc<[Entry]>>>,
    paths: OnceLock<Arc<[String]>>,
    index: OnceLock<Option<Index>>,
}

impl GitTree {
    pub(super) fn new(repository: &Arc<Repository>, id: &str) -> Arc<Self> {
        let (entries, paths, index) = Default::default();
        Arc::new(Self { repository: repository.clone(), id: id.to_owned(), entries, paths, index })
    }

    fn object(&self, path: &str) -> Result<Option<Object>> {
        // Git resolves such a path against its own directory, and exits if that leads outside.
        if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Ok(None);
        }
        self.repository.object(&format!("{}:{path}", self.id))
    }

    /// Every file, sorted by path.
    pub(super) fn entries(&self) -> Result<&[Entry]> {
        self.entries.get_or_init(|| self.repository.list(&self.id)).as_deref().map_err(Error::clone)
    }

    fn index(&self) -> Option<&Index> {
        self.index.get_or_init(|| Index::of(&self.repository, self.entries().ok()?)).as_ref()
    }

    /// The files that may hold any of the needles.
    fn candidates(&self, needles: &[&str], whole_words: bool) -> Result<Vec<&Entry>> {
        let entries = self.entries()?;
        let narrowed = self.index().and_then(|index| {
            let mut places = index.unindexed.clone();
            for needle in needles {
                places.extend(index.candidates(needle, whole_words)?);
            }
            places.sort_unstable();
            places.dedup();
            Some(places.into_iter().map(|place| &entries[place]).collect())
        });
        Ok(narrowed.unwrap_or_else(|| entries.iter().collect()))
    }
}

impl Tree for GitTree {
    fn paths(&self) -> Result<Arc<[String]>> {
        let entries = self.entries()?;
        Ok(self.paths.get_or_init(|| entries.iter().map(|entry| entry.path.clone()).collect()).clone())
    }

    fn read(&self, path: &str) -> Result<Source> {
        let blob = self.object(path)?;
        let blob =
            blob.filter(|blob| blob.is_blob && blob.is_whole && content_of(path, &blob.bytes, false) == Content::Text);
        Ok(blob.map_or(Source::Absent, |blob| Source::new(&text::decode(&blob.bytes))))
    }

    fn link_target(&self, path: &str) -> Result<Option<String>> {
        let entries = self.entries()?;
        let is_link =
            entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).is_ok_and(|at| entries[at].is_link);
        let link = if is_link { self.object(path)? } else { None };
        Ok(link.map(|link| text::decode(&link.bytes).into_owned()))
    }

    fn search(&self, needles: &[&str], whole_words: bool, limit: usize) -> Result<Vec<SearchHit>> {
        let search = LineSearch::new(needles, whole_words)?;
        if search.needles.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = self.candidates(&search.needles, whole_words)?;
        files.retain(|entry| !entry.is_link);
        let mut hits = Vec::new();
        self.repository.read_each(&files, |Entry { path, .. }, bytes| {
            let text = bytes.filter(|bytes| content_of(path, bytes, false) == Content::Text).map(text::decode);
            hits.extend(search.hits(path, text.as_deref().unwrap_or_default()).take(limit - hits.len()));
            Ok(hits.len() < limit)
        })?;
        Ok(hits)
    }

    fn is_common(&self, word: &str, files: usize) -> bool {
        let is_one_word = word.chars().all(text::is_word_char);
        is_one_word && self.index().and_then(|index| index.candidates(word, true)).is_some_and(|all| all.len() > files)
    }
}
