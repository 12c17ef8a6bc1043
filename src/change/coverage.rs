//! Decides how a review accounts for a changed path. Whatever no positive rule covers is unread.

use crate::model::{Cause, Content, Coverage, FileChange, FileRole};

#[cfg(test)]
mod tests;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cover {
    Read,
    Summarised,
    /// The file's note names the proof.
    Exempt,
    Unread(Gap),
}

/// Why a path is unread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// It could be sent, but no engine gave a review of all of it.
    NoReader,
    /// Its real content cannot be sent: it is binary, too large, a pointer or missing from a patch.
    NoContent,
    /// A program binary or a submodule.
    Opaque,
    /// A lock file changes in these ways, which only a person can vouch for.
    Lock(Vec<(Cause, String)>),
    /// Tribunal's own settings, which no model may see.
    Policy,
}

impl Cover {
    pub(crate) fn coverage(&self) -> Coverage {
        match self {
            Self::Read => Coverage::Read,
            Self::Summarised => Coverage::Summarised,
            Self::Exempt => Coverage::Exempt,
            Self::Unread(_) => Coverage::Unread,
        }
    }
}

/// `file` is as engines are shown it, with its role settled. `has_reader` says whether one of them
/// gave a review of all that it was sent of the file.
pub(crate) fn of(file: &FileChange, has_reader: bool) -> Cover {
    let makeup = &file.makeup;
    let is_opaque = matches!(file.content, Content::Program | Content::Submodule);
    let is_only_moved = makeup.is_only_moved();
    let mut doubts: Vec<_> = makeup.lock.iter().flat_map(|lock| lock.doubts.iter().cloned()).collect();
    // Only a kind that has no reader can be generated. The mark vouches for its form, and not for a new source
    // or place.
    let is_vouched_for = file.role == FileRole::Generated && file.old_path.is_none();
    doubts.retain(|(cause, _)| !is_vouched_for || *cause == Cause::LockSource);
    match file.role {
        FileRole::Policy => Cover::Unread(Gap::Policy),
        FileRole::Ignored if doubts.is_empty() => Cover::Exempt,
        _ if is_only_moved && doubts.is_empty() => Cover::Exempt,
        _ if is_opaque => Cover::Unread(Gap::Opaque),
        _ if !doubts.is_empty() => Cover::Unread(Gap::Lock(doubts)),
        FileRole::Generated => Cover::Exempt,
        _ if makeup.medium.is_some() => Cover::Exempt,
        _ if makeup.shortfall.is_some() => Cover::Unread(Gap::NoContent),
        _ if file.is_layout_only() => Cover::Exempt,
        _ if !file.is_for_engines() => Cover::Unread(Gap::NoContent),
        _ if has_reader && makeup.summary().is_some() => Cover::Summarised,
        _ if has_reader => Cover::Read,
        _ => Cover::Unread(Gap::NoReader),
    }
}
