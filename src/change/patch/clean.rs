//! Undoes what saving and pasting do to a patch, keeping every line at its number.

use std::borrow::Cow;

use regex::bytes::Regex;

use crate::model::text;

pub(super) struct Cleaned {
    /// Without their newlines. Bytes, because a patch of a Latin-1 file must still apply.
    pub(super) lines: Vec<Vec<u8>>,
    pub(super) had_crlf: bool,
}

pub(super) fn clean(bytes: &[u8]) -> Cleaned {
    let bytes = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => Cow::Borrowed(&bytes[length..]),
        Some(_) => Cow::Owned(text::decode(bytes).into_owned().into_bytes()),
        None => Cow::Borrowed(bytes),
    };
    let bytes = without_colour(&bytes);
    let newline = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let mut lines: Vec<&[u8]> =
        bytes.strip_suffix(&[newline]).unwrap_or(&bytes).split(|&byte| byte == newline).collect();

    let first_header = |margin_allowed: bool| {
        lines.iter().find_map(|line| {
            let margin = line.iter().take_while(|byte| margin_allowed && b" \t>".contains(byte)).count();
            let is_header = [&b"diff --git "[..], b"+++ "].iter().any(|start| line[margin..].starts_with(start));
            is_header.then(|| (&line[..margin], line.ends_with(b"\r")))
        })
    };
    // A header never ends in CR or has a margin, so one that does shows what happened to all lines.
    let (margin, had_crlf) = first_header(false).or_else(|| first_header(true)).unwrap_or_default();
    for line in &mut lines {
        if had_crlf {
            *line = line.strip_suffix(b"\r").unwrap_or(line);
        }
        let is_only_margin = !margin.is_empty() && *line == margin.trim_ascii_end();
        *line = if is_only_margin { b"" } else { line.strip_prefix(margin).unwrap_or(line) };
    }
    Cleaned { lines: lines.into_iter().map(<[u8]>::to_vec).collect(), had_crlf }
}

/// Escape sequences are content, unless one stands where a line's marker should.
fn without_colour(bytes: &[u8]) -> Cow<'_, [u8]> {
    if !bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"\x1b[")) {
        return bytes.into();
    }
    Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid").replace_all(bytes, &b""[..])
}
