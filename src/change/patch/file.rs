//! One file's patch: parsed, with its paths as the repository knows them.

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};

use super::sections::Section;
use crate::change::classify::binary_content;
use crate::change::compare::{EXECUTABLE, SUBMODULE, SYMLINK};
use crate::change::hunks::HunkBuilder;
use crate::model::{Content, Error, Hunk, LineKind, Result, text};

#[derive(Clone, Debug)]
pub(super) struct FilePatch {
    pub(super) first_line: usize,
    /// `None` for a new file.
    pub(super) old_path: Option<String>,
    /// `None` for a deleted file.
    pub(super) new_path: Option<String>,
    pub(super) content: Content,
    pub(super) mode_change: Option<(String, String)>,
    pub(super) hunks: Vec<Hunk>,
    /// The same patch in the one dialect that `git apply` reads without guessing.
    pub(super) for_git: Vec<u8>,
}

impl FilePatch {
    pub(super) fn parse(name: &str, section: &Section) -> Result<Self> {
        let unreadable =
            |cause: &str| Error::at(name, section.first_line, format!("this file's patch cannot be read: {cause}"));
        let all = section.git_line.iter().chain(&section.extended).chain(&section.names).chain(&section.body);
        let bytes = joined(all.copied());
        let options = if section.git_line.is_some() { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        let parsed = PatchSet::parse_bytes(&bytes, options).next().ok_or_else(|| unreadable("it is empty"))?;
        // The parser's own prefix gives a byte offset into this section, which would mislead.
        let parsed = parsed.map_err(|error| unreadable(error.to_string().rsplit(": ").next().unwrap_or_default()))?;

        let hunks: Vec<Hunk> = parsed.patch().as_text().iter().flat_map(|patch| patch.hunks()).map(convert).collect();
        let (old_path, new_path) = paths(parsed.operation(), section);
        let path = new_path
            .as_ref()
            .or(old_path.as_ref())
            .filter(|path| !path.is_empty())
            .ok_or_else(|| unreadable("it names no file"))?;
        let index_mode = section.header("index ").and_then(|ids| ids.split(' ').nth(1));
        let mode = ["new mode ", "new file mode ", "deleted file mode "]
            .iter()
            .find_map(|key| section.header(key))
            .or(index_mode);
        let content = match mode {
            Some(SUBMODULE) => Content::Submodule,
            Some(SYMLINK) => Content::Symlink,
            _ if section.is_binary => binary_content(path, mode == Some(EXECUTABLE)),
            _ => Content::Text,
        };
        let mode_change =
            section.header("old mode ").zip(section.header("new mode ")).map(|(old, new)| (old.into(), new.into()));
        let for_git = for_git(section, old_path.as_deref(), new_path.as_deref(), path);
        Ok(Self { first_line: section.first_line, old_path, new_path, content, mode_change, hunks, for_git })
    }
}

fn joined<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    lines.flat_map(|line| line.iter().chain(b"\n")).copied().collect()
}

fn convert(hunk: &diffy::Hunk<'_, [u8]>) -> Hunk {
    // An empty range names the line before it.
    let start = |range: diffy::HunkRange| (range.start() as u32 + u32::from(range.is_empty())).max(1);
    let mut builder = HunkBuilder::new(start(hunk.old_range()), start(hunk.new_range()));
    for line in hunk.lines() {
        let (kind, bytes) = match line {
            diffy::Line::Context(bytes) => (LineKind::Context, bytes),
            diffy::Line::Delete(bytes) => (LineKind::Removed, bytes),
            diffy::Line::Insert(bytes) => (LineKind::Added, bytes),
        };
        builder.push(kind, text::decode(bytes).lines().next().unwrap_or_default());
    }
    builder.finish()
}

fn paths(operation: &FileOperation<'_, [u8]>, section: &Section) -> (Option<String>, Option<String>) {
    let name =
        |bytes: &[u8]| text::decode(bytes).split('\t').next().unwrap_or_default().trim_start_matches("./").to_owned();
    let lone = |bytes: &[u8]| without_prefix(name(bytes), section);
    match operation {
        FileOperation::Create(path) => (None, Some(lone(path))),
        FileOperation::Delete(path) => (Some(lone(path)), None),
        FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => (Some(name(from)), Some(name(to))),
        FileOperation::Modify { original, modified } => {
            let path = common_tail(&name(original), &name(modified));
            // `diff -N` shows a missing file as an empty one from 1970.
            let is_missing = |side: usize, empty_range: &str| {
                let shows =
                    |line: Option<&&[u8]>, part: &str| line.is_some_and(|line| text::decode(line).contains(part));
                shows(section.body.first(), empty_range)
                    && ["1970-01-01", "1969-12-31"].iter().any(|day| shows(section.names.get(side), day))
            };
            ((!is_missing(0, " -0,0 ")).then(|| path.clone()), (!is_missing(1, " +0,0 ")).then_some(path))
        }
    }
}

/// What `a/src/x` and `b/src/x`, or `old/src/x` and `/tmp/new/src/x`, have in common.
fn common_tail(old: &str, new: &str) -> String {
    let shared = old.rsplit('/').zip(new.rsplit('/')).take_while(|(old, new)| old == new).count();
    let parts: Vec<&str> = new.split('/').collect();
    match shared {
        0 => new.strip_prefix("b/").unwrap_or(new).trim_start_matches('/').to_owned(),
        _ => parts[parts.len() - shared..].join("/"),
    }
}

/// Git repeats the path on its `diff --git` line, and the two are equal only without prefixes.
fn without_prefix(path: String, section: &Section) -> String {
    let has_prefix = match section.git_line.and_then(|line| line.strip_prefix(b"diff --git ")) {
        Some(both) => both.get(..both.len() / 2) != both.get(both.len() / 2 + 1..),
        None => path.starts_with("a/") || path.starts_with("b/"),
    };
    match path.split_once('/') {
        Some((_, rest)) if has_prefix => rest.to_owned(),
        _ => path,
    }
}

fn for_git(section: &Section, old: Option<&str>, new: Option<&str>, path: &str) -> Vec<u8> {
    let mut header =
        vec![format!("diff --git {} {}", quoted('a', old.unwrap_or(path)), quoted('b', path)).into_bytes()];
    match (section.git_line, old, new) {
        (None, None, _) => header.push(b"new file mode 100644".to_vec()),
        (None, _, None) => header.push(b"deleted file mode 100644".to_vec()),
        _ => header.extend(section.extended.iter().map(|line| line.to_vec())),
    }
    if !section.names.is_empty() {
        let name = |prefix, path: Option<&str>| path.map_or("/dev/null".to_owned(), |path| quoted(prefix, path));
        header.push(format!("--- {}\n+++ {}", name('a', old), name('b', new)).into_bytes());
    }
    joined(header.iter().map(Vec::as_slice).chain(section.body.iter().copied()))
}

fn quoted(prefix: char, path: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}/{}\"", path.bytes().map(escape).collect::<String>())
}
