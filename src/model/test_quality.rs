//! How well a changed test file is written.

use serde::{Deserialize, Serialize};

use super::named_enum;

named_enum! {
    TestAspect {
        Isolation = "isolation",
        Flakiness = "flakiness",
        EdgeCases = "edge_cases",
        Mocking = "mocking",
        Readability = "readability",
    }
}

impl TestAspect {
    /// How many of a test file's 100 points this aspect accounts for.
    pub(crate) fn weight(self) -> u32 {
        match self {
            Self::Isolation | Self::Flakiness => 25,
            Self::EdgeCases => 20,
            Self::Mocking | Self::Readability => 15,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct TestQuality {
    pub(crate) path: String,
    /// 100 less the deductions.
    pub(crate) score: u32,
    pub(crate) deductions: Vec<Deduction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Deduction {
    pub(crate) line: u32,
    pub(crate) aspect: TestAspect,
    pub(crate) points: u32,
    pub(crate) reason: String,
}
