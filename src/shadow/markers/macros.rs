//! Tells shadow macros from others that start alike, such as `SHADOW_MAP_SIZE`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Dialect;

pub(in crate::shadow) const PREFIX: &str = "SHADOW_";

static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bSHADOW_(\w+)").expect("the pattern is valid"));
static USUAL_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new("^[A-Za-z]{1,2}[0-9]+").expect("the pattern is valid"));

#[derive(Debug, PartialEq)]
pub(super) enum Macro {
    All,
    Module(String),
    /// Such as `SHADOW_S01_FAST`.
    Variant {
        name: String,
        of: String,
    },
}

/// The ids that cards and the configuration declare. One shaped like `S01` needs no declaration.
#[derive(Clone, Default)]
pub(in crate::shadow) struct Ids(pub(in crate::shadow) BTreeSet<String>);

impl Ids {
    pub(super) fn macros_in(&self, code: &str, dialect: Dialect) -> Vec<Macro> {
        let classify = |id: &str| match usual_id(id) {
            _ if id == "ALL" => Some(Macro::All),
            _ if self.0.contains(id) => Some(Macro::Module(id.to_owned())),
            Some(of) if of != id => Some(Macro::Variant { name: format!("{PREFIX}{id}"), of }),
            None if dialect == Dialect::C => None,
            _ => Some(Macro::Module(id.to_owned())),
        };
        named_in(code).filter_map(classify).collect()
    }
}

/// What follows the prefix, in each word that has it.
pub(in crate::shadow) fn named_in(text: &str) -> impl Iterator<Item = &str> {
    NAME.captures_iter(text).filter_map(|name| Some(name.get(1)?.as_str()))
}

/// The id that the text starts with, in capitals.
pub(super) fn usual_id(text: &str) -> Option<String> {
    USUAL_ID.find(text).map(|id| id.as_str().to_uppercase())
}

/// The word in capitals, if all of it is shaped like `S01`.
pub(in crate::shadow) fn as_usual_id(word: &str) -> Option<String> {
    usual_id(word).filter(|id| id.len() == word.len())
}
