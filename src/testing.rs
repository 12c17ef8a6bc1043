//! Fixtures for unit tests.

use proptest::test_runner::{Config, RngSeed};

use crate::change::{classify, hunks};
use crate::model::{Change, Claim, Content, FileChange, FileStatus, Finding, Severity, Source};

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

pub(crate) fn claim(path: &str, line: u32, title: &str) -> Claim {
    Claim { path: path.to_owned(), line, end_line: line, ..Claim::unplaced(title, Severity::High) }
}

pub(crate) fn finding(severity: Severity) -> Finding {
    let json = serde_json::json!({
        "id": "0a1b2c3d", "path": "a.py", "line": 1, "end_line": 1, "severity": severity, "category": "correctness",
        "tier": "LIKELY", "sources": ["a", "b"], "probability": 0.5, "other_titles": [], "title": "A defect", "rationale": "", "quote": "", "fix": "", "fix_prompt": "",
        "route": "builder", "style_bias_check": "PASS", "side": "NEW", "state": "NEW", "upheld_by": [],
    });
    serde_json::from_value(json).unwrap()
}
