//! Questions about the paths and the text of a whole revision.

use std::collections::BTreeSet;

use crate::change::classify::{file_name, role_of};
use crate::change::syntax::Language;
use crate::model::pattern::{re, words};
use crate::model::{FileRole, Result, SearchHit, Tree};

const MAX_HITS: usize = 20_000;
/// These keep the search's running time bounded.
const MAX_NEEDLES: usize = 300;
const MAX_FILES_PER_NEEDLE: usize = 1000;

/// Whether `tail` is the last whole components of `path`.
pub(super) fn is_suffix(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

/// Resolves `.` and `..`, and drops any leading slash. A path that climbs out keeps its `..`.
pub(super) fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The name of a file up to its first dot.
pub(super) fn stem(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or(path)
}

/// Whether a file may define or generate names in a way that the checks cannot follow.
pub(super) fn is_opaque(path: &str) -> bool {
    match role_of(path) {
        FileRole::Build | FileRole::Lock => true,
        FileRole::Code => Language::of(path).is_none(),
        _ => file_name(path).ends_with("ignore"),
    }
}

/// Whether a file tells of the project's past, so that a name in it is no use of that name.
fn is_changelog(path: &str) -> bool {
    let always =
        re!(r"(?i)(?:^|/)\.?(?:change[-_]?logs?|newsfragments|release[-_]?notes)(?:\.d/|/|\.(?:ya?ml|json|html)$)");
    let if_prose = re!(
        r"(?i)(?:^|/)[._]?(?:change[-_]?(?:logs?|sets?|s)|history|news|releases?|(?:release|rel)[-_]?notes",
        r"|whats[-_]?new)(?:[-_./]|$)"
    );
    match role_of(path) {
        FileRole::Docs => if_prose.is_match(path),
        FileRole::Build => false,
        _ if Language::of(path).is_some() => false,
        _ => {
            always.is_match(path)
                || re!(r"(?i)(?:^|/)(?:changelog|changes|history|news)(?:[-.][\d.]+)?$").is_match(path)
        }
    }
}

/// The lines that hold any of some names, found in one search. Changelogs are left out.
pub(super) struct Mentions {
    hits: Vec<SearchHit>,
    /// The names for which no hit can be missing.
    complete: BTreeSet<String>,
}

impl Mentions {
    pub(super) fn search<'a>(tree: &dyn Tree, names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let names: BTreeSet<&str> = names.into_iter().filter(|name| !name.is_empty()).collect();
        let mut needles: Vec<&str> =
            names.into_iter().filter(|name| !tree.is_common(name, MAX_FILES_PER_NEEDLE)).take(MAX_NEEDLES).collect();
        let search =
            |needles: &[&str]| if needles.is_empty() { Ok(Vec::new()) } else { tree.search(needles, true, MAX_HITS) };
        let mut hits = search(&needles)?;
        if hits.len() >= MAX_HITS {
            // A few common words fill the limit. The other names deserve a second try without them.
            needles.retain(|name| hits.iter().filter(|hit| holds(&hit.text, name)).count() < MAX_HITS / 200);
            hits = search(&needles)?;
        }
        let complete = needles.into_iter().filter(|_| hits.len() < MAX_HITS).map(str::to_owned).collect();
        hits.retain(|hit| !is_changelog(&hit.path));
        Ok(Self { hits, complete })
    }

    pub(super) fn covers(&self, name: &str) -> bool {
        self.complete.contains(name)
    }

    /// `None` if they could not all be found, in which case nothing may be concluded.
    pub(super) fn of(&self, name: &str) -> Option<Vec<&SearchHit>> {
        self.covers(name).then(|| self.hits.iter().filter(|hit| holds(&hit.text, name)).collect())
    }
}

/// Whether `name` is in `text`, and not only as part of a longer word.
pub(super) fn holds(text: &str, name: &str) -> bool {
    let is_one_word = || words(name).next() == Some(name);
    text.contains(name) && (!is_one_word() || words(text).any(|word| word == name))
}
