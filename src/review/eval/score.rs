//! Precision, recall and F1 over labelled changes.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::model::{Measurement, Sorting, thousandths};

const RESAMPLES: usize = 2000;

/// One reviewer on one change.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    credited: usize,
    shipped: usize,
    found: usize,
    known: usize,
}

impl Tally {
    /// `shipped` has the known defects that each finding describes. A second finding about one
    /// defect earns nothing, since a reader has to get through it all the same.
    pub(super) fn of(shipped: &[&[String]], known: usize) -> Self {
        let mut owners = HashMap::new();
        let credited =
            (0..shipped.len()).filter(|finding| pair(*finding, shipped, &mut owners, &mut HashSet::new())).count();
        Self {
            credited,
            shipped: shipped.len(),
            found: shipped.iter().copied().flatten().collect::<BTreeSet<_>>().len(),
            known,
        }
    }
}

/// Gives a finding a defect of its own, moving other findings to their other defects if need be.
fn pair<'a>(
    finding: usize,
    shipped: &[&'a [String]],
    owners: &mut HashMap<&'a String, usize>,
    tried: &mut HashSet<&'a String>,
) -> bool {
    shipped[finding].iter().any(|defect| {
        let is_free =
            tried.insert(defect) && owners.get(defect).copied().is_none_or(|owner| pair(owner, shipped, owners, tried));
        if is_free {
            owners.insert(defect, finding);
        }
        is_free
    })
}

fn rates<'a>(tallies: impl Iterator<Item = &'a Tally>) -> [f64; 3] {
    let [credited, shipped, found, known] =
        tallies.fold([0; 4], |[a, b, c, d], it| [a + it.credited, b + it.shipped, c + it.found, d + it.known]);
    let (precision, recall) = (credited as f64 / shipped.max(1) as f64, found as f64 / known.max(1) as f64);
    [precision, recall, 2.0 * precision * recall / (precision + recall).max(f64::MIN_POSITIVE)]
}

/// The interval is a 95% bootstrap over the changes, with a fixed seed.
pub(super) fn measure(name: &str, tallies: &[Tally]) -> Measurement {
    let mut random = fastrand::Rng::with_seed(0);
    let mut resampled: Vec<f64> =
        (0..RESAMPLES).map(|_| rates(tallies.iter().filter_map(|_| random.choice(tallies)))[2]).collect();
    resampled.order_by(f64::total_cmp);
    let [precision, recall, f1] = rates(tallies.iter()).map(thousandths);
    let f1_interval = [resampled[RESAMPLES / 40], resampled[RESAMPLES - 1 - RESAMPLES / 40]].map(thousandths);
    Measurement {
        name: name.to_owned(),
        shipped: tallies.iter().map(|tally| tally.shipped).sum(),
        precision,
        recall,
        f1,
        f1_interval,
        usd: None,
        tokens: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn findings_and_defects_pair_one_to_one() {
        let (both, first) = (["x".to_owned(), "y".to_owned()], ["x".to_owned()]);
        let measured = measure("", &[Tally::of(&[&both, &first, &first, &[]], 4)]);
        assert_eq!((measured.precision, measured.recall), (0.5, 0.5));
    }
}
