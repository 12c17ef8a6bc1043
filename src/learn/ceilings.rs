//! Classes of finding that have been wrong too often.

use std::collections::HashMap;

use serde::Serialize;

use super::Knowledge;
use crate::model::{Class, Lesson, Worth, share};

const MIN_JUDGED: usize = 10;
const RUNS_IN_A_ROW: usize = 3;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Ceiling {
    pub(crate) class: Class,
    /// The most findings in a hundred reported that may be wrong.
    pub(crate) percent: usize,
    pub(crate) judged: usize,
    /// Wrong over reported, in all judged runs.
    pub(crate) rate: Option<f64>,
    pub(crate) held_back: bool,
}

/// One run's findings of one class.
#[derive(Clone, Copy, Default)]
struct Tally {
    reported: usize,
    judged: usize,
    wrong: usize,
}

impl Knowledge {
    pub(crate) fn ceilings(&self) -> Vec<Ceiling> {
        Class::ALL.iter().map(|class| self.ceiling(*class)).collect()
    }

    fn ceiling(&self, class: Class) -> Ceiling {
        let percent = match class {
            Class::Defects => 3,
            Class::Maintainability => 5,
            Class::Style => 2,
        };
        let (mut total, mut held_back, mut over, mut under) = (Tally::default(), false, 0, 0);
        for run in self.judged_runs(class) {
            total = Tally {
                reported: total.reported + run.reported,
                judged: total.judged + run.judged,
                wrong: total.wrong + run.wrong,
            };
            (over, under) = if run.wrong * 100 > percent * run.reported { (over + 1, 0) } else { (0, under + 1) };
            held_back =
                if held_back { under < RUNS_IN_A_ROW } else { over >= RUNS_IN_A_ROW && total.judged >= MIN_JUDGED };
        }
        Ceiling { class, percent, judged: total.judged, rate: share(total.wrong, total.reported), held_back }
    }

    /// In the order in which they were first judged. An approved review is a judged run too.
    fn judged_runs(&self, class: Class) -> Vec<Tally> {
        let (mut places, mut runs): (HashMap<&str, usize>, Vec<Tally>) = Default::default();
        for lesson in self.lessons() {
            let (run, judgment) = match lesson {
                Lesson::Review(review) if review.approved && review.classes.contains(&class) => (&review.run, None),
                Lesson::Finding(it)
                    if it.worth != Worth::Fixed
                        && it.particulars.was_put_forward
                        && Class::of(it.finding.category) == class =>
                {
                    (&it.run, Some(it))
                }
                _ => continue,
            };
            let place = *places.entry(run).or_insert(runs.len());
            runs.resize(runs.len().max(place + 1), Tally::default());
            if let Some(judgment) = judgment {
                let Tally { judged, wrong, .. } = runs[place];
                runs[place] = Tally {
                    reported: judgment.of_its_class,
                    judged: judged + 1,
                    wrong: wrong + usize::from(judgment.worth == Worth::Wrong),
                };
            }
        }
        runs
    }
}
