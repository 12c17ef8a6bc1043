//! The code that a reviewer needs beside the diff: enclosing functions, definitions and callers.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::namesakes;
use crate::change::classify::{extension, folder};
use crate::change::code::{Code, Document};
use crate::change::syntax;
use crate::model::{Depth, DiffLine, FileChange, Hunk, LineKind, Result, Side, Sorting, text};

const MAX_FUNCTION_LINES: u32 = 120;
const MAX_DEFINITION_LINES: u32 = 40;
const LINES_AROUND_A_CALL: u32 = 3;
const CALLERS_PER_NAME: usize = 4;
const MAX_NAMES_PER_FILE: usize = 60;
/// A name that is defined more often than this does not say which definition is meant.
const MAX_DEFINITIONS_PER_NAME: usize = 2;
/// A name in more files than this is too common to be worth following.
const MAX_FILES_PER_NAME: usize = 30;
const MAX_HITS: usize = 20_000;
const MAX_FILES_PARSED: usize = 150;

/// Lines of the head, and why they matter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Snippet {
    pub(crate) path: String,
    pub(crate) first: u32,
    pub(crate) last: u32,
    pub(crate) why: String,
}

#[derive(Default)]
struct Related {
    snippets: Vec<Snippet>,
    /// A digest of the snippets from other files, without their line numbers.
    digest: String,
}

#[derive(Default)]
pub(crate) struct Context {
    related: HashMap<String, Related>,
}

/// The names that one file's changes use, and those whose definitions they touch.
struct Names {
    used: BTreeSet<String>,
    touched: BTreeSet<String>,
}

impl Context {
    /// It blocks the calling thread.
    pub(crate) fn gather(code: &Code, files: &[&FileChange], depth: Depth) -> Result<Self> {
        // Each file has its own budget, so that its context does not depend on what else changed.
        let tokens_per_file = match depth {
            Depth::Light => return Ok(Self::default()),
            Depth::Standard => 1000,
            Depth::Deep => 2000,
        };
        let names: Vec<Names> = files.iter().map(|file| names_in(code, file)).collect();
        let mentions = mentions(code, &names)?;
        let related = |(file, names): (&&FileChange, &Names)| {
            let mut room = tokens_per_file * CHARS_PER_TOKEN;
            let mut related = Related::default();
            let mut foreign_text = Vec::new();
            for snippet in candidates(code, file, names, &mentions) {
                let document = code.document(&snippet.path, Side::New);
                let text: String =
                    document.source.range(snippet.first, snippet.last).flat_map(|(_, line)| [line, "\n"]).collect();
                if let Some(left) = room.checked_sub(text.len()).filter(|_| !related.snippets.contains(&snippet)) {
                    room = left;
                    foreign_text.extend((snippet.path != file.path).then_some(text));
                    related.snippets.push(snippet);
                }
            }
            (file.path.clone(), Related { digest: text::digest(foreign_text), ..related })
        };
        Ok(Self { related: files.iter().zip(&names).map(related).collect() })
    }

    pub(crate) fn related(&self, path: &str) -> &[Snippet] {
        self.related.get(path).map_or(&[], |related| &related.snippets)
    }

    /// Empty if no context was gathered. Otherwise it changes when what a file's changes depend on in other files does.
    pub(crate) fn digest(&self, path: &str) -> &str {
        self.related.get(path).map_or("", |related| &related.digest)
    }
}

pub(crate) const CHARS_PER_TOKEN: usize = 4;

/// The function around a line, or else `margin` lines on each side.
pub(crate) fn surroundings(document: &Document, line: u32, margin: u32) -> (u32, u32) {
    match document.function_at(line) {
        Some(function) if function.last_line - function.first_line < MAX_FUNCTION_LINES => {
            (function.first_line, function.last_line)
        }
        _ => (line.saturating_sub(margin).max(1), line.saturating_add(margin)),
    }
}

fn changed_lines(hunks: &[Hunk]) -> impl Iterator<Item = &DiffLine> {
    hunks
        .iter()
        .filter(|hunk| !hunk.layout_only)
        .flat_map(|hunk| &hunk.lines)
        .filter(|line| line.kind != LineKind::Context)
}

/// The functions that the hunks change.
pub(crate) fn enclosing(code: &Code, path: &str, hunks: &[Hunk]) -> Vec<Snippet> {
    let document = code.document(path, Side::New);
    let snippet = |line: &DiffLine| {
        let function = document.function_at(line.new)?;
        let (first, last) = surroundings(&document, line.new, MAX_FUNCTION_LINES / 4);
        let (first, last) = (first.max(function.first_line), last.min(function.last_line));
        Some(Snippet { path: path.to_owned(), first, last, why: format!("in {}, which is changed", function.name) })
    };
    changed_lines(hunks).filter_map(snippet).collect::<BTreeSet<_>>().into_iter().collect()
}

