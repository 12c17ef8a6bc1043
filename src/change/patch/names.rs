//! Reads the names in a patch's headers as the paths that a repository knows.

use crate::model::text;

/// A header with more places to split than this is not a real one.
const MAX_SPLITS: usize = 64;

/// The name at the start of a header's field, and the date or revision after it. Git and `diff` quote
/// an unusual name as C does, and end any other with a tab.
pub(super) fn name_and_label(field: &[u8]) -> Option<(String, &[u8])> {
    let Some(mut rest) = field.strip_prefix(b"\"") else {
        let (name, label) = field.split_at(field.iter().position(|&byte| byte == b'\t').unwrap_or(field.len()));
        return Some((text::decode_name(name).into_owned(), label));
    };
    let mut name = Vec::new();
    loop {
        let (byte, after) = match rest {
            [b'"', label @ ..] => return Some((text::decode_name(&name).into_owned(), label)),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] => {
                ((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'), after)
            }
            [b'\\', letter, after @ ..] => {
                (b"\x07\x08\t\n\x0b\x0c\r\"\\"[b"abtnvfr\"\\".iter().position(|known| known == letter)?], after)
            }
            [byte, after @ ..] => (*byte, after),
            [] => return None,
        };
        name.push(byte);
        rest = after;
    }
}

/// A name that stands alone, and so may hold a tab even without quotes.
pub(super) fn name(field: &str) -> Option<String> {
    match field.starts_with('"') {
        true => name_and_label(field.as_bytes()).filter(|(_, rest)| rest.is_empty()).map(|(name, _)| name),
        false => Some(field.to_owned()),
    }
}

/// Works like [`name`], but keeps a name that cannot be read as it is written.
pub(super) fn unquoted(field: &str) -> String {
    name(field).unwrap_or_else(|| field.to_owned())
}

/// The one path that two names stand for. They may hold `separator` themselves.
pub(super) fn split_pair(both: &str, separator: &str) -> Option<String> {
    let pairs = both
        .match_indices(separator)
        .take(MAX_SPLITS)
        .filter_map(|(at, _)| name(&both[..at]).zip(name(&both[at + separator.len()..])));
    let (old, new) = pairs.max_by_key(|(old, new)| shared_parts(old, new))?;
    Some(if new == "/dev/null" { without_letter(&old).to_owned() } else { common_tail(&old, &new) })
}

fn shared_parts(old: &str, new: &str) -> usize {
    old.rsplit('/').zip(new.rsplit('/')).take_while(|(old, new)| old == new).count()
}

/// What `a/src/x` and `b/src/x`, or `old/src/x` and `/tmp/new/src/x`, have in common.
pub(super) fn common_tail(old: &str, new: &str) -> String {
    let parts: Vec<&str> = new.split('/').collect();
    match shared_parts(old, new) {
        0 => without_letter(new).to_owned(),
        shared => parts[parts.len() - shared..].join("/"),
    }
}

/// Without the `a/` or `b/` that git and Mercurial put first.
pub(super) fn without_letter(name: &str) -> &str {
    name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name)
}

/// Without `.` and `..`, so that `vendor/../src/x` is not taken for a file in `vendor`.
pub(super) fn normalised(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Quotes a path as git does in a patch's header.
pub(super) fn quoted(prefix: char, path: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}/{}\"", path.bytes().map(escape).collect::<String>())
}
