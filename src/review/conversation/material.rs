//! The code that a question is answered from. Calls block.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Topic;
use crate::change::code::Code;
use crate::change::snapshot::Snapshot;
use crate::change::{classify, notebook};
use crate::config::Config;
use crate::git::Repository;
use crate::mask::mask;
use crate::model::{
    Change, CodeShown, Content, Depth, DiffLine, FileChange, FileRole, FileStatus, Finding, Hunk, LineKind, Result,
    ShownLine, Side, Sorting, Source, Tree, text,
};
use crate::review::prepare::context::{self, Context, Snippet};
use crate::review::prepare::prompt::Listing;
use crate::review::prepare::window;
use crate::store::Store;

const LINES_AROUND: u32 = 40;
const MAX_NAMES: usize = 12;
const MAX_HITS: usize = 400;
const MAX_FILES_SEARCHED: usize = 40;
const MAX_LINES_OF_A_DEFINITION: u32 = 80;
const MAX_LINES_OF_A_FILE: u32 = 200;

/// Where the finding's repository may be, and what stands in if it lacks the reviewed version.
#[derive(Clone)]
pub(crate) enum Whereabouts {
    /// A folder that a person works in. The working tree stands in.
    WorkingTree(PathBuf),
    /// A copy with nothing checked out. The commit stands in, if there is one.
    Mirror(PathBuf, Option<String>),
    Unknown,
}

pub(super) struct Material {
    pub(super) shown: CodeShown,
    pub(super) snapshot: Option<Arc<Snapshot>>,
    pub(super) code: Code,
    /// The reviewed diff, with the finding's file first.
    diff: Vec<FileChange>,
    /// The most needed first.
    snippets: Vec<Snippet>,
}

impl Whereabouts {
    /// `None` unless it is this very repository.
    pub(super) fn open(&self, identity: &str) -> Result<Option<Arc<Repository>>> {
        Ok(match self {
            Self::WorkingTree(dir) => match Repository::discover(dir)? {
                Some(repository) if repository.identity()? == identity => Some(repository),
                _ => None,
            },
            Self::Mirror(dir, _) => Repository::discover(dir)?,
            Self::Unknown => None,
        })
    }

    fn tree(&self, repository: &Repository, reviewed: Option<&str>) -> Result<Option<(String, CodeShown)>> {
        if let Some(tree) = reviewed
            && repository.object(tree)?.is_some()
        {
            return Ok(Some((tree.to_owned(), CodeShown::Reviewed)));
        }
        let current = match self {
            Self::WorkingTree(_) => Some(repository.working_tree()?),
            Self::Mirror(_, Some(commit)) => repository.find(commit)?.map(|commit| commit.tree),
            Self::Mirror(_, None) | Self::Unknown => None,
        };
        // Git does not keep the tree of uncommitted work, but untouched work gives the same one again.
        let shown = if current.as_deref() == reviewed { CodeShown::Reviewed } else { CodeShown::Current };
        Ok(current.map(|tree| (tree, shown)))
    }
}

impl Material {
    pub(super) fn gather(
        store: &Store,
        topic: &Topic,
        question: &str,
        checkout: Option<(&Arc<Repository>, &Whereabouts)>,
        config: &Config,
    ) -> Result<Self> {
        let found = checkout.map(|(repository, whereabouts)| snapshot(topic, repository, whereabouts, config));
        let (snapshot, shown) = found.transpose()?.flatten().unzip();
        let finding = &topic.finding;
        let diff = stored_diff(store, topic)?;

        // Without the repository the stored lines are all the code there is. With it, they add the removed ones.
        let mut files: Vec<FileChange> =
            diff.iter().filter(|it| snapshot.is_none() && it.path != finding.path).cloned().collect();
        let mut own =
            diff.first().filter(|it| it.path == finding.path).cloned().unwrap_or_else(|| from_excerpt(finding));
        // A notebook's lines are numbered without the JSON around them.
        if let Some(snapshot) = snapshot.as_ref().filter(|_| !notebook::is_notebook(&finding.path)) {
            own.new = snapshot.read(&finding.path)?;
        }
        files.push(own.clone());
        files.order_by(|a, b| a.path.cmp(&b.path));
        let code = Code::new(Change { files, ..Change::default() }, snapshot.clone().map(|it| it as Arc<dyn Tree>));

        let document = code.document(&finding.path, Side::New);
        let starts = document.occurrences(&finding.quote).into_iter().map(|(first, _)| first);
        let line = starts.min_by_key(|first| first.abs_diff(finding.line)).unwrap_or(finding.line);
        let (first, last) = context::surroundings(&document, line, LINES_AROUND);
        let mut snippets = vec![Snippet { path: finding.path.clone(), first, last, why: "around the finding".into() }];
        snippets.extend(named_in(question, &code)?);
        // What a review would show if all these lines were new: what they use, and what uses them.
        let as_new = |(new, text): (u32, &str)| DiffLine { kind: LineKind::Added, old: 0, new, text: text.to_owned() };
        own.hunks = vec![Hunk { lines: document.source.range(first, last).map(as_new).collect(), layout_only: false }];
        snippets.extend_from_slice(Context::gather(&code, &[&own], Depth::Deep)?.related(&finding.path));
        Ok(Self { shown: shown.unwrap_or(CodeShown::Stored), snapshot, code, diff, snippets })
    }

