//! Works out what an audit has left to read. It calls no engine and stores nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::marks::Terms;
use super::parts::{self, Candidate};
use crate::change::coverage::{self, Cover};
use crate::change::{Codebase, paths, roles};
use crate::config::{Config, Recipe};
use crate::model::{AuditPart, AuditedFile, Coverage, Error, FileChange, FileRole, Result, text};
use crate::review::prepare::scope::{apply_policy, private_files};
use crate::store::Store;

/// Files are read in groups, so that a large repository is never in memory at once.
const FILES_AT_ONCE: usize = 200;

pub(crate) struct Request {
    /// The folder that `paths` start from.
    pub(crate) dir: PathBuf,
    pub(crate) paths: Vec<String>,
    /// Empty for the configured or the default panel.
    pub(crate) engines: Vec<String>,
    pub(crate) recipe: String,
    /// Earlier audits and stored answers are not used.
    pub(crate) afresh: bool,
}

pub(crate) struct Survey {
    /// The riskiest first.
    pub(crate) parts: Vec<AuditPart>,
    /// The files that are in no part.
    pub(crate) other_files: Vec<AuditedFile>,
    /// The key of the mark of each file in a part, by its path.
    pub(super) keys: BTreeMap<String, String>,
}

/// What a part's run is called.
pub(crate) fn description_of(part: &AuditPart) -> String {
    format!("audit of {}", part.title)
}

impl Survey {
    /// It blocks the calling thread.
    pub(crate) fn new(codebase: &Codebase, request: &Request, config: &Config, store: Option<&Store>) -> Result<Self> {
        let recipe = Recipe::named(&request.recipe)?;
        if recipe.needs_intent {
            return Err(Error::input(format!("the recipe `{}` needs an intent, and an audit has none", recipe.name)));
        }
        let mut config = config.clone();
        // With the default policy, the files that the repository ignores would be sent and paid for.
        apply_policy(&mut config, codebase.trusted())??;
        let terms = Terms::new(&codebase.repository.identity()?, &config, &recipe.name, &request.engines);
        let private = private_files(&config, Some(codebase.repository.root()));
        let edits = codebase.edit_counts()?;
        let store = store.filter(|_| !request.afresh);

        let mut candidates = Vec::new();
        let mut other_files = Vec::new();
        let mut keys = BTreeMap::new();
        for paths in named_files(codebase, request)?.chunks(FILES_AT_ONCE) {
            let mut change = codebase.change(paths)?;
            roles::assign(&mut change, codebase.trusted(), &config.policy.ignore, &private)?;
            for file in &change.files {
                let path = file.path.clone();
                let key = terms.key(file);
                if let Some((coverage, note)) = why_not(file, config.policy.size.refuse_over) {
                    other_files.push(AuditedFile { path, coverage, run: None, note: Some(note) });
                } else if let Some(run) = store.map(|store| store.memo(&key)).transpose()?.flatten() {
                    other_files.push(AuditedFile { path, coverage: Coverage::Read, run: Some(run), note: None });
                } else {
                    candidates.push(Candidate::new(file, edits.get(&path).copied().unwrap_or(0)));
                    keys.insert(path, key);
                }
            }
        }
        if keys.is_empty() && other_files.iter().all(|file| file.run.is_none()) {
            let why = |file: &AuditedFile| format!("{} ({})", file.path, file.note.as_deref().unwrap_or_default());
            let files = text::sample(&other_files.iter().map(why).collect::<Vec<_>>());
            return Err(Error::input(format!("nothing to audit: no engine would read {files}")));
        }
        Ok(Self { parts: parts::divide(candidates, config.policy.size.warn_over), other_files, keys })
    }
}

fn named_files<'a>(codebase: &'a Codebase, request: &Request) -> Result<Vec<&'a str>> {
    let all = codebase.paths();
    let mut named = BTreeSet::new();
    for word in &request.paths {
        let found = paths::named(word, &request.dir, codebase.repository.root(), &all)?;
        if found.is_empty() {
            return Err(Error::input(format!("`{word}` matches no file"))
                .hint("paths start from the current folder, and files that git ignores are not taken"));
        }
        named.extend(found);
    }
    Ok(named.into_iter().collect())
}

/// Why no audit reads this file, if none does.
fn why_not(file: &FileChange, most_data_lines: usize) -> Option<(Coverage, String)> {
    let unread = |note: &str| Some((Coverage::Unread, note.to_owned()));
    match coverage::of(file, true) {
        _ if file.role == FileRole::Lock => unread("lock file"),
        Cover::Read if file.size() == 0 => Some((Coverage::Exempt, "empty".to_owned())),
        Cover::Read if file.role == FileRole::Settings && file.size() > most_data_lines => {
            unread("data that is longer than size.refuse_over")
        }
        Cover::Read => None,
        cover => {
            let note = file.note().unwrap_or_default();
            Some((cover.coverage(), note.trim_start_matches("new, ").to_owned()))
        }
    }
}
