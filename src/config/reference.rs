//! Keeps `docs/settings.md` equal to the types that read the configuration, and to its defaults.

use std::fmt::Write;

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::layer::Layer;
use crate::testing::{assert_published, markdown_text};

const INTRODUCTION: &str = "# Settings

This page lists every key, and is made from the code that reads them. [Configuration](configuration.md) says where
the files are, and how paths are written. `NAME` stands for a name of your choice, and `[]` for each entry of a list.
";

#[test]
fn the_reference_of_settings_is_current() {
    let generator = SchemaSettings::default().with(|it| it.inline_subschemas = true).into_generator();
    let schema = generator.into_root_schema_for::<Layer>().to_value();
    let built_in: Value = serde_yaml::from_str(include_str!("../../config/defaults.yaml")).unwrap();
    let mut defaults = built_in["policy"].clone();
    defaults["budget"] = built_in["budget"].clone();

    let mut page = INTRODUCTION.to_owned();
    for (heading, is_user_only) in
        [("In the user's file or the repository's", false), ("Only in the user's file", true)]
    {
        write!(page, "\n## {heading}\n\n| Key | Meaning |\n|---|---|\n").unwrap();
        for (key, schema) in schema["properties"].as_object().unwrap() {
            if belongs_to_the_user(key) == is_user_only {
                describe(key, schema, &defaults[key], &mut page);
            }
        }
    }
    assert_published("docs/settings.md", &page);
}

fn belongs_to_the_user(key: &str) -> bool {
    let set_to = |value| serde_yaml::from_str::<Layer>(&format!("{key}: {value}")).ok();
    ["{}", "[]", "name"].into_iter().find_map(set_to).is_some_and(|layer| layer.user_only_key().is_some())
}

fn describe(key: &str, schema: &Value, default: &Value, page: &mut String) {
    let description = schema["description"].as_str().unwrap_or_else(|| panic!("`{key}` has no doc comment"));
    let mut meaning = markdown_text(description);
    let mut inner = Vec::new();
    find_keys(key, schema, &mut inner);
    let choices = choices(schema);
    if !choices.is_empty() {
        write!(meaning, " The choices are {}.", choices.join(", ")).unwrap();
    }
    let default = if default.is_null() { &schema["default"] } else { default };
    if let Some(default) = written(default).filter(|_| inner.is_empty() && !description.contains("default")) {
        write!(meaning, " The default is {default}.").unwrap();
    }
    writeln!(page, "| `{key}` | {meaning} |").unwrap();
    for (parent, name, schema) in inner {
        describe(&format!("{parent}.{name}"), schema, &default[name], page);
    }
}

/// The forms that a value may take: the schema itself, and its alternatives.
fn forms(schema: &Value) -> Vec<&Value> {
    let alternatives = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|word| schema[word].as_array()).flatten();
    [schema].into_iter().chain(alternatives.flat_map(forms)).collect()
}

/// Collects the keys one level below `key`, looking through maps and lists.
fn find_keys<'s>(key: &str, schema: &'s Value, found: &mut Vec<(String, &'s str, &'s Value)>) {
    for form in forms(schema) {
        let keys = form["properties"].as_object().into_iter().flatten();
        // The schema of a map keyed by an enum lists every variant as a property. Those are not settings to describe.
        let is_map = form["properties"].as_object().is_some_and(|keys| keys.len() > 1 && has_one_value(keys.values()));
        if !is_map {
            found.extend(keys.map(|(name, schema)| (key.to_owned(), name.as_str(), schema)));
        }
        for (word, suffix) in [("additionalProperties", ".NAME"), ("items", "[]")] {
            if form[word].is_object() {
                find_keys(&format!("{key}{suffix}"), &form[word], found);
            }
        }
    }
}

fn has_one_value<'s>(mut values: impl Iterator<Item = &'s Value>) -> bool {
    values.next().is_some_and(|first| values.all(|other| other == first))
}

fn choices(schema: &Value) -> Vec<String> {
    let forms = forms(schema).into_iter().flat_map(|form| [vec![form], forms(&form["items"])].concat());
    let values = forms.flat_map(|form| form["enum"].as_array().into_iter().flatten().chain([&form["const"]]));
    values.filter_map(Value::as_str).map(|choice| format!("`{}`", choice.to_lowercase())).collect()
}

/// A default as the page shows it, or `None` for null, an object or an empty list.
fn written(value: &Value) -> Option<String> {
    match value {
        Value::Null | Value::Object(_) => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => Some(items.iter().filter_map(written).collect::<Vec<_>>().join(", ")),
        Value::String(text) => Some(format!("`{text}`")),
        other => Some(format!("`{other}`")),
    }
}
