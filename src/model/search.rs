//! Which lines a search for literal text finds, wherever the files are kept.

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::text::is_word_char;
use super::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SearchHit {
    pub(crate) path: String,
    pub(crate) line: u32,
    pub(crate) text: String,
}

pub(crate) struct LineSearch<'n> {
    /// The texts to search for, less any that are empty or span several lines.
    pub(crate) needles: Vec<&'n str>,
    finder: AhoCorasick,
    whole_words: bool,
}

impl<'n> LineSearch<'n> {
    pub(crate) fn new(needles: &[&'n str], whole_words: bool) -> Result<Self> {
        let needles: Vec<&str> = needles.iter().copied().filter(|it| !it.is_empty() && !it.contains('\n')).collect();
        // A DFA takes longer to build than a usual search takes to run.
        let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&needles);
        let finder = finder.map_err(|cause| Error::input(format!("no search for that: {cause}")))?;
        Ok(Self { needles, finder, whole_words })
    }

    pub(crate) fn hits(&self, path: &str, text: &str) -> impl Iterator<Item = SearchHit> {
        let lines = if self.is_in(text) { text } else { "" }.lines();
        let found = (1..).zip(lines).filter(move |(_, line)| self.is_in(line));
        found.map(move |(line, text)| SearchHit { path: path.to_owned(), line, text: text.to_owned() })
    }

    fn is_in(&self, text: &str) -> bool {
        self.finder.find_overlapping_iter(text).any(|found| {
            !self.whole_words
                || !(text[..found.start()].ends_with(is_word_char) || text[found.end()..].starts_with(is_word_char))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ascii_continues_a_word() {
        let lines = |whole_words| {
            let search = LineSearch::new(&["pay", ""], whole_words).unwrap();
            search.hits("a.py", "repay\npay()\n調用pay\nnothing\n").map(|hit| hit.line).collect::<Vec<_>>()
        };
        assert_eq!((lines(true), lines(false)), (vec![2, 3], vec![1, 2, 3]));
    }
}
