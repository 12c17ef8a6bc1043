//! The change under review.

use super::{Dependency, Makeup, Shortfall, Side, Source, Tally, named_enum};

#[derive(Clone, Debug, Default)]
pub(crate) struct Change {
    /// What was reviewed, in words: "uncommitted work", "commit 1a2b3c4".
    pub(crate) description: String,
    /// The repository's name, which is its normalised remote URL, or else its root commit.
    pub(crate) repository: String,
    /// The branch that this change belongs to, and whose rubric and history it shares.
    pub(crate) branch: Option<String>,
    pub(crate) base: Option<String>,
    pub(crate) head: Option<String>,
    /// The id of the base's tree. It and `head_tree` are `None` for a patch that is reviewed on its hunks alone.
    pub(crate) base_tree: Option<String>,
    pub(crate) head_tree: Option<String>,
    /// A digest of the change's content. It is the same whether or not that content has been committed.
    pub(crate) digest: String,
    /// Sorted by path.
    pub(crate) files: Vec<FileChange>,
    /// Oldest first.
    pub(crate) commits: Vec<Commit>,
}

impl Change {
    pub(crate) fn file(&self, path: &str) -> Option<&FileChange> {
        let index = self.files.binary_search_by(|file| file.path.as_str().cmp(path));
        self.files.get(index.ok()?)
    }

