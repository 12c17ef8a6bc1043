//! Settles each file's role from what only the base and the user may say: ignores and attributes.

use std::collections::HashMap;

use globset::{GlobBuilder, GlobMatcher};

use super::classify::is_policy_file;
use super::layout;
use crate::config::Patterns;
use crate::model::{Change, FileRole, Result, Tree};

/// `private` are the user's own configuration files, where they lie inside the repository.
pub(crate) fn assign(
    change: &mut Change,
    base: Option<&dyn Tree>,
    ignore: &Patterns,
    private: &[String],
) -> Result<()> {
    let mut attributes = Attributes { base, by_folder: HashMap::new() };
    for file in &mut change.files {
        let names = || [Some(&file.path), file.old_path.as_ref()].into_iter().flatten();
        // Moving code to a path that is not reviewed is itself reviewed.
        if names().any(|path| is_policy_file(path) || private.contains(path)) {
            file.role = FileRole::Policy;
        } else if names().all(|path| ignore.matches(path)) {
            file.role = FileRole::Ignored;
        } else if names().try_fold(true, |all, path| attributes.is_generated(path).map(|this| all && this))? {
            file.role = FileRole::Generated;
        }
        if file.is_in_scope() {
            layout::mark(file);
        }
    }
    Ok(())
}

/// The folders above a path, from the root down, each with a trailing slash except the root.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once("").chain(path.match_indices('/').map(|(at, _)| &path[..=at]))
}

const MARKERS: [&str; 2] = ["linguist-generated", "linguist-vendored"];

struct Rule {
    pattern: GlobMatcher,
    /// An index into [`MARKERS`].
    marker: usize,
    is_set: bool,
}

/// Git before 2.40 cannot read attributes from a tree, so the two that matter are read here.
struct Attributes<'a> {
    base: Option<&'a dyn Tree>,
    by_folder: HashMap<String, Vec<Rule>>,
}

impl Attributes<'_> {
    fn is_generated(&mut self, path: &str) -> Result<bool> {
        let Some(base) = self.base else { return Ok(false) };
        let mut marked = [false; MARKERS.len()];
        for folder in folders_above(path) {
            if !self.by_folder.contains_key(folder) {
                let source = base.read(&format!("{folder}.gitattributes"))?;
                self.by_folder.insert(folder.to_owned(), source.lines().flat_map(|(_, line)| rules(line)).collect());
            }
            for rule in self.by_folder[folder].iter().filter(|rule| rule.pattern.is_match(&path[folder.len()..])) {
                marked[rule.marker] = rule.is_set;
            }
        }
        Ok(marked.contains(&true))
    }
}

fn rules(line: &str) -> Vec<Rule> {
    let mut words = line.split_whitespace();
    let Some(pattern) = words.next().filter(|pattern| !pattern.starts_with('#')) else { return Vec::new() };
    let glob = if pattern.contains('/') { pattern.trim_start_matches('/').to_owned() } else { format!("**/{pattern}") };
    let rule = |word: &str| {
        let (name, value) = word.split_once('=').unwrap_or((word, "true"));
        let marker = MARKERS.iter().position(|marker| *marker == name.trim_start_matches(['-', '!']))?;
        let pattern = GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher();
        Some(Rule { pattern, marker, is_set: value != "false" && !name.starts_with(['-', '!']) })
    };
    words.filter_map(rule).collect()
}
