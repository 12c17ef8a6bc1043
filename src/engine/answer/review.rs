//! Reads an answer in the role `review`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::fields::{self, folded};
use super::finding;
use crate::model::{Claim, IntentObjection, MalformedFinding, ReviewAnswer, Severity, Sorting, text};

pub(super) const KEYS: &[&str] = &["findings", "issues", "reviewed", "scores"];
pub(super) const MAX_FINDINGS: usize = 200;

pub(super) fn read(answer: &Value, files: &[String], criteria: &[String]) -> Result<ReviewAnswer, String> {
    let (claims, malformed) = findings(entries(answer).ok_or("`findings` is missing or is not a list")?, files)?;
    let intent = fields::get(answer, &["intent", "intentalignment"]).unwrap_or(&Value::Null);
    let verdict = folded(&fields::as_string(fields::field_or_self(intent, &["verdict", "status", "result"])));
    let objects = matches!(verdict.as_str(), "fail" | "failed" | "false" | "mismatch" | "misaligned");
    Ok(ReviewAnswer {
        reviewed: reviewed(answer, files)?,
        claims,
        malformed,
        scores: scores(answer, criteria)?,
        intent_objection: objects.then(|| IntentObjection { reason: fields::string(intent, &["reason", "rationale"]) }),
        intent_judged: objects || matches!(verdict.as_str(), "pass" | "passed" | "true" | "ok" | "aligned"),
    })
}

/// If the answer has two lists, the longer one is taken, so that an empty one hides nothing.
pub(super) fn entries(answer: &Value) -> Option<&Vec<Value>> {
    let lists = ["issues", "findings"].into_iter().filter_map(|key| fields::get(answer, &[key])?.as_array());
    lists.max_by_key(|list| list.len())
}

/// Orders reviews by their gravest finding, then by an objection to the intent, then by their lowest score.
pub(super) fn harshness(answer: &ReviewAnswer) -> (Option<Severity>, bool, Reverse<Option<u32>>) {
    let gravest = answer.claims.iter().map(|claim| claim.severity).max();
    let lowest = answer.scores.values().map(|score| (score * 1000.0) as u32).min();
    (gravest, answer.intent_objection.is_some(), Reverse(lowest))
}

fn findings(entries: &[Value], files: &[String]) -> Result<(Vec<Claim>, Vec<MalformedFinding>), String> {
    let only_file = files.first().filter(|_| files.len() == 1).map(String::as_str);
    let (mut claims, mut malformed) = (Vec::new(), Vec::new());
    for entry in entries {
        match finding::read(entry, only_file) {
            Ok(claim) => claims.push(claim),
            Err(problem) if malformed.len() < MAX_FINDINGS => {
                let raw = text::shorten(&entry.to_string(), 500).into_owned();
                malformed.push(MalformedFinding { raw, problem, is_serious: finding::is_serious(entry) });
            }
            Err(_) => {}
        }
    }
    if let (None, Some(first)) = (claims.first(), malformed.first()) {
        return Err(format!("no entry of `findings` can be read; of the first, {}", first.problem));
    }
    if claims.len() > MAX_FINDINGS {
        let raw = format!("{} more", text::count(claims.len() - MAX_FINDINGS, "finding"));
        let problem = format!("only the {MAX_FINDINGS} most severe are read");
        malformed.push(MalformedFinding { raw, problem, is_serious: false });
        claims.order_by_key(|claim| Reverse(claim.severity));
        claims.truncate(MAX_FINDINGS);
    }
    Ok((claims, malformed))
}

fn reviewed(answer: &Value, files: &[String]) -> Result<Vec<String>, String> {
    let written: Vec<String> = match fields::get(answer, &["reviewed", "reviewedfiles", "filesreviewed", "files"]) {
        Some(Value::Array(entries)) => {
            entries.iter().map(|entry| fields::as_string(fields::field_or_self(entry, finding::PATH_KEYS))).collect()
        }
        Some(Value::String(list)) => list.split([',', '\n']).map(str::to_owned).collect(),
        _ => Vec::new(),
    };
    let named: BTreeSet<&String> = written.iter().filter_map(|path| file_meant(path, files)).collect();
    if named.is_empty() {
        return Err("`reviewed` names none of the changed files".into());
    }
    Ok(files.iter().filter(|file| named.contains(file)).cloned().collect())
}

fn file_meant<'a>(written: &str, files: &'a [String]) -> Option<&'a String> {
    let named = |path: &str| files.iter().find(|file| *file == path);
    named(written).or_else(|| {
        let tidied = written.trim().trim_matches('`').replace('\\', "/");
        let path = finding::split_line_suffix(&tidied).0;
        let is_absolute = path.starts_with('/');
        // Leading folders are dropped one by one, so the longest match wins.
        let shorter = |path: &&'_ str| {
            let (folder, _) = path.split_once('/')?;
            (is_absolute || matches!(folder, "." | "a" | "b")).then_some(folder.len() + 1)
        };
        std::iter::successors(Some(path), |path| path.get(shorter(path)?..)).find_map(named)
    })
}

fn scores(answer: &Value, criteria: &[String]) -> Result<BTreeMap<String, f64>, String> {
    let given =
        fields::get(answer, &["scores"]).and_then(|scores| fields::named_entries(scores, &["criterion", "id", "name"]));
    let mut scores = BTreeMap::new();
    for (name, entry) in given.unwrap_or_default() {
        let exact = criteria.iter().find(|id| **id == name);
        let Some(id) = exact.or_else(|| criteria.iter().find(|id| folded(id) == folded(&name))) else { continue };
        let score = score(fields::field_or_self(entry, &["score", "value", "rating"]));
        let score = score.ok_or_else(|| format!("the score for `{id}` is not a number from 1 to 5"))?;
        scores.entry(id.clone()).and_modify(|lowest| *lowest = score.min(*lowest)).or_insert(score);
    }
    if scores.is_empty() && !criteria.is_empty() {
        return Err(format!("`scores` has none of the criteria ({})", criteria.join(", ")));
    }
    Ok(scores)
}

fn score(value: &Value) -> Option<f64> {
    let out_of_five = || {
        let (score, scale) = value.as_str()?.split_once('/').or_else(|| value.as_str()?.split_once("out of"))?;
        score.trim().parse().ok().filter(|_| scale.trim() == "5")
    };
    fields::as_number(value).or_else(out_of_five).filter(|score| (1.0..=5.0).contains(score))
}
