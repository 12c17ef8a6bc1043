//! The probability that a cluster is a real defect: a logistic model that starts from fixed
//! weights and moves with each judged finding.

use super::Knowledge;
use super::trust::{Records, TrackRecord, observation};
use crate::model::{Category, Cutoff, FindingJudgment, Signs, Sorting};

const FEATURES: usize = 11;
/// Each feature's starting weight, and how many judged findings' worth of evidence holds it there.
/// The first seven were fitted to recorded reviews; those had no examiner, so the rest are estimates.
const PRIOR: [(f64, f64); FEATURES] = [
    (2.2, 1.0),    // constant
    (1.5, 30.0),   // log of the supporters' summed trust
    (-0.95, 30.0), // log of the panel's size
    (-0.65, 30.0), // lateness
    (1.5, 30.0),   // cohesion
    (-0.55, 30.0), // log of the number of rivals
    (0.5, 30.0),   // harm
    (1.0, 3.0),    // upheld
    (-2.0, 3.0),   // refuted
    (-1.0, 3.0),   // unquoted
    (1.0, 3.0),    // matched by a check
];
const ECHO_WEIGHT: f64 = -2.0;
const FACT_WEIGHT: f64 = 3.0;
/// An engine's record in one category starts from its whole record, counted as this many findings.
const WEIGHT_OF_OTHER_CATEGORIES: f64 = 6.0;
/// The probability decides nothing about an engine with fewer judged findings.
const MIN_RECORD: f64 = 5.0;
const STRICT_CUT: f64 = 0.6;
/// F1 is nearly flat around its best cut, and noise costs a reviewer more than silence.
const LEAN_TO_PRECISION: f64 = 0.08;

/// Who stands behind a cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Supporters<'a> {
    pub(crate) engines: &'a [String],
    pub(crate) checks: &'a [String],
    pub(crate) category: Category,
}

#[derive(Debug)]
pub(crate) struct Odds {
    records: Records,
    weights: [f64; FEATURES],
    balanced_cut: f64,
}

struct Sample {
    features: [f64; FEATURES],
    is_real: bool,
    weight: f64,
}

impl Odds {
    pub(crate) fn learn(knowledge: &Knowledge) -> Self {
        let mut odds =
            Self { records: knowledge.records(), weights: PRIOR.map(|(weight, _)| weight), balanced_cut: STRICT_CUT };
        let sample = |judgment: &FindingJudgment| {
            let (is_real, weight) = observation(judgment.worth)?;
            let (particulars, category) = (&judgment.particulars, judgment.finding.category);
            let engines: Vec<String> = particulars.engines.keys().cloned().collect();
            let features = odds.features(
                Supporters { engines: &engines, checks: &particulars.checks, category },
                &particulars.signs,
            )?;
            Some(Sample { features, is_real, weight })
        };
        let samples: Vec<Sample> = knowledge.findings().filter_map(sample).collect();
        odds.weights = fit(&samples);
        let missed: usize = knowledge.reviews().map(|review| review.missed_bugs).sum();
        odds.balanced_cut = best_cut(&samples, &odds.weights, missed).clamp(MIN_CUT, STRICT_CUT);
        odds
    }

    pub(crate) fn cut(&self, cutoff: Cutoff) -> f64 {
        match cutoff {
            Cutoff::Balanced => self.balanced_cut,
            Cutoff::Strict => STRICT_CUT,
        }
    }

    /// Whether enough of these engines' findings have been judged for their probability to decide.
    pub(crate) fn knows(&self, engines: &[String]) -> bool {
        engines.iter().any(|engine| self.all_findings_of(engine).1 >= MIN_RECORD)
    }

    pub(crate) fn probability(&self, supporters: Supporters, signs: &Signs) -> f64 {
        let by_checks = || {
            let score = supporters
                .checks
                .iter()
                .map(|name| self.records.checks.get(name).map_or(0.5, TrackRecord::score))
                .fold(0.0, f64::max);
            (score / (1.0 - score)).ln() + PRIOR[7].0 * signs.upheld as f64 + PRIOR[8].0 * signs.refuted as f64
        };
        let log_odds =
            self.features(supporters, signs).map_or_else(by_checks, |features| dot(&self.weights, &features));
        logistic(log_odds + ECHO_WEIGHT * signs.echo + FACT_WEIGHT * f64::from(signs.is_fact))
    }

