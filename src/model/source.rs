//! The text of one version of a file, as far as it is known, and the tree that it is read from.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Result, SearchHit};

/// The text of one version of a file. Lines are numbered from 1 and carry no line ending.
#[derive(Clone, Debug, Default)]
pub(crate) enum Source {
    /// This version does not exist, or is not text.
    #[default]
    Absent,
    Whole {
        text: Arc<str>,
        line_starts: Arc<[usize]>,
    },
    /// Only the lines that a patch shows.
    Fragments(Arc<BTreeMap<u32, String>>),
}

impl Source {
    pub(crate) fn new(text: &str) -> Self {
        let after_newlines = text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = std::iter::once(0).chain(after_newlines).filter(|&at| at < text.len());
        Self::Whole { text: text.into(), line_starts: starts.collect() }
    }

    pub(crate) fn whole(&self) -> Option<&str> {
        match self {
            Self::Whole { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn line(&self, number: u32) -> Option<&str> {
        match self {
            Self::Absent => None,
            Self::Whole { text, line_starts } => {
                let start = *line_starts.get((number as usize).checked_sub(1)?)?;
                text[start..].lines().next()
            }
            Self::Fragments(lines) => lines.get(&number).map(String::as_str),
        }
    }

    pub(crate) fn lines(&self) -> Box<dyn Iterator<Item = (u32, &str)> + '_> {
        match self {
            Self::Absent => Box::new(std::iter::empty()),
            Self::Whole { text, .. } => Box::new((1..).zip(text.lines())),
            Self::Fragments(lines) => Box::new(lines.iter().map(|(n, text)| (*n, text.as_str()))),
        }
    }

    /// The known lines from `first` to `last`, both included.
    pub(crate) fn range(&self, first: u32, last: u32) -> impl Iterator<Item = (u32, &str)> {
        (first..=last).filter_map(|number| Some((number, self.line(number)?)))
    }
}

/// Read access to every file of one revision. Its methods block the calling thread.
pub(crate) trait Tree: Send + Sync {
    /// Every file's path, sorted.
    fn paths(&self) -> Result<Arc<[String]>>;

    /// Whether `path` is a file, or a folder with a file somewhere in it. A submodule is no file.
    fn exists(&self, path: &str) -> Result<bool> {
        let paths = self.paths()?;
        Ok(exists(&paths, path).is_some() || !starting_with(&paths, &format!("{path}/")).is_empty())
    }

    /// Reads a file. One that is missing, binary or too large gives [`Source::Absent`].
    fn read(&self, path: &str) -> Result<Source>;

    /// The target of a symbolic link, as the link spells it. It is `None` if `path` is not a link.
    fn link_target(&self, _path: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Lines of text files that hold any of the literal `needles`, at most `limit` of them.
    fn search(&self, needles: &[&str], whole_words: bool, limit: usize) -> Result<Vec<SearchHit>>;

    /// Whether `word` is known, without a search, to occur in more than `files` files.
    fn is_common(&self, _word: &str, _files: usize) -> bool {
        false
    }
}

/// `paths` must be sorted.
pub(crate) fn exists<'a>(paths: &'a [String], path: &str) -> Option<&'a str> {
    paths.get(paths.binary_search_by(|known| known.as_str().cmp(path)).ok()?).map(String::as_str)
}

/// The sorted `paths` that start with `prefix`.
pub(crate) fn starting_with<'a>(paths: &'a [String], prefix: &str) -> &'a [String] {
    let rest = &paths[paths.partition_point(|path| path.as_str() < prefix)..];
    &rest[..rest.partition_point(|path| path.starts_with(prefix))]
}

#[cfg(test)]
mod tests {
    use super::Tree;
    use crate::testing::Files;

    #[test]
    fn a_path_exists_as_a_file_or_a_folder_and_not_as_the_start_of_a_name() {
        let files = ["docs-old/a.md", "docs.md", "docs/deep/b.md", "source.py"];
        let tree = Files(files.iter().map(|path| (path.to_string(), String::new())).collect());
        for path in ["docs", "docs/deep", "docs.md", "docs/deep/b.md", "source.py"] {
            assert!(tree.exists(path).unwrap(), "{path}");
        }
        for path in ["", "doc", "docs/", "docs/deep/b", "source", "source.py/x", "./docs"] {
            assert!(!tree.exists(path).unwrap(), "{path}");
        }
    }
}
