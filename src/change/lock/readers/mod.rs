//! One reader for each format. Every line or field is understood, kept as unknown, or an error.

mod bundler;
mod cargo;
mod go;
mod npm;
mod pnpm;
mod python;
mod yarn;

use serde_json::Value;

use super::package::{Lock, Table};
use crate::config::yaml;

/// The error says what was not understood.
type Read<T = Lock> = Result<T, String>;

pub(super) fn of(file_name: &str) -> Option<fn(&str) -> Read> {
    Some(match file_name.to_lowercase().as_str() {
        "cargo.lock" => cargo::read,
        "package-lock.json" | "npm-shrinkwrap.json" => npm::read,
        "pnpm-lock.yaml" => pnpm::read,
        "yarn.lock" => yarn::read,
        "uv.lock" => python::read_uv,
        "poetry.lock" => python::read_poetry,
        "go.sum" | "go.work.sum" => go::read,
        "gemfile.lock" => bundler::read,
        _ => return None,
    })
}

/// Anything but `false` counts, as a value of another type may well switch it on.
fn is_set(entry: &Table, flag: &str) -> bool {
    entry.get(flag).is_some_and(|it| it.as_bool() != Some(false))
}

fn from_toml(text: &str) -> Read<Table> {
    toml::from_str(text).map_err(|error| format!("it is not TOML: {}", error.message()))
}

fn from_yaml(text: &str) -> Read<Table> {
    yaml::parse_of_any_size("its YAML", text).map_err(|error| error.message)
}

/// A field that may be missing, but not of another type.
fn field<'a, T>(entry: &'a Table, key: &str, as_type: fn(&'a Value) -> Option<T>) -> Read<Option<T>> {
    entry.get(key).map(|value| as_type(value).ok_or_else(|| format!("`{key}` has an unexpected form"))).transpose()
}

fn string<'a>(entry: &'a Table, key: &str) -> Read<Option<&'a str>> {
    field(entry, key, Value::as_str)
}

fn required<'a>(entry: &'a Table, key: &str) -> Read<&'a str> {
    string(entry, key)?.ok_or_else(|| format!("an entry has no `{key}`"))
}

fn table<'a>(entry: &'a Table, key: &str) -> Read<Option<&'a Table>> {
    field(entry, key, Value::as_object)
}

fn listed_tables<'a>(entry: &'a Table, key: &str) -> Read<Vec<&'a Table>> {
    Ok(field(entry, key, |list| list.as_array()?.iter().map(Value::as_object).collect())?.unwrap_or_default())
}

fn named_tables<'a>(entry: &'a Table, key: &str) -> Read<Vec<(&'a str, &'a Table)>> {
    let named = |(name, value): (&'a String, &'a Value)| match value.as_object() {
        Some(table) => Ok((name.as_str(), table)),
        None => Err(format!("`{name}` has an unexpected form")),
    };
    table(entry, key)?.into_iter().flatten().map(named).collect()
}

/// A later format may give a known field another meaning.
fn check_format(entry: &Table, key: &str, latest_major: u32) -> Read<()> {
    let Some(version) = entry.get(key).map(Value::to_string) else { return Ok(()) };
    let major = version.trim_matches('"').split('.').next().and_then(|major| major.parse::<u32>().ok());
    match major {
        Some(major) if major <= latest_major => Ok(()),
        _ => Err(format!("its format, {version}, is not known")),
    }
}

fn odd_line(index: usize) -> String {
    format!("line {} is not understood", index + 1)
}
