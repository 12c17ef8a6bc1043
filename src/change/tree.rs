//! One revision's files, read from git's objects and never from the working tree.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use super::classify::content_of;
use super::git::start_error;
use super::objects::Object;
use super::repository::Repository;
use crate::model::{Content, Result, SearchHit, Source, Tree, text};

#[derive(Debug)]
pub(crate) struct GitTree {
    pub(super) repository: Arc<Repository>,
    pub(super) id: String,
    paths: OnceLock<Arc<[String]>>,
}

pub(super) struct Entry {
    pub(super) mode: String,
    pub(super) id: String,
    pub(super) path: String,
}

impl GitTree {
    pub(super) fn new(repository: &Arc<Repository>, id: &str) -> Arc<Self> {
        Arc::new(Self { repository: repository.clone(), id: id.to_owned(), paths: OnceLock::new() })
    }

    fn object(&self, path: &str) -> Result<Option<Object>> {
        // Git resolves such a path against its own directory, and exits if that leads outside.
        if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Ok(None);
        }
        self.repository.object(&format!("{}:{path}", self.id))
    }

    pub(super) fn entries(&self) -> Result<Vec<Entry>> {
        let listing = self.repository.git.bytes(&["ls-tree", "-r", "-z", "--full-tree", &self.id])?;
        let entry = |line: &[u8]| {
            let line = text::decode(line);
            let (about, path) = line.split_once('\t')?;
            let [mode, "blob", id] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some(Entry { mode: mode.to_owned(), id: id.to_owned(), path: path.to_owned() })
        };
        Ok(listing.split(|&byte| byte == 0).filter_map(entry).collect())
    }
}

impl Tree for GitTree {
    fn paths(&self) -> Result<Arc<[String]>> {
        if let Some(paths) = self.paths.get() {
            return Ok(paths.clone());
        }
        let mut paths: Vec<String> = self.entries()?.into_iter().map(|entry| entry.path).collect();
        paths.sort_unstable();
        Ok(self.paths.get_or_init(|| paths.into()).clone())
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.object(path)?.is_some())
    }

    fn read(&self, path: &str) -> Result<Source> {
        let blob = self.object(path)?;
        let blob =
            blob.filter(|blob| blob.is_blob && blob.is_whole && content_of(path, &blob.bytes, false) == Content::Text);
        Ok(blob.map_or(Source::Absent, |blob| Source::new(&text::decode(&blob.bytes))))
    }

    fn search(&self, needles: &[&str], whole_words: bool, limit: usize) -> Result<Vec<SearchHit>> {
        // Keeps the command line within every platform's limit.
        const NEEDLES_PER_CALL: usize = 500;
        let usable: Vec<&str> =
            needles.iter().copied().filter(|needle| !needle.is_empty() && !needle.contains(['\0', '\n'])).collect();
        let mut hits = Vec::new();
        for batch in usable.chunks(NEEDLES_PER_CALL) {
            let mut command =
                self.repository.git.command(&["grep", "-z", "-n", "-I", "-F", "--no-color", "--no-textconv"]);
            command.args(whole_words.then_some("-w")).args(batch.iter().flat_map(|needle| ["-e", needle]));
            command.args([&self.id, "--"]).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut child = command.spawn().map_err(start_error)?;
            let lines =
                child.stdout.take().into_iter().flat_map(|out| BufReader::new(out).split(b'\n').map_while(Result::ok));
            hits.extend(lines.filter_map(|line| parse_hit(&text::decode(&line))).take(limit - hits.len()));
            let _ = child.kill();
            let _ = child.wait();
        }
        Ok(hits)
    }
}

fn parse_hit(line: &str) -> Option<SearchHit> {
    let mut fields = line.split_once(':')?.1.splitn(3, '\0');
    let (path, line, text) = (fields.next()?, fields.next()?.parse().ok()?, fields.next()?);
    Some(SearchHit { path: path.to_owned(), line, text: text.trim_end_matches('\r').to_owned() })
}
