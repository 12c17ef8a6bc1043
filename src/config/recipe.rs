//! Recipes: what a review concentrates on, and what it reports.

use serde::{Deserialize, Serialize};

use super::yaml;
use crate::model::{Category, Criterion, Depth, Error, Result, Severity};

pub(crate) const DEFAULT_RECIPE: &str = "pr";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recipe {
    pub(crate) name: String,
    /// Told to reviewers and to the meta-judge.
    pub(crate) focus: String,
    /// The built-in rubric, before the floor is applied.
    pub(crate) criteria: Vec<Criterion>,
    /// Categories that are reported at any severity. Style is reported only if it is here.
    #[serde(default)]
    pub(crate) asks_for: Vec<Category>,
    /// Overrides the depth that the risk would set.
    pub(crate) depth: Option<Depth>,
    /// Saves the meta-judge's call.
    #[serde(default)]
    pub(crate) built_in_rubric: bool,
    #[serde(default)]
    pub(crate) needs_intent: bool,
}

impl Recipe {
    pub(crate) fn named(name: &str) -> Result<Self> {
        let recipes: Vec<Self> = yaml::parse("recipes", include_str!("../../rubrics/recipes.yaml"))?;
        let names = recipes.iter().map(|recipe| recipe.name.as_str()).collect::<Vec<_>>().join(", ");
        let recipe = recipes.into_iter().find(|recipe| recipe.name.eq_ignore_ascii_case(name));
        recipe.ok_or_else(|| {
            Error::input(format!("there is no recipe named `{name}`")).hint(format!("the recipes are {names}"))
        })
    }

    /// Why a finding of this kind is not reported, if it is not.
    pub(crate) fn excludes(&self, category: Category, severity: Severity, floor: Severity) -> Option<String> {
        if self.asks_for.contains(&category) {
            None
        } else if category == Category::Style {
            Some("it is only a matter of style".to_owned())
        } else {
            (severity < floor).then(|| format!("it is {severity}, and only findings from {floor} up are reported"))
        }
    }
}