    /// The lines nearest to the finding, and then whole other files, as far as `room` allows.
    pub(super) fn diff(&self, finding: &Finding, room: usize) -> String {
        let mut listing = Listing::default();
        for file in &self.diff {
            let size: usize = file.hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| line.text.len() + 9).sum();
            if file.path == finding.path {
                listing.add_file(file, &window::excerpt(file.hunks.clone(), &[&finding.claim()], room));
            } else if listing.diff.len() + file.path.len() + size < room {
                listing.add_file(file, &file.hunks);
            }
        }
        listing.diff.trim_end().to_owned()
    }

    pub(super) fn context(&self, room: usize) -> String {
        Listing::default().context(&self.code, self.snippets.iter().cloned(), room).trim_end().to_owned()
    }
}

fn snapshot(
    topic: &Topic,
    repository: &Arc<Repository>,
    whereabouts: &Whereabouts,
    config: &Config,
) -> Result<Option<(Arc<Snapshot>, CodeShown)>> {
    let change = topic.report.as_ref().map(|report| &report.change);
    let Some((tree, shown)) = whereabouts.tree(repository, change.and_then(|it| it.head_tree.as_deref()))? else {
        return Ok(None);
    };
    let files = || change.iter().flat_map(|change| &change.files);
    let private = config.file.iter().filter_map(|file| file.strip_prefix(repository.root()).ok()?.to_str());
    let policy = files().filter(|file| file.role == FileRole::Policy).map(|file| file.path.as_str());
    let hidden: Vec<String> = policy.chain(private).map(str::to_owned).collect();
    let changed: Vec<String> = files().map(|file| &file.path).chain([&topic.finding.path]).cloned().collect();
    Ok(Some((Arc::new(Snapshot::of_tree(repository, &tree, &changed, &hidden, mask)?), shown)))
}

/// The finding's file comes first. Empty if the run is gone.
fn stored_diff(store: &Store, topic: &Topic) -> Result<Vec<FileChange>> {
    let (Some(report), Some(diff)) = (&topic.report, store.diff(&topic.run)?) else { return Ok(Vec::new()) };
    let line = |ShownLine(marker, old, new, text): &ShownLine| {
        let kind = [LineKind::Added, LineKind::Removed].into_iter().find(|kind| kind.marker() == *marker);
        let (old, new) = (old.or(*new).unwrap_or_default(), new.or(*old).unwrap_or_default());
        DiffLine { kind: kind.unwrap_or(LineKind::Context), old, new, text: text.clone() }
    };
    let mut files = Vec::new();
    for summary in &report.change.files {
        let Some(shown) = diff.file(&summary.path).filter(|it| !it.hunks.is_empty()) else { continue };
        let hunks = shown.hunks.iter().map(|it| Hunk { lines: it.iter().map(line).collect(), layout_only: false });
        let file = file_of(&summary.path, hunks.collect());
        files.push(FileChange { status: summary.status, old_path: summary.old_path.clone(), ..file });
    }
    files.order_by_key(|file| file.path != topic.finding.path);
    Ok(files)
}

