//! Lenient access to the fields of an answer.

use serde_json::Value;

use crate::model::text;

pub(super) const LONGEST_NAME: usize = 1024;
const LONGEST_TEXT: usize = 4000;

/// Letters and digits in lower case, so that `end_line`, `endLine` and `End Line` are one word.
pub(super) fn folded(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The first of the (folded) `names` that the object has, and that is not null.
pub(super) fn get<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let fields: Vec<_> = object.as_object()?.iter().map(|(key, value)| (folded(key), value)).collect();
    names
        .iter()
        .find_map(|name| fields.iter().find(|(key, value)| key == name && !value.is_null()))
        .map(|field| field.1)
}

/// A field as text, cut to a sane length. Empty when it is missing.
pub(super) fn string(object: &Value, names: &[&str]) -> String {
    get(object, names).map(as_string).unwrap_or_default()
}

pub(super) fn as_string(value: &Value) -> String {
    let whole = match value {
        Value::String(text) => text.clone(),
        Value::Array(lines) => lines.iter().map(as_string).collect::<Vec<_>>().join("\n"),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    text::shorten(whole.trim_end(), LONGEST_TEXT).into_owned()
}

pub(super) fn flag(object: &Value, names: &[&str]) -> bool {
    matches!(folded(&string(object, names)).as_str(), "true" | "yes")
}

/// A number, or text that is one.
pub(super) fn as_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().trim_end_matches('%').parse().ok()).filter(|n| n.is_finite())
}

/// The entries of a list of objects that carry their name, or of a map from names to values.
pub(super) fn named_entries<'a>(collection: &'a Value, name_keys: &[&str]) -> Option<Vec<(String, &'a Value)>> {
    match collection {
        Value::Array(entries) => Some(entries.iter().map(|entry| (string(entry, name_keys), entry)).collect()),
        Value::Object(entries) => Some(entries.iter().map(|(name, value)| (name.clone(), value)).collect()),
        _ => None,
    }
}

/// The field of an entry that is an object, or else the bare entry.
pub(super) fn field_or_self<'a>(entry: &'a Value, names: &[&str]) -> &'a Value {
    get(entry, names).unwrap_or(entry)
}
