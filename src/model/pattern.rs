//! Regular expressions that are cheap to compile: ASCII only, and built on first use.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

pub(crate) struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

/// A `&'static Pattern` for a literal, which may be written in several parts.
macro_rules! re {
    ($($part:literal),+) => {{
        static PATTERN: $crate::model::pattern::Pattern = $crate::model::pattern::Pattern::new(concat!($($part),+));
        &PATTERN
    }};
}

pub(crate) use re;

impl Pattern {
    pub(crate) const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            // Whole DFAs are compiled in only for the tests' dependencies. A few short lines do not repay building one.
            let engines = Regex::config().dfa(false).utf8_empty(false);
            let ascii = syntax::Config::new().unicode(false).utf8(false);
            Regex::builder().configure(engines).syntax(ascii).build(self.source).expect("built-in patterns are valid")
        })
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.regex().is_match(text)
    }

    /// The byte range of each match: that of the first capture group that took part, or else that of the whole match.
    pub(crate) fn ranges(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.regex().captures_iter(text).filter_map(|groups| {
            let part = groups.iter().skip(1).flatten().next().or(groups.get_group(0))?;
            Some(part.range()).filter(|range| text.get(range.clone()).is_some())
        })
    }

    /// The text of each of [`Self::ranges`].
    pub(crate) fn all<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.ranges(text).map(|range| &text[range])
    }

    pub(crate) fn first<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.all(text).next()
    }
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The identifiers and numbers in a text.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

/// Whether `word` is one of the entries of `list`, which are separated by white space.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}
