//! One file's patch, with its paths as the repository knows them.

use std::ops::Range;

use super::clean::lines;
use super::names::{self, common_tail, name_and_label, normalised, quoted, without_letter};
use super::section::{RawHunk, Section};
use crate::change::classify::binary_content;
use crate::change::hunks::HunkBuilder;
use crate::git::difference::{EXECUTABLE, SUBMODULE, SYMLINK};
use crate::model::{Content, Encoding, Error, Hunk, LineKind, Result, Tally, text};

const REGULAR: &str = "100644";

#[derive(Clone, Debug)]
pub(super) struct FilePatch {
    pub(super) first_line: usize,
    /// `None` for a new file.
    pub(super) old_path: Option<String>,
    /// `None` for a deleted file.
    pub(super) new_path: Option<String>,
    /// The file at `old_path` stays as it is.
    pub(super) is_copy: bool,
    pub(super) is_from_git: bool,
    pub(super) content: Content,
    pub(super) mode_change: Option<(String, String)>,
    /// The ids of the old and the new content, which git may have shortened.
    pub(super) blobs: Option<(String, String)>,
    /// The folders that `diff` compared, if the names start with them.
    pub(super) roots: Vec<String>,
    extended: Vec<Vec<u8>>,
    hunks: Vec<RawHunk>,
    binary: Option<Range<usize>>,
}

impl FilePatch {
    pub(super) fn new(patch_name: &str, section: Section) -> Result<Self> {
        let unreadable = |cause: &str| {
            Error::at(patch_name, section.first_line, format!("this file's patch cannot be read: {cause}"))
        };
        let (old_path, new_path) = paths(&section).ok_or_else(|| unreadable("its header has no readable name"))?;
        let path = new_path.as_ref().or(old_path.as_ref()).ok_or_else(|| unreadable("it names no file"))?;
        let index_mode = section.header("index ").and_then(|ids| ids.split(' ').nth(1));
        let mode = ["new mode ", "new file mode ", "deleted file mode "]
            .iter()
            .find_map(|key| section.header(key))
            .or(index_mode);
        let content = match mode {
            Some(SUBMODULE) => Content::Submodule,
            Some(SYMLINK) => Content::Symlink,
            _ if section.binary.is_some() => binary_content(path, mode == Some(EXECUTABLE)),
            _ => Content::Text,
        };
        let owned = |(old, new): (&str, &str)| (old.to_owned(), new.to_owned());
        let root = |field| Some(name_and_label(field)?.0.strip_suffix(path.as_str())?.strip_suffix('/')?.to_owned());
        let roots = section.names.into_iter().flatten().filter_map(root).filter(|root| !root.is_empty()).collect();
        Ok(Self {
            first_line: section.first_line,
            is_copy: section.raw_header("copy to ").is_some(),
            is_from_git: section.git_names.is_some(),
            content,
            mode_change: section.header("old mode ").zip(section.header("new mode ")).map(owned),
            blobs: section.blobs().map(owned),
            roots,
            extended: section.extended.iter().map(|line| line.to_vec()).collect(),
            old_path,
            new_path,
            hunks: section.hunks,
            binary: section.binary,
        })
    }

    pub(super) fn path(&self) -> &str {
        self.new_path.as_deref().or(self.old_path.as_deref()).unwrap_or_default()
    }

    /// The path that this patch takes away or changes.
    pub(super) fn consumed_path(&self) -> Option<&str> {
        self.old_path.as_deref().filter(|_| !self.is_copy)
    }

    pub(super) fn is_binary(&self) -> bool {
        self.binary.is_some()
    }

    /// True for a header that only stood above a change of Subversion's properties.
    pub(super) fn changes_nothing(&self) -> bool {
        self.old_path == self.new_path && self.hunks.is_empty() && !self.is_binary() && self.mode_change.is_none()
    }

    pub(super) fn set_executable(&mut self, is_executable: bool) {
        if self.old_path.is_some() && self.new_path.is_some() {
            let [old, new] = if is_executable { [REGULAR, EXECUTABLE] } else { [EXECUTABLE, REGULAR] };
            self.mode_change = Some((old.to_owned(), new.to_owned()));
        }
    }

    /// `patch` is the text that this file's section was read from.
    pub(super) fn hunks(&self, patch: &[u8]) -> Vec<Hunk> {
        let mut next = (1, 1);
        let hunk = |raw: &RawHunk| {
            // Hunks that were edited by hand can claim the same lines, and one would hide the other.
            let mut builder = HunkBuilder::new(raw.old.start.max(next.0), raw.new.start.max(next.1));
            for (kind, bytes) in body(patch, raw) {
                let line = text::decode(bytes);
                builder.push(kind, &line.trim_end_matches('\r').replace('\n', " "));
            }
            next = builder.next_numbers();
            builder.finish()
        };
        self.hunks.iter().map(hunk).collect()
    }

    /// `earlier` and this patch's own changed lines, which are not copied.
    pub(super) fn add_to(&self, earlier: Tally, patch: &[u8]) -> Tally {
        earlier.plus(self.hunks.iter().flat_map(|hunk| body(patch, hunk)).map(|(kind, line)| (kind, line.len())))
    }

    pub(super) fn encoding(&self, patch: &[u8]) -> Option<Encoding> {
        let is_faulty = self.hunks.iter().any(|hunk| std::str::from_utf8(&patch[hunk.bytes.clone()]).is_err());
        is_faulty.then_some(Encoding::NotUtf8)
    }