    pub(crate) fn dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.files.iter().flat_map(|file| &file.makeup.lock).flat_map(|lock| &lock.dependencies)
    }

    /// Whether the change has anything for engines to review. A lock file's raw lines do not count, since an engine can
    /// only judge them beside the code that they serve.
    pub(crate) fn has_anything_to_read(&self) -> bool {
        self.files.iter().any(|file| (file.is_in_scope() || file.makeup.summary().is_some()) && file.is_for_engines())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Commit {
    /// Empty for a commit known only from a mailed patch.
    pub(crate) id: String,
    /// `Name <address>`.
    pub(crate) author: String,
    pub(crate) message: String,
}

named_enum! {
    FileStatus { Added = "ADDED", Modified = "MODIFIED", Renamed = "RENAMED", Deleted = "DELETED" }
}

named_enum! {
    /// What a changed file is made of.
    Content {
        Text = "TEXT",
        Symlink = "SYMLINK",
        /// Data, such as an image.
        Binary = "BINARY",
        /// A binary that can be run or linked.
        Program = "PROGRAM",
        Submodule = "SUBMODULE",
        /// Text beyond the limit on file size.
        TooLarge = "TOO_LARGE",
    }
}

named_enum! {
    /// What a changed file is for.
    FileRole {
        Code = "CODE",
        Test = "TEST",
        Docs = "DOCS",
        Settings = "SETTINGS",
        /// CI definitions and manifests.
        Build = "BUILD",
        Lock = "LOCK",
        /// Generated or vendored, by the base's attributes.
        Generated = "GENERATED",
        Ignored = "IGNORED",
        /// Tribunal's own settings, which no model may see.
        Policy = "POLICY",
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FileChange {
    /// The new name, or the last name of a deleted file.
    pub(crate) path: String,
    pub(crate) old_path: Option<String>,
    pub(crate) status: FileStatus,
    pub(crate) content: Content,
    pub(crate) role: FileRole,
    /// Old and new git modes, if they differ.
    pub(crate) mode_change: Option<(String, String)>,
    pub(crate) hunks: Vec<Hunk>,
    pub(crate) old: Source,
    pub(crate) new: Source,
    pub(crate) makeup: Makeup,
}

impl FileChange {
    pub(crate) fn lines(&self, kind: LineKind) -> impl Iterator<Item = &DiffLine> {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(move |line| line.kind == kind)
    }

    pub(crate) fn source(&self, side: Side) -> &Source {
        match side {
            Side::New => &self.new,
            Side::Old => &self.old,
        }
    }

    /// The hunks that change more than layout.
    pub(crate) fn real_hunks(&self) -> impl Iterator<Item = &Hunk> {
        self.hunks.iter().filter(|hunk| !hunk.layout_only)
    }

    /// Whether lines changed, but only in their layout.
    pub(crate) fn is_layout_only(&self) -> bool {
        !self.hunks.is_empty() && self.real_hunks().next().is_none()
    }

    /// Whether this is a kind of file that people write and reviewers are meant to read.
    pub(crate) fn is_in_scope(&self) -> bool {
        use FileRole::{Generated, Ignored, Lock, Policy};
        !matches!(self.role, Lock | Generated | Ignored | Policy)
    }

    /// Whether engines are sent this file. A rename, a new mode or an empty file can break
    /// things without changing a line, so those are sent too.
    pub(crate) fn is_for_engines(&self) -> bool {
        let only_layout = self.is_layout_only() && self.old_path.is_none() && self.mode_change.is_none();
        let is_worth_sending = match self.makeup.shortfall {
            None => !only_layout,
            Some(Shortfall::NotInPatch | Shortfall::Garbled) => !self.hunks.is_empty(),
            Some(Shortfall::Pointer | Shortfall::TooLong | Shortfall::OnlyCounted(_)) => false,
        };
        let is_text = matches!(self.content, Content::Text | Content::Symlink);
        (self.is_in_scope() || self.role == FileRole::Lock) && is_text && is_worth_sending
    }

    /// A remark on what sets the file apart from plain edited text, such as "deleted, binary".
    pub(crate) fn note(&self) -> Option<String> {
        let lacks_newline =
            |source: &Source| source.whole().is_some_and(|text| !text.is_empty() && !text.ends_with('\n'));
        let status = match self.status {
            FileStatus::Added if self.new.whole() == Some("") => Some("new empty file".to_owned()),
            FileStatus::Added => Some("new".to_owned()),
            FileStatus::Deleted => Some("deleted".to_owned()),
            FileStatus::Renamed | FileStatus::Modified => {
                self.old_path.as_ref().map(|old| format!("renamed from {old}"))
            }
        };
        let content = match self.content {
            Content::Text => None,
            Content::Symlink => Some("symbolic link"),
            Content::Binary => Some("binary"),
            Content::Program => Some("program binary"),
            Content::Submodule => Some("submodule"),
            Content::TooLarge => Some("too large to read"),
        };
        let role = match self.role {
            FileRole::Lock => Some("lock file"),
            FileRole::Generated => Some("generated or vendored"),
            FileRole::Ignored => Some("ignored"),
            FileRole::Policy => Some("policy"),
            _ => self.is_layout_only().then_some("layout only"),
        };
        let newline =
            (lacks_newline(&self.new) && !lacks_newline(&self.old) && content.is_none()).then_some("no final newline");
        let mode = self.mode_change.as_ref().map(|(old, new)| format!("mode {old} to {new}"));
        let line_endings = match (self.old.whole().and_then(ends_in_crlf), self.new.whole().and_then(ends_in_crlf)) {
            (Some(false), Some(true)) => Some("line endings now CRLF"),
            (Some(true), Some(false)) => Some("line endings now LF"),
            _ => None,
        };
        let makeup = self.makeup.notes();
        let notes = [status.as_deref(), content, role, mode.as_deref(), newline, line_endings].into_iter().flatten();
        let notes: Vec<&str> = notes.chain(makeup.iter().map(String::as_str)).collect();
        (!notes.is_empty()).then(|| notes.join(", "))
    }

    /// Added plus removed lines that a reviewer has to read.
    pub(crate) fn size(&self) -> usize {
        if !self.is_in_scope() || self.is_layout_only() {
            return 0;
        }
        let tally = self.tally();
        tally.added + tally.removed
    }

    pub(crate) fn tally(&self) -> Tally {
        match self.makeup.shortfall {
            Some(Shortfall::OnlyCounted(tally)) => tally,
            _ => Tally::default().plus(self.hunks.iter().flat_map(|it| &it.lines).map(|it| (it.kind, it.text.len()))),
        }
    }

    pub(crate) fn is_only_counted(&self) -> bool {
        matches!(self.makeup.shortfall, Some(Shortfall::OnlyCounted(_)))
    }
}

/// Whether the first line ends in CRLF, or `None` if the text has no line break.
fn ends_in_crlf(text: &str) -> Option<bool> {
    text.split_once('\n').map(|(line, _)| line.ends_with('\r'))
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hunk {
    pub(crate) lines: Vec<DiffLine>,
    pub(crate) layout_only: bool,
}

impl Hunk {
    pub(crate) fn size(&self) -> usize {
        self.lines.iter().filter(|line| line.kind != LineKind::Context).count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineKind {
    Context,
    Added,
    Removed,
}

impl LineKind {
    pub(crate) fn marker(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

/// One line of a hunk, with its numbers in the old and the new file. On the side where the line does not exist, its
/// number is that of the next line there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DiffLine {
    pub(crate) kind: LineKind,
    pub(crate) old: u32,
    pub(crate) new: u32,
    /// The line's text, without its line ending.
    pub(crate) text: String,
}

named_enum! {
    Risk { Low = "LOW", Medium = "MEDIUM", High = "HIGH" }
}

named_enum! {
    Depth { Light = "LIGHT", Standard = "STANDARD", Deep = "DEEP" }
}

named_enum! {
    IntentSource { Flag = "FLAG", CommitMessages = "COMMIT_MESSAGES", PullRequest = "PULL_REQUEST" }
}

/// What the author says that the change is for.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Intent {
    pub(crate) text: String,
    pub(crate) source: IntentSource,
}

impl Intent {
    /// Whether the intent was stated, and not just taken from the commit messages. Only a stated
    /// intent can fail a review.
    pub(crate) fn is_stated(&self) -> bool {
        self.source != IntentSource::CommitMessages
    }
}