fn names_in(code: &Code, file: &FileChange) -> Names {
    let mut names = Names { used: BTreeSet::new(), touched: BTreeSet::new() };
    for (side, kind) in [(Side::New, LineKind::Added), (Side::Old, LineKind::Removed)] {
        let lines = changed_lines(&file.hunks).filter(|line| line.kind == kind);
        let lines: BTreeSet<u32> = lines.map(|line| if side == Side::New { line.new } else { line.old }).collect();
        let document = code.document(&file.path, side);
        let Some(outline) = Some(&document).filter(|_| !lines.is_empty()).and_then(|document| document.outline())
        else {
            continue;
        };
        // A type is touched only at its head: its methods speak for themselves.
        let is_touched = |it: &&syntax::Definition| {
            lines.range(it.first_line..=if it.is_function { it.last_line } else { it.first_line }).next().is_some()
        };
        names.touched.extend(outline.definitions.iter().filter(is_touched).map(|it| it.name.clone()));
        if side == Side::New {
            names.used.extend(
                outline.references.iter().filter(|(_, line)| lines.contains(line)).map(|(name, _)| name.clone()),
            );
        }
    }
    let worth_following =
        |names: BTreeSet<String>| names.into_iter().filter(|name| name.len() > 2).take(MAX_NAMES_PER_FILE).collect();
    Names { used: worth_following(names.used), touched: worth_following(names.touched) }
}

type Mentions = BTreeMap<String, BTreeSet<String>>;

/// The source files that mention each name.
fn mentions(code: &Code, names: &[Names]) -> Result<Mentions> {
    let mut wanted: BTreeSet<&str> =
        names.iter().flat_map(|names| names.used.iter().chain(&names.touched)).map(String::as_str).collect();
    let mut mentions = Mentions::new();
    let Some(head) = code.head.as_ref().filter(|_| !wanted.is_empty()) else { return Ok(mentions) };
    // Leaves room for files that are not source, which the index counts too.
    wanted.retain(|name| !head.is_common(name, 4 * MAX_FILES_PER_NAME));
    for hit in head.search(&wanted.iter().copied().collect::<Vec<_>>(), true, MAX_HITS)? {
        if syntax::Language::of(&hit.path).is_some() || syntax::UncheckedLanguage::of(&hit.path).is_some() {
            for name in hit.text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| wanted.contains(word))
            {
                mentions.entry(name.to_owned()).or_default().insert(hit.path.clone());
            }
        }
    }
    mentions.retain(|_, paths| paths.len() <= MAX_FILES_PER_NAME);
    let mut rarest_first: Vec<_> = mentions.into_iter().collect();
    rarest_first.order_by_key(|(_, paths)| paths.len());
    let mut parsed = BTreeSet::new();
    let affordable = rarest_first.into_iter().take_while(|(_, paths)| {
        parsed.extend(paths.iter().cloned());
        parsed.len() <= MAX_FILES_PARSED
    });
    Ok(affordable.collect())
}

/// Definitions first, since a misread callee is the commonest cause of a false finding.
fn candidates(code: &Code, file: &FileChange, names: &Names, mentions: &Mentions) -> Vec<Snippet> {
    let documents = |name: &String| {
        let mut paths: Vec<&String> =
            mentions.get(name).into_iter().flatten().filter(|path| can_call(&file.path, path)).collect();
        paths.order_by_key(|path| folder(path) != folder(&file.path));
        paths.into_iter().map(|path| (path.clone(), code.document(path, Side::New))).collect::<Vec<_>>()
    };
    let mut snippets = Vec::new();
    for name in names.used.difference(&names.touched) {
        let mut found = Vec::new();
        for (path, document) in documents(name) {
            let definitions = document.outline().into_iter().flat_map(|outline| &outline.definitions);
            for it in definitions.filter(|it| it.name == *name && namesakes::can_be_meant(file, &path, &document, it)) {
                let last = it.last_line.min(it.first_line + MAX_DEFINITION_LINES);
                found.push(Snippet { path: path.clone(), first: it.first_line, last, why: format!("defines {name}") });
            }
        }
        if found.iter().any(|snippet| snippet.path == file.path) {
            found.retain(|snippet| snippet.path == file.path);
        }
        snippets.extend(Some(found).filter(|found| found.len() <= MAX_DEFINITIONS_PER_NAME).into_iter().flatten());
    }
    for name in &names.touched {
        let mut found = Vec::new();
        for (path, document) in documents(name) {
            let Some(outline) = document.outline() else { continue };
            let has_its_own = path != file.path && outline.definitions.iter().any(|it| it.name == *name);
            for (_, line) in outline.references.iter().filter(|(used, _)| used == name && !has_its_own) {
                let (start, end) = surroundings(&document, *line, LINES_AROUND_A_CALL);
                let (first, last) =
                    (line.saturating_sub(LINES_AROUND_A_CALL).max(start), (line + LINES_AROUND_A_CALL).min(end));
                found.push(Snippet { path: path.clone(), first, last, why: format!("uses {name}") });
            }
        }
        snippets.extend(found.into_iter().take(CALLERS_PER_NAME));
    }
    snippets
}

fn can_call(a: &str, b: &str) -> bool {
    const KIN: &[&[&str]] = &[
        &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        &["c", "h", "cc", "cpp", "cxx", "hpp", "hh"],
        &["java", "kt", "kts"],
    ];
    let (a, b) = (extension(a), extension(b));
    a == b || KIN.iter().any(|kin| kin.contains(&a) && kin.contains(&b))
}
