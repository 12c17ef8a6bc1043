//! The state of a repository's calibration, beside its targets.

use std::collections::BTreeMap;

use serde::Serialize;

use super::ceilings::Ceiling;
use super::patterns::Tuning;
use super::{Knowledge, Proposal};
use crate::model::{Comparison, Fate, Lesson, Sorting, SquashFactor, Worth, share, thousandths};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Target {
    pub(crate) name: &'static str,
    /// From 0 to 1; null until there is something to measure.
    pub(crate) value: Option<f64>,
    pub(crate) target: &'static str,
    pub(crate) met: Option<bool>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Releases {
    pub(crate) merged: usize,
    pub(crate) reverted: usize,
    pub(crate) median_turnaround_hours: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Overview {
    /// The time of the latest entry in the log.
    pub(crate) updated_at: Option<String>,
    pub(crate) judged_findings: usize,
    pub(crate) predictions: usize,
    pub(crate) targets: Vec<Target>,
    pub(crate) proposals: Vec<Proposal>,
    pub(crate) applied: BTreeMap<String, String>,
    pub(crate) ceilings: Vec<Ceiling>,
    /// Engines whose severities in a category are lowered by one level.
    pub(crate) overrating: Vec<String>,
    pub(crate) patterns: Vec<Tuning>,
    pub(crate) squash_weights: BTreeMap<SquashFactor, u32>,
    pub(crate) releases: Releases,
}

impl Knowledge {
    pub(crate) fn overview(&self) -> Overview {
        let comparisons: Vec<&Comparison> = self.lessons().filter_map(Lesson::comparison).collect();
        Overview {
            updated_at: self.entries.iter().map(|entry| entry.at.clone()).max(),
            judged_findings: self.judged().count(),
            predictions: comparisons.len(),
            targets: self.targets(&comparisons),
            proposals: self.proposals(),
            applied: self.applied().into_iter().collect(),
            ceilings: self.ceilings(),
            overrating: self.overraters().iter().map(|(engine, category)| format!("{engine} in {category}")).collect(),
            patterns: self.tunings(),
            squash_weights: self.squash_weights(),
            releases: self.releases(),
        }
    }

    fn targets(&self, comparisons: &[&Comparison]) -> Vec<Target> {
        let sum =
            |count: fn(&Comparison) -> usize| comparisons.iter().map(|comparison| count(comparison)).sum::<usize>();
        let (hits, false_alarms, misses) =
            (sum(|it| it.true_positives), sum(|it| it.false_positives), sum(|it| it.false_negatives));
        let deviations: Vec<usize> =
            comparisons.iter().filter_map(|it| Some(it.predicted_score?.abs_diff(it.actual_score?) as usize)).collect();
        let reported = || self.judged().filter(|judgment| judgment.particulars.was_put_forward);
        let useful = reported().filter(|judgment| judgment.worth == Worth::Useful).count();
        let target = |name, value: Option<f64>, target, is_met: fn(f64) -> bool| Target {
            name,
            value,
            target,
            met: value.map(is_met),
        };
        vec![
            target("precision", share(useful, reported().count()), "at least 70%", |value| value >= 0.7),
            target("accuracy", share(hits, hits + false_alarms + misses), "over 75%", |value| value > 0.75),
            target("false_positives", share(false_alarms, hits + false_alarms), "under 20%", |value| value < 0.2),
            target("score_deviation", share(deviations.iter().sum(), deviations.len() * 100), "under 15%", |value| {
                value < 0.15
            }),
        ]
    }

    fn releases(&self) -> Releases {
        let releases = || self.lessons().filter_map(Lesson::release);
        let mut hours: Vec<f64> = releases().filter_map(|release| release.turnaround_hours).collect();
        hours.order_by(f64::total_cmp);
        let middle = hours.get(hours.len() / 2).zip(hours.get(hours.len().saturating_sub(1) / 2));
        let count = |fate| releases().filter(|release| release.outcome == fate).count();
        Releases {
            merged: count(Fate::Merged),
            reverted: count(Fate::Reverted),
            median_turnaround_hours: middle.map(|(a, b)| thousandths((a + b) / 2.0)),
        }
    }
}