    /// Appends the same patch in the one dialect that `git apply` reads without guessing. Given their
    /// `full_id`, git finds both versions of a binary file in the repository.
    pub(super) fn write_for_git(&self, patch: &[u8], full_id: &dyn Fn(&str) -> Option<String>, out: &mut Vec<u8>) {
        let mut write = |line: &[u8]| {
            out.extend_from_slice(line);
            out.push(b'\n');
        };
        let old = self.old_path.as_deref();
        let new = self.new_path.as_deref();
        let names = [quoted('a', old.unwrap_or(self.path())), quoted('b', self.path())];
        write(format!("diff --git {}", names.join(" ")).as_bytes());
        match (old, new, &self.mode_change) {
            _ if self.is_from_git => {}
            (None, ..) => write(b"new file mode 100644"),
            (_, None, _) => write(b"deleted file mode 100644"),
            (.., Some((old, new))) => write(format!("old mode {old}\nnew mode {new}").as_bytes()),
            _ => {}
        }
        let full_ids =
            self.blobs.as_ref().filter(|_| self.is_binary()).and_then(|(old, new)| full_id(old).zip(full_id(new)));
        for line in &self.extended {
            match &full_ids {
                Some((old, new)) if line.starts_with(b"index ") => write(format!("index {old}..{new}").as_bytes()),
                _ => write(line),
            }
        }
        if !self.hunks.is_empty() {
            let name = |prefix, path: Option<&str>| path.map_or("/dev/null".to_owned(), |path| quoted(prefix, path));
            write(format!("--- {}\n+++ {}", name('a', old), name('b', new)).as_bytes());
        }
        for line in self.hunks.iter().flat_map(|hunk| lines(&patch[hunk.bytes.clone()])) {
            write(match line {
                [] => b" ",
                // Other languages translate the marker's text.
                [b'\\', ..] => b"\\ No newline at end of file",
                _ => line,
            });
        }
        if let Some(data) = self.binary.clone().map(|bytes| &patch[bytes]) {
            lines(data).for_each(&mut write);
            if data.starts_with(b"GIT") && !data.ends_with(b"\n\n") {
                write(b"");
            }
        }
    }
}

fn body<'a>(patch: &'a [u8], hunk: &RawHunk) -> impl Iterator<Item = (LineKind, &'a [u8])> + use<'a> {
    lines(&patch[hunk.bytes.clone()]).skip(1).filter_map(|line| match line {
        [b'+', rest @ ..] => Some((LineKind::Added, rest)),
        [b'-', rest @ ..] => Some((LineKind::Removed, rest)),
        [b'\\', ..] => None,
        _ => Some((LineKind::Context, line.get(1..).unwrap_or_default())),
    })
}

/// The old and the new path. `None` if the header cannot be read.
fn paths(section: &Section) -> Option<(Option<String>, Option<String>)> {
    let moved = |from, to| section.raw_header(from).zip(section.raw_header(to));
    let (old, new) = if let Some((from, to)) = moved("rename from ", "rename to ").or(moved("copy from ", "copy to ")) {
        (Some(names::name(&text::decode_name(from))?), Some(names::name(&text::decode_name(to))?))
    } else if ["rename to ", "copy to "].iter().any(|header| section.raw_header(header).is_some()) {
        return None;
    } else {
        let (path, has_old, has_new) = one_path(section)?;
        let has_old = has_old && section.raw_header("new file mode ").is_none();
        let has_new = has_new && section.raw_header("deleted file mode ").is_none();
        (has_old.then(|| path.clone()), has_new.then_some(path))
    };
    // Above its properties, Subversion calls the folder itself `.`, or gives it no name.
    let tidy = |path: String| Some(normalised(&path)).filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned());
    let is_nameless = !section.hunks.is_empty() && [&old, &new].into_iter().flatten().any(String::is_empty);
    (!is_nameless).then(|| (old.map(tidy), new.map(tidy)))
}

/// The path of a file that keeps its name, and whether it exists before and after.
fn one_path(section: &Section) -> Option<(String, bool, bool)> {
    let from_git_line = || names::split_pair(&text::decode_name(section.git_names?), " ");
    let Some([old, new]) = section.names else { return Some((from_git_line()?, true, true)) };
    let (old, old_label) = name_and_label(old)?;
    let (new, new_label) = name_and_label(new)?;
    let path = match (old.as_str(), new.as_str()) {
        ("/dev/null", lone) | (lone, "/dev/null") => from_git_line()
            .filter(|path| lone.ends_with(path.as_str()))
            .unwrap_or_else(|| without_letter(lone).to_owned()),
        _ => common_tail(&old, &new),
    };
    // `diff -N` shows a missing file as an empty one from 1970, and Subversion says so in words.
    let exists = |name: &str, label: &[u8], has_lines: bool| {
        let label = text::decode(label);
        let is_called_missing = ["1970-01-01", "1969-12-31", "00:00:00 1970", "(nonexistent)", "(revision 0)"]
            .iter()
            .any(|mark| label.contains(mark));
        name != "/dev/null" && (has_lines || !is_called_missing)
    };
    let has_old_lines = section.hunks.iter().any(|hunk| hunk.old.end > 1);
    let has_new_lines = section.hunks.iter().any(|hunk| hunk.new.end > 1);
    Some((path, exists(&old, old_label, has_old_lines), exists(&new, new_label, has_new_lines)))
}
