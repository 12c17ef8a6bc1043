//! Small operations on text.

use std::borrow::Cow;
use std::fmt;

use sha2::{Digest, Sha256};

/// Decodes UTF-8, or UTF-16 with a byte order mark. Anything else is read as Windows-1252,
/// which keeps every line and all ASCII where they were.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    unmarked_encoding(bytes).decode(bytes).0
}

/// Decodes a file's name, in which a byte order mark is a character like any other.
pub(crate) fn decode_name(bytes: &[u8]) -> Cow<'_, str> {
    unmarked_encoding(bytes).decode_without_bom_handling(bytes).0
}

fn unmarked_encoding(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    if std::str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 }
}

/// SHA-256 in hex. Each part is prefixed with its length, so that no two lists collide.
pub(crate) fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}

/// At most `limit` characters, with an ellipsis if any were dropped.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// The text on one line, with each run of white space as one space.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// "1 file", "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e', 'o']) => format!("{number} {stem}ies"),
        _ => format!("{number} {noun}s"),
    }
}

/// The first few items, and how many more there are.
pub(crate) fn sample<S: AsRef<str>>(items: &[S]) -> String {
    const SHOWN: usize = 4;
    let shown: Vec<&str> = items.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match items.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of a commit's id, by which people know it.
pub(crate) fn short_id(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

/// The candidate that a mistyped word most likely meant.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&word, candidate);
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Deserialises a string through `parse`. Failing inside the visitor makes a YAML error point at
/// the value's own line and not at its parent's.
pub(crate) fn deserialize_parsed<'de, D: serde::Deserializer<'de>, T>(
    from: D,
    parse: fn(&str) -> Result<T, String>,
) -> Result<T, D::Error> {
    struct Parser<T>(fn(&str) -> Result<T, String>);

    impl<T> serde::de::Visitor<'_> for Parser<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a single value")
        }

        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
            self.0(text).map_err(E::custom)
        }
    }

    from.deserialize_str(Parser(parse))
}

/// What continues a word, for a search and for its index.
pub(crate) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Lower-case words, with `snake_case` and `camelCase` names taken apart.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()) {
        let letters: Vec<char> = run.chars().collect();
        let pieces = letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
        words.extend(pieces.map(|piece| piece.iter().flat_map(|c| c.to_lowercase()).collect::<String>()));
    }
    words
}
