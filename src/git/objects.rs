//! Reads git objects through one long-lived `git cat-file`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin};

use super::overlay::Git;
use super::runner::Replies;
use crate::config::file::MIB;
use crate::model::{Error, Result};

pub(crate) const MAX_FILE_BYTES: usize = 8 * MIB;

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) id: String,
    pub(crate) is_blob: bool,
    /// At most [`MAX_FILE_BYTES`].
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_whole: bool,
}

#[derive(Debug)]
pub(crate) struct ObjectReader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<Replies>,
}

impl ObjectReader {
    pub(super) fn start(git: &Git) -> Result<Self> {
        let (mut child, replies) = git.call(&["cat-file", "--batch"]).start()?;
        let requests = child.stdin.take().ok_or_else(|| Error::failure("git has no pipes"))?;
        Ok(Self { child, requests, replies: BufReader::new(replies) })
    }

    /// `name` is anything that git can resolve, such as `main^{commit}` or `TREE:path`.
    pub(crate) fn read(&mut self, name: &str) -> Result<Option<Object>> {
        if name.contains(['\n', '\r', '\0']) {
            return Ok(None);
        }
        self.exchange(name).map_err(|cause| unreadable(name, cause))
    }

    fn exchange(&mut self, name: &str) -> io::Result<Option<Object>> {
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        self.reply()
    }

    /// Asks for many at once, which spares a round trip for each. `ids` must fit in a pipe.
    pub(super) fn read_all(&mut self, ids: &[&str]) -> Result<Vec<Option<Object>>> {
        let requests: Vec<String> = ids.iter().map(|id| format!("{id}\n")).collect();
        let sent = self.requests.write_all(requests.concat().as_bytes());
        let replies = sent.and_then(|()| requests.iter().map(|_| self.reply()).collect());
        replies.map_err(|cause| unreadable("the files of a tree", cause))
    }

    fn reply(&mut self) -> io::Result<Option<Object>> {
        let mut header = String::new();
        if self.replies.read_line(&mut header)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let [id, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        let Ok(size) = size.parse::<usize>() else {
            return Ok(None);
        };
        let mut bytes = vec![0; size.min(MAX_FILE_BYTES)];
        self.replies.read_exact(&mut bytes)?;
        let rest_and_newline = (size - bytes.len() + 1) as u64;
        io::copy(&mut self.replies.by_ref().take(rest_and_newline), &mut io::sink())?;
        Ok(Some(Object { id: id.to_owned(), is_blob: kind == "blob", is_whole: size == bytes.len(), bytes }))
    }
}

/// A deadline or a cancellation keeps its own error.
fn unreadable(what: &str, cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| Error::failure(format!("git could not read {what}: {cause}")))
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