fn from_excerpt(finding: &Finding) -> FileChange {
    let (first, lines) = match &finding.excerpt {
        Some(excerpt) => (excerpt.first_line, excerpt.lines.clone()),
        None => (finding.line.max(1), finding.quote.lines().map(str::to_owned).collect()),
    };
    let kind = if finding.side == Side::New { LineKind::Added } else { LineKind::Removed };
    let lines = (first..=u32::MAX).zip(lines).map(|(number, text)| DiffLine { kind, old: number, new: number, text });
    file_of(&finding.path, vec![Hunk { lines: lines.collect(), layout_only: false }])
}

/// A file of which only these lines are known.
fn file_of(path: &str, hunks: Vec<Hunk>) -> FileChange {
    let side = |absent: LineKind, number: fn(&DiffLine) -> u32| {
        let lines = hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != absent);
        Source::Fragments(Arc::new(lines.map(|line| (number(line), line.text.clone())).collect::<BTreeMap<_, _>>()))
    };
    FileChange {
        path: path.to_owned(),
        old_path: None,
        status: FileStatus::Modified,
        content: Content::Text,
        role: classify::role_of(path),
        mode_change: None,
        old: side(LineKind::Added, |line| line.old),
        new: side(LineKind::Removed, |line| line.new),
        hunks,
        makeup: Default::default(),
    }
}

/// The files and definitions that a question names, so that an engine without tools can check what it says.
fn named_in(question: &str, code: &Code) -> Result<Vec<Snippet>> {
    let Some(head) = &code.head else { return Ok(Vec::new()) };
    let why = || "named in the question".to_owned();
    let mut snippets = Vec::new();
    let names = names_in(question);
    let names: Vec<&str> = names.iter().copied().take(MAX_NAMES).collect();
    let hits = if names.is_empty() { Vec::new() } else { head.search(&names, true, MAX_HITS)? };
    for path in hits.into_iter().map(|hit| hit.path).collect::<BTreeSet<_>>().into_iter().take(MAX_FILES_SEARCHED) {
        let document = code.document(&path, Side::New);
        let definitions = document.outline().into_iter().flat_map(|outline| &outline.definitions);
        for it in definitions.filter(|it| names.contains(&it.name.as_str())) {
            let last = it.last_line.min(it.first_line + MAX_LINES_OF_A_DEFINITION);
            snippets.push(Snippet { path: path.clone(), first: it.first_line, last, why: why() });
        }
    }
    let paths = head.paths()?;
    for (name, line) in files_in(question).take(MAX_NAMES) {
        let is_meant = |path: &&String| path.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with('/'));
        for path in paths.iter().filter(is_meant).take(2) {
            let (first, last) = line.map_or((1, MAX_LINES_OF_A_FILE), |line| {
                context::surroundings(&code.document(path, Side::New), line, LINES_AROUND)
            });
            snippets.push(Snippet { path: path.clone(), first, last, why: why() });
        }
    }
    Ok(snippets)
}

/// The words that are written as code: in backticks, before a bracket, or in snake or camel case.
fn names_in(question: &str) -> BTreeSet<&str> {
    let is_code = |(index, piece): (usize, &'_ str), word: &str| {
        index % 2 == 1 || text::words(word).len() > 1 || piece.contains(&format!("{word}("))
    };
    let pieces = question.split('`').enumerate();
    let words = pieces.flat_map(|it| it.1.split(|c| !text::is_word_char(c)).filter(move |word| is_code(it, word)));
    words.filter(|word| word.len() > 2).collect()
}

/// The words that may be files, each with the line that follows its colon.
fn files_in(question: &str) -> impl Iterator<Item = (&str, Option<u32>)> {
    let words = question.split(|c: char| c.is_whitespace() || "`'\"(),;?!".contains(c));
    let places = words.map(|word| word.trim_end_matches('.')).map(|word| word.split_once(':').unwrap_or((word, "")));
    places.filter(|(name, _)| name.contains(['.', '/'])).map(|(name, line)| (name, line.parse().ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_names_code_and_files() {
        let question = "Doesn't check_size or `guard` in api/views.py:12 stop it? See loadAll, clamp() and util.py.";
        assert_eq!(Vec::from_iter(names_in(question)), ["check_size", "clamp", "guard", "loadAll"]);
        assert_eq!(Vec::from_iter(files_in(question)), [("api/views.py", Some(12)), ("util.py", None)]);
        crate::testing::fuzz(&[question], |text| {
            assert!(names_in(text).iter().all(|name| text.contains(name)));
            assert!(files_in(text).all(|(name, _)| text.contains(name)));
        });
    }
}
