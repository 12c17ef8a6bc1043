//! How a review accounts for each changed path, and the facts about a file that decide it.

use std::sync::Arc;

use super::{DiffLine, LineKind, LockChange, named_enum};

named_enum! {
    Coverage {
        /// Its real content reached the engines.
        Read = "READ",
        /// A lock file whose every change was understood and sent as a list of packages.
        Summarised = "SUMMARISED",
        /// There is a proof that it needs no reading.
        Exempt = "EXEMPT",
        /// Anything else. The verdict is then at best `NEEDS_HUMAN`.
        Unread = "UNREAD",
    }
}

/// What is known of a changed file beyond its lines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Makeup {
    /// Both versions have the same bytes, so only the name or the mode changed.
    pub(crate) is_identical: bool,
    /// It moved between paths that are reviewed differently, or its bytes now mean something else.
    pub(crate) changes_standing: bool,
    /// "an image" or the like, if the content of every version shows it to be a medium.
    pub(crate) medium: Option<&'static str>,
    /// `None` for a version that is missing, is not text or is not known.
    pub(crate) old_encoding: Option<Encoding>,
    pub(crate) new_encoding: Option<Encoding>,
    /// It is a notebook, and its lines are only those of its cells' source.
    pub(crate) is_cells_only: bool,
    pub(crate) shortfall: Option<Shortfall>,
    /// For a lock file whose content changed.
    pub(crate) lock: Option<Arc<LockChange>>,
}

impl Makeup {
    /// Whether the same bytes serve the same use as before, so that there is nothing in them to review.
    pub(crate) fn is_only_moved(&self) -> bool {
        self.is_identical && !self.changes_standing
    }

    /// What engines are sent in the place of a lock file's changed lines.
    pub(crate) fn summary(&self) -> Option<&[DiffLine]> {
        self.lock.as_ref().map(|lock| lock.summary.as_slice()).filter(|it| !it.is_empty() && self.shortfall.is_none())
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let standing = self.changes_standing.then(|| "put to a new use".to_owned());
        let medium = self.medium.map(|kind| format!("{kind} by its content"));
        let encodings = self.old_encoding.zip(self.new_encoding).filter(|(old, new)| old != new);
        let encodings = encodings.map(|(old, new)| format!("was {} and is now {}", old.name(), new.name()));
        let shortfall = self.shortfall.map(|shortfall| shortfall.note().to_owned());
        let cells = self.is_cells_only.then(|| "cells without their outputs".to_owned());
        let summary = self.summary().map(|_| "as a list of the packages that change".to_owned());
        [standing, medium, encodings, cells, summary, shortfall].into_iter().flatten().collect()
    }
}

/// Why a text file's hunks cannot give engines its real content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortfall {
    /// Git holds only a pointer to it.
    Pointer,
    /// A patch names the change, and shows none or only a part of it.
    NotInPatch,
    /// Some lines are in an encoding that leaves them full of NULs, or that cannot be decoded.
    Garbled,
    /// One line, or a lock file's change, is longer than is worth sending.
    TooLong,
    /// The whole change is far too large, so its lines were not kept.
    OnlyCounted(Tally),
}

/// The changed lines of a file, and their length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) added: usize,
    pub(crate) removed: usize,
    pub(crate) bytes: usize,
}

impl Tally {
    /// `lines` are the kind and length of each.
    pub(crate) fn plus(mut self, lines: impl Iterator<Item = (LineKind, usize)>) -> Self {
        for (kind, length) in lines.filter(|(kind, _)| *kind != LineKind::Context) {
            self.added += usize::from(kind == LineKind::Added);
            self.removed += usize::from(kind == LineKind::Removed);
            self.bytes += length;
        }
        self
    }
}

impl Shortfall {
    fn note(self) -> &'static str {
        match self {
            Self::Pointer => "only a pointer to its content",
            Self::NotInPatch => "content not in the patch",
            Self::Garbled => "lines in an unreadable encoding",
            Self::TooLong => "too long to send",
            Self::OnlyCounted(_) => "only counted",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8WithMark,
    Utf16,
    /// It has no byte order mark for UTF-16, and is not valid UTF-8.
    NotUtf8,
}

impl Encoding {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        match (bytes, std::str::from_utf8(bytes)) {
            ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => Self::Utf16,
            (_, Ok(text)) if text.starts_with('\u{feff}') => Self::Utf8WithMark,
            (_, Ok(_)) => Self::Utf8,
            (_, Err(_)) => Self::NotUtf8,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf8WithMark => "UTF-8 with a byte order mark",
            Self::Utf16 => "UTF-16",
            Self::NotUtf8 => "not valid UTF-8",
        }
    }
}
