//! A scratch copy of one file, which takes the driver's edits.
//!
//! Edits apply to the file as engines see it: decoded, with LF endings and secrets masked. Lines
//! that they leave alone are then taken from the real file, so their bytes and secrets survive.

use std::collections::HashSet;
use std::fmt::Write;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::change::hunks;
use crate::mask::{MASKED, mask};
use crate::model::{DiffLine, Hunk, LineKind, text};
use crate::sys::rewrite::encode;

/// Why edits cannot be used, in words that suit both the driver and the person.
type Problem = &'static str;

pub(super) struct Draft {
    /// `None` for a new file.
    original: Option<Vec<u8>>,
    real: String,
    seen: String,
    edited: String,
}

impl Draft {
    pub(super) fn new(original: Option<Vec<u8>>) -> Result<Self, Problem> {
        let bytes = original.as_deref().unwrap_or_default();
        let real = text::decode(bytes).into_owned();
        if real.contains('\0') || encode_like(bytes, &real).as_deref() != Some(bytes) {
            return Err("it is not text that can be written back unchanged");
        }
        let seen = mask(&with_lf(&real)).into_owned();
        Ok(Self { original, real, edited: seen.clone(), seen })
    }

    pub(super) fn edit(&mut self, old: &str, new: &str) -> Result<(), Problem> {
        let (old, new) = (with_lf(old), with_lf(new));
        let place = match (self.edited.find(&old), self.edited.rfind(&old)) {
            (Some(first), Some(last)) if first == last => first,
            _ if old.is_empty() => return Err("it exists, so `old` must say what to replace"),
            (None, _) if self.original.is_none() && self.edited.is_empty() => return Err("there is no such file"),
            (None, _) => return Err("the text in `old` is not in the file"),
            _ => return Err("the text in `old` is in the file more than once"),
        };
        self.edited.replace_range(place..place + old.len(), &new);
        Ok(())
    }

    pub(super) fn original(&self) -> Option<&[u8]> {
        self.original.as_deref()
    }

    pub(super) fn is_changed(&self) -> bool {
        self.original.is_none() || self.seen != self.edited
    }

    /// The file's new content.
    pub(super) fn bytes(&self) -> Result<Vec<u8>, Problem> {
        let hunks = hunks::between(&self.seen, &self.edited);
        let of_kind = |kind| hunks.iter().flat_map(|hunk| &hunk.lines).filter(move |line| line.kind == kind);
        let removed: HashSet<u32> = of_kind(LineKind::Removed).map(|line| line.old).collect();
        let added: HashSet<u32> = of_kind(LineKind::Added).map(|line| line.new).collect();
        let lines = (1..).zip(self.real.split_inclusive('\n').zip(self.seen.split_inclusive('\n')));
        let (gone, kept): (Vec<_>, Vec<_>) = lines.partition(|(number, _)| removed.contains(number));

        // A file with no secrets may hold the marker as ordinary text.
        let is_marker_plain = self.real.contains(MASKED) && self.seen == with_lf(&self.real);
        if !is_marker_plain && of_kind(LineKind::Added).any(|line| line.text.contains(MASKED)) {
            return Err("it would write the mask of a secret into the file");
        }
        for (_, (real, seen)) in gone.iter().filter(|(_, (_, seen))| seen.contains(MASKED)) {
            if kept.iter().any(|(_, other)| other.1 == *seen && other.0.trim_end() != real.trim_end()) {
                return Err("it removes one of several secrets that look alike once masked");
            }
        }

        let mut kept = kept.into_iter().map(|(_, (real, _))| real);
        let mut is_crlf = self.real.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
        let mut text = String::new();
        for (number, line) in (1..).zip(self.edited.split_inclusive('\n')) {
            match added.contains(&number) {
                true if is_crlf => text.push_str(&line.replace('\n', "\r\n")),
                true => text.push_str(line),
                false => {
                    let real = kept.next().ok_or("its lines cannot be matched with the file's")?;
                    is_crlf = real.ends_with("\r\n");
                    text.push_str(real);
                }
            }
        }
        encode_like(self.original().unwrap_or_default(), &text).ok_or("the file's encoding lacks a character in `new`")
    }

    pub(super) fn diff(&self, path: &str) -> String {
        let from = if self.original.is_some() { format!("a/{path}") } else { "/dev/null".to_owned() };
        let mut diff = format!("--- {from}\n+++ b/{path}\n");
        for hunk in hunks::between(&self.seen, &self.edited) {
            let (old, new) = (span(&hunk, LineKind::Added, |it| it.old), span(&hunk, LineKind::Removed, |it| it.new));
            let _ = writeln!(diff, "@@ -{old} +{new} @@");
            for line in &hunk.lines {
                let _ = writeln!(diff, "{}{}", line.kind.marker(), line.text);
            }
        }
        let is_unended = |text: &str| !text.is_empty() && !text.ends_with('\n');
        if is_unended(&self.edited) && !is_unended(&self.seen) {
            diff.push_str("\\ No newline at end of file\n");
        }
        diff
    }
}

/// The inverse of `text::decode` for a file that held `original`. `None` if its encoding lacks a character.
fn encode_like(original: &[u8], text: &str) -> Option<Vec<u8>> {
    let unmarked = if std::str::from_utf8(original).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((unmarked, 0));
    let (bytes, is_lossy) = encode(encoding, text);
    (!is_lossy).then(|| [&original[..mark], bytes.as_slice()].concat())
}

pub(super) fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// `start,count` for the side of a hunk that lacks lines of the kind `absent`.
fn span(hunk: &Hunk, absent: LineKind, number: fn(&DiffLine) -> u32) -> String {
    let present: Vec<u32> = hunk.lines.iter().filter(|line| line.kind != absent).map(number).collect();
    format!("{},{}", present.first().unwrap_or(&0), present.len())
}
