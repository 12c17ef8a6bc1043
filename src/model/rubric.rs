//! The criteria that a change is scored against. A rubric holds no pass mark.

use serde::{Deserialize, Serialize};

use super::{Severity, named_enum, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Rubric {
    pub(crate) criteria: Vec<Criterion>,
    #[serde(default)]
    pub(crate) severity_ladder: SeverityLadder,
}

impl Rubric {
    pub(crate) fn digest(&self) -> String {
        text::digest([serde_json::to_vec(self).unwrap_or_default()])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Criterion {
    pub(crate) id: String,
    pub(crate) description: String,
    pub(crate) weight: f64,
}

/// What each severity means for this change. An empty rung is unspecified.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SeverityLadder {
    pub(crate) critical: String,
    pub(crate) high: String,
    pub(crate) medium: String,
    pub(crate) low: String,
    pub(crate) info: String,
}

impl SeverityLadder {
    pub(crate) fn rung_mut(&mut self, severity: Severity) -> &mut String {
        match severity {
            Severity::Critical => &mut self.critical,
            Severity::High => &mut self.high,
            Severity::Medium => &mut self.medium,
            Severity::Low => &mut self.low,
            Severity::Info => &mut self.info,
        }
    }
}

named_enum! {
    RubricSource { MetaJudge = "META_JUDGE", BuiltIn = "BUILT_IN", File = "FILE" }
}
