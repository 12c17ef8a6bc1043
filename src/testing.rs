//! Fixtures for unit tests.

use proptest::test_runner::{Config, RngSeed};

use crate::change::{classify, hunks};
use crate::model::{Change, Content, FileChange, FileStatus, Source};

/// The same cases on every run and every machine.
pub(crate) fn seeded() -> Config {
    Config { cases: 512, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// A modified file, or an added one if `old` is empty.
pub(crate) fn edited(path: &str, old: &str, new: &str) -> FileChange {
    FileChange {
        path: path.to_owned(),
        old_path: None,
        status: if old.is_empty() { FileStatus::Added } else { FileStatus::Modified },
        content: Content::Text,
        role: classify::role_of(path),
        mode_change: None,
        hunks: hunks::between(old, new),
        old: if old.is_empty() { Source::Absent } else { Source::new(old) },
        new: Source::new(new),
    }
}

pub(crate) fn change_of(files: impl IntoIterator<Item = FileChange>) -> Change {
    let mut files: Vec<FileChange> = files.into_iter().collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Change { files, ..Change::default() }
}
