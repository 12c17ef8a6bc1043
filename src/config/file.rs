//! Reads the files that users bring, within limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::model::{Error, Result};

pub(crate) const MIB: usize = 1024 * 1024;

/// Reads a whole file. A missing, unreadable or oversized one is bad input.
pub(crate) fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| unreadable(&name, &cause))?;
    read_stream(file, &name, limit)
}

/// Works like [`read`], but `-` means standard input. It also returns the input's name, for use in messages.
pub(crate) fn read_or_stdin(path: &Path, limit: usize) -> Result<(String, Vec<u8>)> {
    if path == Path::new("-") {
        return Ok(("stdin".to_owned(), read_stream(std::io::stdin(), "stdin", limit)?));
    }
    Ok((path.display().to_string(), read(path, limit)?))
}

fn read_stream(stream: impl Read, name: &str, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(name, &cause))?;
    if bytes.len() > limit {
        return Err(Error::input(format!("{name}: larger than the limit of {} MiB", limit / MIB)));
    }
    Ok(bytes)
}

fn unreadable(name: &str, cause: &std::io::Error) -> Error {
    Error::input(format!("{name}: cannot be read: {cause}"))
}
