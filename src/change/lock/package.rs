//! A lock file of any format, once it is read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::address::Origin;
use crate::model::pattern::{listed, re};

pub(super) type Table = Map<String, Value>;

#[derive(Debug, Default)]
pub(super) struct Lock {
    /// Packages are keyed by name, and then by version.
    pub(super) packages: BTreeMap<String, BTreeMap<String, Package>>,
    /// What belongs to the project, and to no package.
    pub(super) project: Package,
}

/// Every entry for one version of one package.
#[derive(Debug, Default)]
pub(super) struct Package {
    pub(super) sources: BTreeSet<Origin>,
    /// The key is the file's name, or empty if there is only one file. An entry without a checksum gives an empty one.
    pub(super) checksums: BTreeMap<String, BTreeSet<String>>,
    /// What says when and where it is installed, and what it needs. None of it says what its content is.
    pub(super) wiring: BTreeSet<String>,
    /// Fields that the reader does not know, each with its value.
    pub(super) unknown: BTreeSet<(String, String)>,
    pub(super) has_install_script: bool,
    /// A download is checked by SHA-1 alone, for which collisions can be made.
    pub(super) has_weak_checksum: bool,
}

impl Lock {
    /// Names and versions go into addresses and prompts, so only plain ones are understood.
    pub(super) fn entry(&mut self, name: &str, version: &str) -> Result<&mut Package, String> {
        if !re!(r"^@?[\w.~+-]{1,214}(?:/[\w.~+-]{1,214}){0,12}$").is_match(name) || name.contains("..") {
            return Err(format!("`{name}` is not the name of a package"));
        }
        if !re!(r"^(?:v?\d[\w.+!-]{0,127})?$").is_match(version) {
            return Err(format!("`{version}` is not a version of {name}"));
        }
        Ok(self.packages.entry(name.to_owned()).or_default().entry(version.to_owned()).or_default())
    }

    pub(super) fn sources(&self) -> BTreeSet<Origin> {
        let packages = self.packages.values().flat_map(BTreeMap::values).chain([&self.project]);
        packages.flat_map(|package| &package.sources).cloned().collect()
    }
}

impl Package {
    pub(super) fn add_checksum(&mut self, file: &str, checksum: &str) {
        self.checksums.entry(file.to_owned()).or_default().insert(checksum.to_owned());
    }

    /// Takes the fields of an entry. Those listed in `settled` are read elsewhere or are only for people, and any that
    /// is in neither list is unknown.
    pub(super) fn add_fields(&mut self, entry: &Table, settled: &str, wiring: &str) {
        for (key, value) in entry.iter().filter(|(key, _)| !listed(settled, key)) {
            if listed(wiring, key) {
                self.add_wiring(key, value);
            } else {
                self.unknown.insert((key.clone(), value.to_string()));
            }
        }
    }

    fn add_wiring(&mut self, label: &str, value: &Value) {
        match value {
            Value::Object(table) => table.iter().for_each(|(key, it)| self.add_wiring(&format!("{label} {key}"), it)),
            Value::Array(items) => self.wiring.extend(items.iter().map(|item| format!("{label} {}", in_words(item)))),
            _ => self.wiring.extend([format!("{label} {}", in_words(value))]),
        }
    }
}

fn in_words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(table) => table.values().map(in_words).collect::<Vec<_>>().join(" "),
        _ => value.to_string(),
    }
}
