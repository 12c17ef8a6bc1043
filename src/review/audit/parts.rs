//! Divides an audit's files into parts, the riskiest first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::change::classify::folder;
use crate::change::risk;
use crate::model::{AuditPart, FileChange, FileRole, Risk, Sorting, text};

const MAX_FILES: usize = 20;

/// The variants are in the order in which the audit reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Sensitive,
    Code,
    Settings,
    Tests,
    Docs,
}

/// What is kept of a file until its part is reviewed.
pub(super) struct Candidate {
    path: String,
    rank: Rank,
    area: Option<&'static str>,
    lines: usize,
    bytes: usize,
    /// How many of the latest commits touched it.
    edits: usize,
}

impl Candidate {
    pub(super) fn new(file: &FileChange, edits: usize) -> Self {
        let area = risk::area_of(file);
        let rank = match file.role {
            _ if area.is_some() => Rank::Sensitive,
            FileRole::Settings => Rank::Settings,
            FileRole::Test => Rank::Tests,
            FileRole::Docs => Rank::Docs,
            _ => Rank::Code,
        };
        let bytes = file.new.whole().map_or(0, str::len);
        Self { path: file.path.clone(), rank, area, lines: file.size(), bytes, edits }
    }
}

/// Neighbours of one rank share a part of up to `most_lines`. A longer file is a part by itself. Within a
/// rank, the part with the file that changes most often comes first.
pub(super) fn divide(mut files: Vec<Candidate>, most_lines: usize) -> Vec<AuditPart> {
    files.order_by(|a, b| (a.rank, folder(&a.path), &a.path).cmp(&(b.rank, folder(&b.path), &b.path)));
    let mut groups: Vec<Vec<Candidate>> = Vec::new();
    for file in files {
        let has_room = |group: &&mut Vec<Candidate>| {
            let lines: usize = group.iter().map(|it| it.lines).sum();
            group[0].rank == file.rank && group.len() < MAX_FILES && lines + file.lines <= most_lines
        };
        match groups.last_mut().filter(has_room) {
            Some(group) => group.push(file),
            None => groups.push(vec![file]),
        }
    }
    groups.order_by_key(|group| (group[0].rank, Reverse(group.iter().map(|it| it.edits).max())));
    groups.iter().map(|group| part(group)).collect()
}

fn part(files: &[Candidate]) -> AuditPart {
    let first = &files[0];
    AuditPart {
        title: match files.len() - 1 {
            0 => first.path.clone(),
            others => format!("{} and {}", first.path, text::count(others, "more file")),
        },
        risk: match first.rank {
            Rank::Sensitive => Risk::High,
            Rank::Code | Rank::Tests => Risk::Medium,
            Rank::Settings | Rank::Docs => Risk::Low,
        },
        areas: files.iter().filter_map(|file| file.area).collect::<BTreeSet<_>>().into_iter().collect(),
        lines: files.iter().map(|file| file.lines).sum(),
        bytes: files.iter().map(|file| file.bytes).sum(),
        files: files.iter().map(|file| file.path.clone()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::edited;

    fn file(path: &str, lines: usize, edits: usize) -> Candidate {
        Candidate::new(&edited(path, "", &"x = 1\n".repeat(lines)), edits)
    }

    #[test]
    fn sensitive_code_comes_first_then_what_changes_most_and_docs_last() {
        let files = vec![
            file("README.md", 1, 99),
            file("tests/test_a.py", 1, 50),
            file("src/a.py", 6, 1),
            file("src/b.py", 4, 0),
            file("src/busy.py", 30, 7),
            file("src/login.py", 2, 0),
        ];
        let titles: Vec<String> = divide(files, 10).into_iter().map(|part| part.title).collect();
        let pair = "src/a.py and 1 more file";
        assert_eq!(titles, ["src/login.py", "src/busy.py", pair, "tests/test_a.py", "README.md"]);
    }

    #[test]
    fn many_small_files_make_several_parts_and_none_is_lost() {
        let parts = divide((0..45).map(|n| file(&format!("f{n}.py"), 1, 0)).collect(), 400);
        assert_eq!(parts.iter().map(|part| part.files.len()).collect::<Vec<_>>(), [20, 20, 5]);
    }
}
