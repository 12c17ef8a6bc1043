//! Fixtures for unit tests.

pub(crate) mod models;

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};

use crate::change::{classify, hunks};
use crate::model::{
    Change, Claim, Content, FileChange, FileStatus, Finding, LineSearch, Result, SearchHit, Severity, Source, Tree,
};

/// The same cases on every run and every machine.
pub(crate) fn seeded() -> Config {
    Config { cases: 512, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// A tree that is held in memory, as the text of each path.
#[derive(Clone, Default)]
pub(crate) struct Files(pub(crate) BTreeMap<String, String>);

impl Tree for Files {
    fn paths(&self) -> Result<Arc<[String]>> {
        Ok(self.0.keys().cloned().collect())
    }

    fn read(&self, path: &str) -> Result<Source> {
        Ok(self.0.get(path).map_or(Source::Absent, |text| Source::new(text)))
    }

    fn search(&self, needles: &[&str], whole_words: bool, limit: usize) -> Result<Vec<SearchHit>> {
        let search = LineSearch::new(needles, whole_words)?;
        Ok(self.0.iter().flat_map(|(path, text)| search.hits(path, text)).take(limit).collect())
    }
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
        makeup: Default::default(),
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

/// Feeds `parse` damaged copies of the samples; a panic fails the test. `FUZZ_ROUNDS` asks for a
/// longer search than the usual, repeatable one.
pub(crate) fn fuzz(samples: &[&str], parse: impl Fn(&str)) {
    const ODD: &[&str] = &[
        "é", "日本", "🙂", "İ", "ß", "\u{feff}", "\u{a0}", "\u{2028}", "\0", "\r", "\r\n", "\n", "\n\n", "\t", " ",
        "\\", "\"", "'", "`", "```", "{", "}", "[", "]", "(", ")", "<", ">", ":", ",", "-", "+", "#", "/", "..", "*",
        "&", "|", "=", "null",
    ];
    const NUMBERS: &[&str] = &[
        "0",
        "-1",
        "4294967295",
        "4294967296",
        "9223372036854775807",
        "18446744073709551615",
        "1e999",
        "0.0000001",
        "NaN",
    ];
    let asked_for = std::env::var("FUZZ_ROUNDS").ok().and_then(|rounds| rounds.parse().ok());
    let mut random = if asked_for.is_some() { fastrand::Rng::new() } else { fastrand::Rng::with_seed(7) };
    for round in 0..asked_for.unwrap_or(200) {
        let mut text = samples[round % samples.len()].to_owned();
        for _ in 0..random.usize(1..5) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..40));
            let other = samples[random.usize(..samples.len())];
            match random.u8(..8) {
                0 => text.replace_range(start..end, ""),
                1 => text.insert_str(start, &text[start..end].repeat(random.usize(1..4))),
                2 => text.insert_str(start, other.split_inclusive('\n').cycle().nth(random.usize(..50)).unwrap_or("")),
                3 if random.u8(..4) == 0 => text.truncate(start),
                3 | 4 => {
                    let first = text[start..].find(|c: char| c.is_ascii_digit()).map_or(text.len(), |at| start + at);
                    let digits = text[first..].bytes().take_while(u8::is_ascii_digit).count();
                    text.replace_range(first..first + digits, NUMBERS[random.usize(..NUMBERS.len())]);
                }
                5 => text.replace_range(start..text.ceil_char_boundary(start + 1), ODD[random.usize(..ODD.len())]),
                _ => text.insert_str(start, ODD[random.usize(..ODD.len())]),
            }
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&text)));
        assert!(outcome.is_ok(), "it panicked on {text:?}");
    }
}

/// Holds a file of the docs to what the code gives. With `UPDATE_DOCS` set, it rewrites the file.
#[track_caller]
pub(crate) fn assert_published(path: &str, current: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, current).unwrap();
    }
    let published = std::fs::read_to_string(file).unwrap_or_default();
    assert!(published == current, "{path} is out of date: run `UPDATE_DOCS=1 cargo test is_current`");
}

/// One line that Markdown shows as it is, even in a table. Spans of code stay spans.
pub(crate) fn markdown_text(text: &str) -> String {
    let escaped = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('<', "&lt;").replace('*', r"\*"),
        _ => part.to_owned(),
    };
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.split('`').enumerate().map(escaped).collect::<Vec<_>>().join("`").replace('|', r"\|")
}