    fn all_findings_of(&self, engine: &str) -> (f64, f64) {
        let records = self.records.categories.get(engine).into_iter().flat_map(|by_category| by_category.values());
        records.map(TrackRecord::totals).fold((0.0, 0.0), |sum, (correct, all)| (sum.0 + correct, sum.1 + all))
    }

    /// From judged findings only: being right about a clean change says little of what it raises.
    fn trust(&self, engine: &str, category: Category) -> f64 {
        let (correct, all) = self.all_findings_of(engine);
        let own = self.records.categories.get(engine).and_then(|by_category| by_category.get(&category));
        let (own_correct, own_all) = own.map_or((0.0, 0.0), TrackRecord::totals);
        (own_correct + WEIGHT_OF_OTHER_CATEGORIES * (correct + 1.0) / (all + 2.0))
            / (own_all + WEIGHT_OF_OTHER_CATEGORIES)
    }

    /// `None` for a cluster that no engine supports.
    fn features(&self, supporters: Supporters, signs: &Signs) -> Option<[f64; FEATURES]> {
        let support =
            supporters.engines.iter().map(|engine| self.trust(engine, supporters.category)).reduce(|a, b| a + b)?;
        let log = |count: usize| (count.max(1) as f64).ln();
        Some([
            1.0,
            support.ln(),
            log(signs.panel),
            signs.lateness,
            signs.cohesion,
            log(signs.rivals),
            signs.harm,
            signs.upheld.min(1) as f64,
            signs.refuted as f64,
            f64::from(signs.is_unquoted),
            f64::from(!supporters.checks.is_empty()),
        ])
    }
}

/// Below this, an engine that has always been wrong would still be heard alone.
const MIN_CUT: f64 = 0.3;

fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

fn dot(weights: &[f64; FEATURES], features: &[f64; FEATURES]) -> f64 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

/// The most probable weights under the prior, found one at a time with steps that cannot overshoot.
fn fit(samples: &[Sample]) -> [f64; FEATURES] {
    const ROUNDS: usize = 100;
    let mut weights = PRIOR.map(|(weight, _)| weight);
    let mut log_odds: Vec<f64> = samples.iter().map(|sample| dot(&weights, &sample.features)).collect();
    for _ in 0..ROUNDS {
        for (index, (start, firmness)) in PRIOR.into_iter().enumerate() {
            let (mut slope, mut curvature) = (firmness * (start - weights[index]), firmness);
            for (sample, log_odds) in samples.iter().zip(&log_odds).filter(|(sample, _)| sample.features[index] != 0.0)
            {
                slope += sample.weight * (f64::from(sample.is_real) - logistic(*log_odds)) * sample.features[index];
                curvature += sample.weight * sample.features[index].powi(2) / 4.0;
            }
            weights[index] += slope / curvature;
            samples
                .iter()
                .zip(&mut log_odds)
                .for_each(|(sample, log_odds)| *log_odds += slope / curvature * sample.features[index]);
        }
    }
    weights
}

/// F1 is highest when everything with a probability above half that F1 is reported. Taking the
/// expected F1, and not the observed, keeps one lucky label from moving the cut.
fn best_cut(samples: &[Sample], weights: &[f64; FEATURES], missed: usize) -> f64 {
    let real = samples.iter().filter(|sample| sample.is_real).count() + missed;
    let mut probabilities: Vec<f64> = samples.iter().map(|sample| logistic(dot(weights, &sample.features))).collect();
    probabilities.order_by(|a, b| b.total_cmp(a));
    let expected_hits = probabilities.iter().scan(0.0, |sum, probability| {
        *sum += probability;
        Some(*sum)
    });
    expected_hits.zip(1..).map(|(hits, reported): (f64, usize)| hits / (reported + real) as f64).fold(0.0, f64::max)
        + LEAN_TO_PRECISION
}
