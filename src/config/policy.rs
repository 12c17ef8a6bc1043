//! Policy: the settings that a repository may choose for itself.

use serde::{Deserialize, Serialize};

use super::{ChecksPolicy, Patterns, TeamRule};
use crate::model::{Cutoff, Period, RubricSource, Severity, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub(crate) gate: Gate,
    pub(crate) size: SizeLimits,
    pub(crate) ignore: Patterns,
    pub(crate) calibration: Calibration,
    #[serde(default)]
    pub(crate) checks: ChecksPolicy,
    // The next two fields are left out when empty, so that the digest still matches that of older stored reviews.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) rules: Vec<TeamRule>,
    /// The paths of further files of guidelines, besides the usual ones.
    #[serde(default, skip_serializing_if = "Patterns::is_empty")]
    pub(crate) guidelines: Patterns,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gate {
    pub(crate) threshold: f64,
    pub(crate) fail_on: Severity,
    min_families: Option<usize>,
    pub(crate) human_paths: Patterns,
    // The fields below only choose which stored reviews the gate accepts, so they are left out of the digest.
    #[serde(skip_serializing)]
    pub(crate) recipes: Vec<String>,
    #[serde(skip_serializing)]
    pub(crate) rubrics: Vec<RubricSource>,
    #[serde(skip_serializing)]
    pub(crate) require_intent: bool,
    #[serde(skip_serializing)]
    pub(crate) max_age: Option<Period>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SizeLimits {
    pub(crate) warn_over: usize,
    pub(crate) split_over: usize,
    pub(crate) refuse_over: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Calibration {
    /// How likely an unexamined finding must be to be reported.
    pub(crate) cutoff: Cutoff,
}

const USUAL_FAMILIES: usize = 2;

impl Gate {
    /// How many families must read each file of code, given that the panel has `seated` families.
    pub(crate) fn min_families(&self, seated: usize) -> usize {
        self.min_families.unwrap_or(seated.clamp(1, USUAL_FAMILIES))
    }
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct GateLayer {
    /// The weighted score, from 1 to 5, that a family must give.
    pub(super) threshold: Option<f64>,
    /// A reported finding of this severity or above requests changes.
    fail_on: Option<Severity>,
    /// How many model families must read each file other than docs. By default two, or one if only one is seated.
    pub(super) min_families: Option<usize>,
    /// A change here needs a person. One to `.tribunal.yaml` always does, as no model may read it.
    human_paths: Option<Patterns>,
    /// The recipes whose reviews the gate accepts.
    pub(super) recipes: Option<Vec<String>>,
    /// The sources of a rubric that the gate accepts.
    pub(super) rubrics: Option<Vec<RubricSource>>,
    /// Whether the gate accepts only a review that checked an intent.
    require_intent: Option<bool>,
    /// How old a review may be for the gate, such as `7d`. By default there is no limit.
    max_age: Option<Period>,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct SizeLayer {
    /// A larger change gets a warning.
    pub(super) warn_over: Option<usize>,
    /// A larger change is reviewed in parts, and a way to split it is proposed.
    pub(super) split_over: Option<usize>,
    /// A larger change is refused, unless `--allow-large` is given.
    pub(super) refuse_over: Option<usize>,
}

pub(super) struct PolicyLayer {
    pub(super) gate: GateLayer,
    pub(super) size: SizeLayer,
    pub(super) ignore: Option<Patterns>,
    pub(super) calibration: Option<Calibration>,
    pub(super) checks: Option<ChecksPolicy>,
    pub(super) rules: Vec<TeamRule>,
    pub(super) guidelines: Patterns,
}

/// The keys that `locked` may list. Naming a section locks all of its keys.
pub(super) const LOCKABLE: &[&str] = &[
    "gate",
    "gate.threshold",
    "gate.fail_on",
    "gate.min_families",
    "gate.human_paths",
    "gate.recipes",
    "gate.rubrics",
    "gate.require_intent",
    "gate.max_age",
    "size",
    "size.warn_over",
    "size.split_over",
    "size.refuse_over",
    "ignore",
    "checks",
    "rules",
];

struct Locks<'a> {
    locked: &'a [String],
    refused: Vec<&'static str>,
}

impl Locks<'_> {
    fn allow(&mut self, key: &'static str, loosens: bool) -> bool {
        let section = key.split('.').next().unwrap_or(key);
        let is_refused = loosens && self.locked.iter().any(|lock| lock == key || lock == section);
        self.refused.extend(is_refused.then_some(key));
        !is_refused
    }

    fn set<T>(&mut self, key: &'static str, value: &mut T, new: Option<T>, loosens: impl Fn(&T, &T) -> bool) {
        if let Some(new) = new.filter(|new| self.allow(key, loosens(value, new))) {
            *value = new;
        }
    }
}

fn widens<T: PartialEq>(old: &[T], new: &[T]) -> bool {
    new.iter().any(|item| !old.contains(item))
}

impl Policy {
    pub(crate) fn digest(&self) -> String {
        text::digest([serde_json::to_vec(self).unwrap_or_default()])
    }

    /// Applies a later layer, and returns the keys that it was not allowed to loosen.
    pub(super) fn overlay(&mut self, layer: PolicyLayer, locked: &[String]) -> Vec<&'static str> {
        let mut locks = Locks { locked, refused: Vec::new() };
        let (gate, size) = (&mut self.gate, &mut self.size);
        locks.set("gate.threshold", &mut gate.threshold, layer.gate.threshold, |old, new| new < old);
        locks.set("gate.fail_on", &mut gate.fail_on, layer.gate.fail_on, |old, new| new > old);
        let fewer = |old: &Option<usize>, new: &Option<usize>| *new < old.or(Some(USUAL_FAMILIES));
        locks.set("gate.min_families", &mut gate.min_families, layer.gate.min_families.map(Some), fewer);
        if let Some(paths) = layer.gate.human_paths {
            let is_allowed = locks.allow("gate.human_paths", !paths.includes(&gate.human_paths));
            gate.human_paths = if is_allowed { paths } else { gate.human_paths.union(&paths) };
        }
        let recipes = layer.gate.recipes.map(|names| names.iter().map(|name| name.to_lowercase()).collect());
        locks.set("gate.recipes", &mut gate.recipes, recipes, |old, new| widens(old, new));
        locks.set("gate.rubrics", &mut gate.rubrics, layer.gate.rubrics, |old, new| widens(old, new));
        locks.set("gate.require_intent", &mut gate.require_intent, layer.gate.require_intent, |old, new| new < old);
        let longer = |old: &Option<Period>, new: &Option<Period>| old.zip(*new).is_some_and(|(old, new)| new.0 > old.0);
        locks.set("gate.max_age", &mut gate.max_age, layer.gate.max_age.map(Some), longer);
        locks.set("size.warn_over", &mut size.warn_over, layer.size.warn_over, |old, new| new > old);
        locks.set("size.split_over", &mut size.split_over, layer.size.split_over, |old, new| new > old);
        locks.set("size.refuse_over", &mut size.refuse_over, layer.size.refuse_over, |old, new| new > old);
        locks.set("ignore", &mut self.ignore, layer.ignore, |old, new| !old.includes(new));
        if let Some(checks) = layer.checks.filter(|checks| locks.allow("checks", self.checks.is_loosened_by(checks))) {
            self.checks.overlay(checks);
        }
        for rule in layer.rules {
            match self.rules.iter_mut().find(|known| known.id.eq_ignore_ascii_case(&rule.id)) {
                Some(known) => locks.set("rules", known, Some(rule), TeamRule::is_loosened_by),
                None => self.rules.push(rule),
            }
        }
        self.guidelines = self.guidelines.union(&layer.guidelines);
        locks.refused.dedup();
        self.calibration = layer.calibration.unwrap_or(self.calibration);
        locks.refused
    }
}
