//! All YAML is read through this module, which decodes it, limits its size, and reports errors with their line.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::file::{self, MIB};
use crate::model::{Error, Result, text};

const MAX_BYTES: usize = MIB;
/// An alias can repeat the whole document, so size times aliases bounds the expansion.
const MAX_EXPANDED_BYTES: usize = 8 * MIB;

pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&path.display().to_string(), &read(path)?)
}

pub(crate) fn read(path: &Path) -> Result<String> {
    Ok(text::decode(&file::read(path, MAX_BYTES)?).into_owned())
}

/// Parses YAML of a limited size. `name` is the file's name in error messages.
pub(crate) fn parse<T: DeserializeOwned>(name: &str, yaml: &str) -> Result<T> {
    if yaml.len() > MAX_BYTES {
        return Err(Error::input(format!("{name}: larger than the limit of 1 MiB")));
    }
    parse_of_any_size(name, yaml)
}

/// Works like [`parse`] without the limit on size, for text that the caller has already limited.
pub(crate) fn parse_of_any_size<T: DeserializeOwned>(name: &str, yaml: &str) -> Result<T> {
    if yaml.len().saturating_mul(count_aliases(yaml)) > MAX_EXPANDED_BYTES {
        return Err(Error::input(format!("{name}: its aliases could expand beyond the limit of 8 MiB")));
    }
    serde_yaml::from_str(yaml).map_err(|error| explain(name, &error))
}

/// The line of a key such as `gate.threshold`, for errors found after parsing. Where the key
/// cannot be found, this is the line of its nearest parent.
pub(crate) fn line_of(yaml: &str, dotted_key: &str) -> usize {
    let mut line = 0;
    for key in dotted_key.split('.') {
        let forms = [format!("{key}:"), format!("\"{key}\":"), format!("'{key}':")];
        let defines = |text: &str| {
            let code = text.split(" #").next().unwrap_or(text).trim_start();
            let mut entries = code.split(['{', ',']).map(|entry| entry.trim_start_matches([' ', '-']));
            !code.starts_with('#') && entries.any(|entry| forms.iter().any(|form| entry.starts_with(form)))
        };
        line += yaml.lines().skip(line).position(defines).unwrap_or(0);
    }
    line + 1
}

fn count_aliases(yaml: &str) -> usize {
    let names_after = |sigil: char| {
        let is_end = |c: char| !(c.is_alphanumeric() || c == '_' || c == '-');
        yaml.split(sigil).skip(1).filter_map(move |rest| rest.split(is_end).next()).filter(|name| !name.is_empty())
    };
    let anchors: std::collections::HashSet<&str> = names_after('&').collect();
    names_after('*').filter(|name| anchors.contains(name)).count()
}

fn explain(name: &str, error: &serde_yaml::Error) -> Error {
    let full = error.to_string();
    let (line, cause) = match error.location() {
        Some(at) => (at.line(), full.replacen(&format!(" at line {} column {}", at.line(), at.column()), "", 1)),
        None => (1, full),
    };
    let Some((section, rest)) = cause.split_once("unknown field ") else {
        return Error::at(name, line, in_plain_words(&cause));
    };
    let mut quoted = rest.split('`').skip(1).step_by(2);
    let key = quoted.next().unwrap_or_default();
    let known: Vec<&str> = quoted.collect();
    let advice = text::nearest(key, known.iter().copied()).map(|near| format!("; did you mean `{near}`?"));
    Error::at(name, line, format!("{section}unknown key `{key}`{}", advice.unwrap_or_default()))
        .hint(format!("the keys here are {}", known.join(", ")))
}

/// Rewords the parser's error for users, since it names Rust types.
fn in_plain_words(cause: &str) -> String {
    if cause.contains("cannot start any token") {
        return "a tab, or a character that needs quotes; YAML is indented with spaces".to_owned();
    }
    let Some((found, expected)) = cause.rsplit_once(", expected ") else { return cause.to_owned() };
    let expected = match expected {
        "f64" => "a number",
        "u8" | "u32" | "u64" | "usize" => "a whole number",
        "a sequence" => "a list, such as [a, b]",
        _ if expected.starts_with("struct ") => "keys with values",
        _ => expected,
    };
    format!("{}, expected {expected}", found.replace("invalid type: ", "found "))
}

/// A mapping in which a repeated key is an error, and not a silent overwrite.
#[derive(Clone, Debug)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(transparent))]
pub(crate) struct UniqueMap<V>(pub(crate) BTreeMap<String, V>);

impl<V> Default for UniqueMap<V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for UniqueMap<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Entries(PhantomData))
    }
}

struct Entries<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
    type Value = UniqueMap<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = BTreeMap::new();
        while let Some(key) = entries.next_key_seed(FreshKey(&map))? {
            map.insert(key, entries.next_value()?);
        }
        Ok(UniqueMap(map))
    }
}

/// Rejects a repeated key while it is being read, so that the error has its line.
struct FreshKey<'a, V>(&'a BTreeMap<String, V>);

impl<'de, V> DeserializeSeed<'de> for FreshKey<'_, V> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<String, D::Error> {
        from.deserialize_str(self)
    }
}

impl<V> Visitor<'_> for FreshKey<'_, V> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: serde::de::Error>(self, key: &str) -> Result<String, E> {
        if self.0.contains_key(key) {
            return Err(E::custom(format!("`{key}` is defined twice")));
        }
        Ok(key.to_owned())
    }
}
