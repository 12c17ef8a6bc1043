//! Writes text back in the encoding that it was read in.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The inverse of `text::decode` for a file that held `original`. `None` if its encoding lacks a character.
pub(super) fn encode_like(original: &[u8], text: &str) -> Option<Vec<u8>> {
    let unmarked = if std::str::from_utf8(original).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((unmarked, 0));
    let mut bytes = original.get(..mark)?.to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        let (encoded, _, is_lossy) = encoding.encode(text);
        bytes.extend_from_slice(Some(&encoded).filter(|_| !is_lossy)?);
    }
    Some(bytes)
}
