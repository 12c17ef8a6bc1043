//! The commits that led to `HEAD`: their messages, and the files that they touched.

use std::collections::HashMap;

use super::Repository;
use super::repository::Revision;
use crate::model::{Result, text};

#[derive(Clone, Debug)]
pub(crate) struct Logged {
    pub(crate) id: String,
    pub(crate) is_merge: bool,
    pub(crate) message: String,
}

impl Logged {
    pub(crate) fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Repository {
    /// How many of the last 500 commits touched each file. A partial clone would have to fetch them, and gives none.
    pub(crate) fn edit_counts(&self, head: &Revision) -> Result<HashMap<String, usize>> {
        let mut counts = HashMap::new();
        if !self.git.is_partial() {
            let log = ["log", "-z", "--max-count=500", "--format=", "--name-only", "--no-renames", &head.id, "--"];
            for path in self.git.bytes(&log)?.split(|&byte| byte == 0).filter(|path| !path.is_empty()) {
                *counts.entry(text::decode_name(path).into_owned()).or_default() += 1;
            }
        }
        Ok(counts)
    }

    /// The latest `limit` commits, newest first. Empty before the first commit.
    pub(crate) fn log(&self, limit: usize) -> Result<Vec<Logged>> {
        let Some(head) = self.find("HEAD")? else { return Ok(Vec::new()) };
        let limit = format!("--max-count={limit}");
        let log = self.git.text(&["log", "-z", "--date-order", &limit, "--format=%H %P%n%B", &head.id, "--"])?;
        let logged = |entry: &str| {
            let (ids, message) = entry.split_once('\n')?;
            let (id, parents) = ids.split_once(' ')?;
            Some(Logged { id: id.to_owned(), is_merge: parents.contains(' '), message: message.trim().to_owned() })
        };
        Ok(log.split('\0').filter_map(logged).collect())
    }
}
