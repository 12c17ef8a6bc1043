//! Lists what differs between two trees, from git's own list of files.

use super::classify::{content_of, role_of};
use super::{hunks, media};
use crate::git::difference::{Difference, EXECUTABLE, End, SUBMODULE, SYMLINK};
use crate::git::objects::Object;
use crate::git::repository::Repository;
use crate::model::{Content, Encoding, Error, FileChange, FileStatus, Makeup, Result, Source, text};

pub(crate) fn trees(repository: &Repository, base: &str, head: &str) -> Result<Vec<FileChange>> {
    files(repository, repository.compare(base, head)?)
}

pub(super) fn files(repository: &Repository, differences: Vec<Difference>) -> Result<Vec<FileChange>> {
    let mut files = Vec::new();
    let ends = differences.iter().flat_map(|difference| [&difference.old, &difference.new]);
    let ids: Vec<&str> = ends.filter(|end| end.is_blob()).map(|end| end.id.as_str()).collect();
    let mut blobs = repository.blobs(&ids);
    for difference in &differences {
        let Difference { path, old_path, old: old_end, new: new_end } = difference.clone();
        let old = Version::read(&mut blobs, old_path.as_ref().unwrap_or(&path), &old_end)?;
        let new = Version::read(&mut blobs, &path, &new_end)?;
        let (status, content) = match (&old, &new) {
            (None, Some(new)) => (FileStatus::Added, new.content),
            (Some(old), None) => (FileStatus::Deleted, old.content),
            (Some(_), Some(new)) if old_path.is_some() => (FileStatus::Renamed, new.content),
            (Some(_), Some(new)) => (FileStatus::Modified, new.content),
            (None, None) => return Err(Error::failure(format!("git lists {path} as changed, but on neither side"))),
        };
        let both_exist = old.is_some() && new.is_some();
        let makeup = Makeup {
            is_identical: old_end.id == new_end.id,
            medium: [&old, &new].into_iter().flatten().map(|it| it.medium).reduce(Option::and).flatten(),
            old_encoding: old.as_ref().and_then(|old| old.encoding),
            new_encoding: new.as_ref().and_then(|new| new.encoding),
            ..Makeup::default()
        };
        let [old, new] = [old, new].map(|version| version.map(|version| version.source).unwrap_or_default());
        let hunks = match content {
            Content::Text | Content::Symlink => hunks::between(old.whole().unwrap_or(""), new.whole().unwrap_or("")),
            _ => Vec::new(),
        };
        let mode_change = (both_exist && old_end.mode != new_end.mode).then_some((old_end.mode, new_end.mode));
        let role = role_of(&path);
        files.push(FileChange { path, old_path, status, content, role, mode_change, hunks, old, new, makeup });
    }
    Ok(files)
}

struct Version {
    content: Content,
    source: Source,
    encoding: Option<Encoding>,
    medium: Option<&'static str>,
}

impl Version {
    fn without_text(content: Content) -> Self {
        Self { content, source: Source::Absent, encoding: None, medium: None }
    }

    /// Takes the next of `blobs`, if this end has one.
    fn read(blobs: &mut impl Iterator<Item = Result<Option<Object>>>, path: &str, end: &End) -> Result<Option<Self>> {
        let End { mode, id } = end;
        if !end.is_blob() {
            return Ok((mode == SUBMODULE).then(|| Self::without_text(Content::Submodule)));
        }
        let blob = blobs.next().transpose()?.flatten().filter(|blob| blob.id == *id);
        let blob = blob.ok_or_else(|| Error::failure(format!("git lacks the content of {path} ({id})")))?;
        let content = match content_of(path, &blob.bytes, mode == EXECUTABLE) {
            Content::Text if !blob.is_whole => Content::TooLarge,
            Content::Text if mode == SYMLINK => Content::Symlink,
            content => content,
        };
        Ok(Some(match content {
            Content::Text | Content::Symlink => Self {
                source: Source::new(&text::decode(&blob.bytes)),
                encoding: Some(Encoding::of(&blob.bytes)),
                ..Self::without_text(content)
            },
            Content::Binary => Self { medium: media::kind_of(path, &blob.bytes), ..Self::without_text(content) },
            _ => Self::without_text(content),
        }))
    }
}
