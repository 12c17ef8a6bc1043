//! Reads answers in the roles `shadow-developer` and `shadow-reviewer`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::best;
use super::fields::{self, folded};
use crate::engine::Failure;
use crate::model::shadow::{Algorithm, Assessment, Draft, Gap, GapKind, Recommendation};

const MAX_ENTRIES: usize = 200;

pub(in crate::engine) fn draft(text: &str, paths: &[String]) -> Result<Draft, Failure> {
    let size = |draft: &Draft| draft.files.values().map(String::len).sum::<usize>();
    best(text, &["files"], |answer| read_draft(answer, paths), size)
}

pub(in crate::engine) fn assessment(text: &str) -> Result<Assessment, Failure> {
    best(text, &["algorithms"], read_assessment, |it| it.algorithms.len() + it.gaps.len())
}

fn read_draft(answer: &Value, paths: &[String]) -> Result<Draft, String> {
    let entries = fields::get(answer, &["files"]).and_then(|files| fields::named_entries(files, &["path", "file"]));
    let entries = entries.ok_or("`files` is not a list")?;
    let file_name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let file = |path: &String| {
        let has_own_name = paths.iter().filter(|other| file_name(other) == file_name(path)).count() == 1;
        let by_name = || entries.iter().find(|(name, _)| has_own_name && file_name(name) == file_name(path));
        let (_, entry) = entries.iter().find(|(name, _)| name.trim_start_matches("./") == path).or_else(by_name)?;
        Some((path.clone(), whole_text(fields::field_or_self(entry, &["content", "code", "text"]))?))
    };
    let files: BTreeMap<_, _> = paths.iter().filter_map(file).collect();
    if files.is_empty() {
        return Err(format!("`files` has the content of none of {}", paths.join(", ")));
    }
    Ok(Draft { files, card: fields::get(answer, &["card"]).and_then(whole_text).ok_or("it has no `card`")? })
}

/// Unshortened, and without a code fence around all of it.
fn whole_text(value: &Value) -> Option<String> {
    let text = value.as_str()?;
    let fenced = || Some(text.trim().strip_prefix("```")?.strip_suffix("```")?.split_once('\n')?.1);
    Some(fenced().unwrap_or(text).to_owned())
}

fn read_assessment(answer: &Value) -> Result<Assessment, String> {
    let list = |key: &str| match fields::get(answer, &[key]).and_then(Value::as_array) {
        Some(entries) if entries.len() <= MAX_ENTRIES => Ok(entries),
        _ => Err(format!("`{key}` is not a list of at most {MAX_ENTRIES} entries")),
    };
    let algorithm = |entry: &Value| Algorithm {
        name: fields::string(entry, &["name", "algorithm", "title"]),
        correct: fields::flag(entry, &["correct"]),
        reason: fields::string(entry, &["reason", "rationale"]),
        quote: fields::string(entry, &["quote", "evidence"]),
    };
    let gap = |entry: &Value| -> Result<Gap, String> {
        let kind = word_in(GapKind::ALL, entry, &["kind", "category", "type"])?;
        Ok(Gap {
            kind,
            route: kind.route(),
            title: fields::string(entry, &["title"]),
            rationale: fields::string(entry, &["rationale", "reason", "detail"]),
            fix: fields::string(entry, &["fix"]),
        })
    };
    if list("algorithms")?.is_empty() {
        return Err("`algorithms` is empty".to_owned());
    }
    Ok(Assessment {
        algorithms: list("algorithms")?.iter().map(algorithm).collect(),
        gaps: list("gaps")?.iter().map(gap).collect::<Result<_, _>>()?,
        recommendation: word_in(Recommendation::ALL, answer, &["recommendation"])?,
        reason: fields::string(answer, &["reason", "rationale"]),
    })
}

fn word_in<T: Copy + ToString>(words: &[T], object: &Value, keys: &[&str]) -> Result<T, String> {
    let given = fields::string(object, keys);
    words.iter().copied().find(|word| folded(&word.to_string()) == folded(&given)).ok_or_else(|| {
        format!("`{given}` is not one of {}", words.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
    })
}
