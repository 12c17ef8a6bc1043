//! Reads an answer in the role `rubric`.

use serde_json::Value;

use super::fields;
use crate::model::{Criterion, Rubric, Severity, SeverityLadder};

pub(super) const KEYS: &[&str] = &["criteria"];
const MAX_CRITERIA: usize = 50;

pub(super) fn read(answer: &Value) -> Result<Rubric, String> {
    let entries =
        fields::get(answer, KEYS).and_then(|criteria| fields::named_entries(criteria, &["id", "name", "criterion"]));
    let criteria: Vec<Criterion> = entries.into_iter().flatten().filter_map(criterion).take(MAX_CRITERIA).collect();
    if criteria.is_empty() {
        return Err("`criteria` holds no criterion with an id and a weight".into());
    }
    let mut severity_ladder = SeverityLadder::default();
    let ladder = fields::get(answer, &["severityladder", "severities", "ladder"]);
    let rungs = ladder.and_then(|ladder| fields::named_entries(ladder, &["severity", "level", "name"]));
    for (name, rung) in rungs.unwrap_or_default() {
        if let Ok(severity) = name.parse::<Severity>() {
            *severity_ladder.rung_mut(severity) = fields::as_string(fields::field_or_self(rung, &["description"]));
        }
    }
    Ok(Rubric { criteria, severity_ladder })
}

fn criterion((id, entry): (String, &Value)) -> Option<Criterion> {
    let weight = fields::as_number(fields::field_or_self(entry, &["weight"]))?;
    let description = fields::string(entry, &["description"]);
    (!id.trim().is_empty()).then(|| Criterion { id: id.trim().to_owned(), description, weight })
}
