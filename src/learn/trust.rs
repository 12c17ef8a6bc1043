//! How often each check and each engine has been right.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::Knowledge;
use crate::model::{Category, Lesson, Sorting, Worth, named_enum, thousandths};

/// Code changes for many reasons, so a fix is worth a quarter of a person's word.
const WEIGHT_OF_A_FIX: f64 = 0.25;
const RECENT: usize = 10;
const NOTABLE_SHIFT: f64 = 0.1;

/// Whether a finding was true, and how much that counts. Being unwanted says nothing of it.
pub(super) fn observation(worth: Worth) -> Option<(bool, f64)> {
    match worth {
        Worth::Useful => Some((true, 1.0)),
        Worth::Fixed => Some((true, WEIGHT_OF_A_FIX)),
        Worth::Wrong => Some((false, 1.0)),
        Worth::Unwanted => None,
    }
}

/// Observations, oldest first.
#[derive(Clone, Debug, Default)]
pub(super) struct TrackRecord(pub(super) Vec<(bool, f64)>);

impl TrackRecord {
    /// The weight of the right ones, and of all.
    pub(super) fn totals(&self) -> (f64, f64) {
        totals(&self.0)
    }

    pub(super) fn score(&self) -> f64 {
        let (correct, all) = self.totals();
        (correct + 1.0) / (all + 2.0)
    }

    fn trend(&self) -> Option<Trend> {
        let (earlier, recent) = self.0.split_at(self.0.len() - RECENT.min(self.0.len() / 2));
        let rate = |(correct, all): (f64, f64)| correct / all;
        (recent.len() >= super::MIN_EXAMPLES).then(|| match rate(totals(recent)) - rate(totals(earlier)) {
            shift if shift > NOTABLE_SHIFT => Trend::Rising,
            shift if shift < -NOTABLE_SHIFT => Trend::Falling,
            _ => Trend::Steady,
        })
    }

    fn trust(&self, name: &str, categories: Vec<Trust>) -> Trust {
        let (correct, all) = self.totals();
        let (score, interval) = (thousandths(self.score()), wilson(correct, all).map(thousandths));
        Trust {
            name: name.to_owned(),
            correct,
            incorrect: all - correct,
            score,
            interval,
            trend: self.trend(),
            categories,
        }
    }
}

fn totals(observations: &[(bool, f64)]) -> (f64, f64) {
    observations
        .iter()
        .fold((0.0, 0.0), |(correct, all), (is_right, weight)| (correct + f64::from(*is_right) * weight, all + weight))
}

/// The 95% Wilson interval of a rate.
fn wilson(correct: f64, all: f64) -> [f64; 2] {
    const Z: f64 = 1.96;
    let centre = (correct + Z * Z / 2.0) / (all + Z * Z);
    let spread = Z * (correct * (all - correct) / all.max(f64::MIN_POSITIVE) + Z * Z / 4.0).sqrt() / (all + Z * Z);
    [(centre - spread).max(0.0), (centre + spread).min(1.0)]
}

named_enum! {
    /// The latest ten observations against those before.
    Trend { Rising = "RISING", Steady = "STEADY", Falling = "FALLING" }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Trust {
    pub(crate) name: String,
    #[serde(serialize_with = "whole_if_possible")]
    pub(crate) correct: f64,
    #[serde(serialize_with = "whole_if_possible")]
    pub(crate) incorrect: f64,
    /// (correct + 1) / (correct + incorrect + 2).
    pub(crate) score: f64,
    pub(crate) interval: [f64; 2],
    pub(crate) trend: Option<Trend>,
    /// An engine's judged findings, by category.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) categories: Vec<Trust>,
}

fn whole_if_possible<S: Serializer>(count: &f64, to: S) -> Result<S::Ok, S::Error> {
    if count.fract() == 0.0 { to.serialize_u64(*count as u64) } else { to.serialize_f64(*count) }
}

/// The weakest first.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct TrustReport {
    pub(crate) checks: Vec<Trust>,
    pub(crate) engines: Vec<Trust>,
    /// What people said was missed and no part of the pipeline is there to catch.
    pub(crate) gaps: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Records {
    pub(super) checks: BTreeMap<String, TrackRecord>,
    engines: BTreeMap<String, TrackRecord>,
    pub(super) categories: BTreeMap<String, BTreeMap<Category, TrackRecord>>,
}

impl Knowledge {
    pub(super) fn records(&self) -> Records {
        let mut records = Records::default();
        let note = |among: &mut BTreeMap<String, TrackRecord>, name: &String, seen| {
            among.entry(name.clone()).or_default().0.push(seen)
        };
        for lesson in self.lessons() {
            if let Lesson::Review(review) = lesson {
                review.checks.iter().for_each(|(name, reward)| note(&mut records.checks, name, (*reward > 0, 1.0)));
                review.engines.iter().for_each(|(name, reward)| note(&mut records.engines, name, (*reward > 0, 1.0)));
            }
            let Some((judgment, seen)) = lesson.finding().and_then(|it| Some((it, observation(it.worth)?))) else {
                continue;
            };
            judgment.particulars.checks.iter().for_each(|name| note(&mut records.checks, name, seen));
            for name in judgment.particulars.engines.keys() {
                note(&mut records.engines, name, seen);
                records
                    .categories
                    .entry(name.clone())
                    .or_default()
                    .entry(judgment.finding.category)
                    .or_default()
                    .0
                    .push(seen);
            }
        }
        records
    }

    pub(crate) fn trust(&self) -> TrustReport {
        let records = self.records();
        let weakest_first = |mut all: Vec<Trust>| {
            all.order_by(|a, b| a.score.total_cmp(&b.score));
            all
        };
        let by_category = |name: &str| {
            let categories = records.categories.get(name).into_iter().flatten();
            weakest_first(categories.map(|(category, record)| record.trust(category.as_str(), Vec::new())).collect())
        };
        TrustReport {
            checks: weakest_first(records.checks.iter().map(|(name, record)| record.trust(name, Vec::new())).collect()),
            engines: weakest_first(
                records.engines.iter().map(|(name, record)| record.trust(name, by_category(name))).collect(),
            ),
            gaps: self.reviews().flat_map(|review| review.gaps.clone()).collect(),
        }
    }
}
