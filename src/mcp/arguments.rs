//! What the tools take. Models often fill in every field, so an empty or null one counts as absent.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::schema;
use crate::change::{MAX_PATCH_BYTES, OwnFiles, Selection, Target};
use crate::config::file::MIB;
use crate::model::{Error, Result};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct TargetArguments {
    /// Target: the commits that this ref lacks. With `uncommitted`, the uncommitted work too.
    base: String,
    /// Target: one commit.
    commit: String,
    /// Target: `A..B`, or `A...B` for B against their merge base.
    range: String,
    /// Target: what is staged.
    staged: bool,
    /// Target: everything uncommitted, new files included, and no commit unless `base` is given too.
    uncommitted: bool,
    /// Target: the text of a patch.
    diff: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ReviewArguments {
    #[serde(flatten)]
    pub(super) target: TargetArguments,
    /// What the change is meant to do. By default, its commit messages.
    pub(super) intent: String,
    /// pr (the default), security, perf, style, quick, intent or lean. The gate may accept only pr.
    pub(super) recipe: String,
    /// The model that wrote the change, such as yours, so that it is not its own only reviewer.
    pub(super) author_model: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct FindingsArguments {
    /// How many findings to skip, for the rest of a long list.
    pub(super) offset: usize,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct FixPromptArguments {
    /// A finding's id.
    pub(super) finding: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AskArguments {
    /// A finding's id.
    pub(super) finding: String,
    /// What you want to know, or why you think that it is wrong. Name the files and functions that you mean.
    pub(super) question: String,
    /// Send the finding back to be examined, even if the engine sees no rebuttal in the question.
    #[serde(default)]
    pub(super) reexamine: bool,
}

/// Reads a tool's arguments. An unknown one is an error: if `threshold` were ignored, say, the agent would believe that
/// it had been applied.
pub(super) fn read<T: DeserializeOwned + JsonSchema>(mut given: JsonObject) -> Result<T> {
    let schema = schema::of::<T>();
    let properties = schema.get("properties").and_then(|properties| properties.as_object());
    let known: Vec<&str> = properties.into_iter().flat_map(|it| it.keys()).map(String::as_str).collect();
    let invalid = |message| Error::input(message).hint(format!("the arguments are {}", known.join(", ")));
    if let Some(name) = given.keys().find(|name| !known.contains(&name.as_str())) {
        return Err(invalid(format!("this tool has no argument `{name}`")));
    }
    given.retain(|_, value| !value.is_null() && value != "");
    serde_json::from_value(given.into()).map_err(|cause| invalid(format!("the arguments cannot be read: {cause}")))
}

pub(super) fn stated(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

impl TargetArguments {
    pub(super) fn into_target(self, own: &OwnFiles) -> Result<Target> {
        if self.diff.len() > MAX_PATCH_BYTES {
            return Err(Error::input(format!("diff: larger than the limit of {} MiB", MAX_PATCH_BYTES / MIB)));
        }
        let local = |selection| Target::Local(selection, own.clone());
        let work = match (stated(self.base), self.uncommitted) {
            (Some(base), true) => Some(Selection::BaseAndUncommitted(base)),
            (Some(base), false) => Some(Selection::Base(base)),
            (None, uncommitted) => uncommitted.then_some(Selection::Uncommitted),
        };
        let named = [
            work.map(local),
            stated(self.commit).map(Selection::Commit).map(local),
            stated(self.range).map(Selection::Range).map(local),
            self.staged.then_some(Selection::Staged).map(local),
            stated(self.diff).map(|diff| Target::Patch { name: "diff".to_owned(), bytes: diff.into_bytes() }),
        ];
        let mut named = named.into_iter().flatten();
        match (named.next(), named.next()) {
            (only, None) => Ok(only.unwrap_or_else(|| local(Selection::Default))),
            _ => Err(Error::input("name at most one target").hint("only `base` and `uncommitted` go together")),
        }
    }
}
