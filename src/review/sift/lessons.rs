//! Applies what a repository's people have taught to the findings of a review.

use std::collections::BTreeSet;

use super::anchor::Anchor;
use super::bias;
use super::cluster::{Cluster, Readers};
use super::sifted::Sifted;
use crate::findings::wording::Wording;
use crate::learn::{Knowledge, Odds, Supporters};
use crate::model::{
    Category, Certainty, Class, Cutoff, Decision, Finding, FindingJudgment, Severity, Signs, Worth, thousandths,
};

/// Two findings in different places are of one kind if they are at least this much alike.
const ALIKE: f64 = 0.5;
const UNWANTED_EXAMPLES: usize = 3;
/// Bounds the comparisons for each finding; older taste has probably changed.
const MAX_EXAMPLES: usize = 1000;

pub(crate) struct Lessons {
    pub(crate) knowledge: Knowledge,
    odds: Odds,
    cut: f64,
    pub(crate) floor: Severity,
    pub(crate) overraters: BTreeSet<(String, Category)>,
    pub(crate) held_back: Vec<Class>,
    examples: Vec<(Wording, Category, Worth)>,
}

impl Lessons {
    pub(crate) fn new(knowledge: Knowledge, cutoff: Cutoff) -> Self {
        let odds = Odds::learn(&knowledge);
        let example = |it: &FindingJudgment| (Wording::of(&it.finding.claim()), it.finding.category, it.worth);
        Self {
            cut: odds.cut(cutoff),
            floor: knowledge.severity_floor(),
            overraters: knowledge.overraters(),
            held_back: knowledge
                .ceilings()
                .into_iter()
                .filter(|ceiling| ceiling.held_back)
                .map(|ceiling| ceiling.class)
                .collect(),
            examples: knowledge.judged().rev().take(MAX_EXAMPLES).map(example).collect(),
            odds,
            knowledge,
        }
    }

    /// Gives a finding its probability.
    pub(super) fn weigh(&self, sifted: &mut Sifted, readers: &Readers, rivals: usize) {
        let Sifted { finding, cluster, particulars, .. } = sifted;
        let alike = self.judged_alike(finding);
        let dismissed = alike.iter().filter(|(_, worth)| worth.is_dismissal());
        let nearest_dismissal = dismissed.clone().map(|(likeness, _)| *likeness).fold(0.0, f64::max);
        let echo = nearest_dismissal * (2.0 * dismissed.count() as f64 / alike.len().max(1) as f64 - 1.0).max(0.0);
        particulars.signs = Signs { rivals, echo, ..signs(cluster, readers) };

        let engines: Vec<String> = particulars.engines.keys().cloned().collect();
        let supporters = Supporters { engines: &engines, checks: &particulars.checks, category: finding.category };
        let probability = if matches!(cluster.anchor(), Anchor::Nowhere(_)) {
            0.0
        } else {
            self.odds.probability(supporters, &particulars.signs)
        };
        finding.probability = thousandths(probability);
    }

    /// How alike each judged finding of its kind is, and what people made of that one.
    fn judged_alike(&self, finding: &Finding) -> Vec<(f64, Worth)> {
        let wording = Wording::of(&finding.claim());
        let of_its_category = self.examples.iter().filter(|(_, category, _)| *category == finding.category);
        let likenesses = of_its_category.map(|(example, _, worth)| (wording.likeness(example), *worth));
        likenesses.filter(|(likeness, _)| *likeness >= ALIKE).collect()
    }

    /// Where no examiner has ruled and the engines have a record: whether that speaks for the finding, and why.
    pub(super) fn by_record(&self, Sifted { finding, cluster, particulars, .. }: &Sifted) -> Option<(bool, String)> {
        let is_unexamined = cluster.examinations.iter().all(|it| !it.has_ruled) && *cluster.anchor() == Anchor::Quoted;
        let engines: Vec<String> = particulars.engines.keys().cloned().collect();
        (is_unexamined && cluster.certainty().is_none() && self.odds.knows(&engines)).then(|| {
            let (likely, cut) = (finding.probability * 100.0, self.cut * 100.0);
            let why = format!("no examiner ruled on it; by its engines' record it is {likely:.0}% likely to be real, and {cut:.0}% is needed");
            (likely >= cut, why)
        })
    }

    /// How many findings like it the team has marked as unwanted, if that is the team's clear taste.
    pub(super) fn unwanted_like(&self, finding: &Finding) -> Option<usize> {
        let alike = self.judged_alike(finding);
        let unwanted = alike.iter().filter(|(_, worth)| *worth == Worth::Unwanted).count();
        (unwanted >= UNWANTED_EXAMPLES && unwanted * 3 >= alike.len() * 2).then_some(unwanted)
    }
}

fn signs(cluster: &Cluster, readers: &Readers) -> Signs {
    let firsts: Vec<_> = cluster.first_of_each_source().filter(|placed| placed.origin.family().is_some()).collect();
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len().max(1) as f64;
    Signs {
        panel: readers.of(cluster.path()).len(),
        lateness: mean(firsts.iter().map(|placed| (placed.rank as f64).ln_1p()).collect()),
        cohesion: cluster.cohesion,
        harm: mean(firsts.iter().map(|placed| f64::from(bias::names_a_harm(&placed.claim))).collect()),
        upheld: cluster.ruled(Decision::Upheld).count(),
        refuted: cluster.ruled(Decision::Refuted).count(),
        is_unquoted: *cluster.anchor() == Anchor::Unquoted,
        is_fact: cluster.certainty() == Some(Certainty::Fact),
        ..Signs::default()
    }
}
