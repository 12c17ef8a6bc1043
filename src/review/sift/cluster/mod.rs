//! CLUSTER: groups the claims of one defect, and counts the families behind it.

mod linkage;
#[cfg(test)]
mod tests;
mod twins;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::twins::join_twins;
use super::anchor::Anchor;
use super::ground::Examination;
use super::normalise::{Origin, PlacedClaim};
use crate::findings::wording::{SAME_DEFECT, Topics, Wording, affinity};
use crate::model::{Certainty, Claim, Proof, Sorting, Tier, location};

const MAX_LINES_APART: u32 = 3;
/// A claim about a whole function must not draw in every other claim within it.
const MAX_REACH: u32 = 5;

/// The families that reviewed each file.
#[derive(Debug, Default)]
pub(crate) struct Readers {
    pub(crate) by_file: BTreeMap<String, BTreeSet<String>>,
    /// For a file outside the change, which any reviewer could have looked at.
    pub(crate) all: BTreeSet<String>,
}

impl Readers {
    pub(crate) fn of(&self, path: &str) -> &BTreeSet<String> {
        self.by_file.get(path).unwrap_or(&self.all)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cluster {
    /// Never empty. Those of a cluster that it took in come last.
    pub(crate) claims: Vec<PlacedClaim>,
    /// The mean likeness of the wordings of different sources; 0 for a lone source.
    pub(crate) cohesion: f64,
    pub(crate) examinations: Vec<Examination>,
    /// The index of the earlier finding that it repeats.
    pub(crate) earlier: Option<usize>,
    pub(crate) proof: Option<Proof>,
}

impl Cluster {
    pub(crate) fn path(&self) -> &str {
        &self.claims[0].claim.path
    }

    pub(crate) fn is_proved(&self) -> bool {
        self.proof.as_ref().is_some_and(Proof::holds)
    }

    /// The anchor of the cluster's best-placed claim.
    pub(crate) fn anchor(&self) -> &Anchor {
        self.claims.iter().map(|placed| &placed.anchor).min().unwrap_or(&Anchor::Unquoted)
    }

    /// A source that says a thing twice usually says it best the first time.
    pub(crate) fn first_of_each_source(&self) -> impl Iterator<Item = &PlacedClaim> {
        let mut firsts: Vec<&PlacedClaim> = self.claims.iter().collect();
        firsts.order_by_key(|placed| {
            (
                placed.origin.family().is_none(),
                placed.origin.name(),
                placed.claim.is_note(),
                &placed.anchor,
                placed.rank,
            )
        });
        firsts.dedup_by_key(|placed| placed.origin.name());
        firsts.into_iter()
    }

    pub(crate) fn sources(&self) -> Vec<String> {
        self.first_of_each_source().map(|placed| placed.origin.name().to_owned()).collect()
    }

    /// Clustering can be wrong, so a claim that reads unlike the chosen one is never lost in it.
    pub(crate) fn other_titles(&self, chosen: &Claim) -> Vec<String> {
        let wording = Wording::of(chosen);
        let other_title = |PlacedClaim { claim, .. }: &PlacedClaim| match claim.path == chosen.path {
            true => (wording.likeness(&Wording::of(claim)) < SAME_DEFECT).then(|| claim.title.clone()),
            false => Some(format!("{} ({})", claim.title, location(&claim.path, claim.line))),
        };
        self.claims.iter().filter_map(other_title).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub(crate) fn families(&self) -> BTreeSet<&str> {
        self.claims.iter().filter_map(|placed| placed.origin.family()).collect()
    }

    /// The certainty of the most certain check among the cluster's claims.
    pub(crate) fn certainty(&self) -> Option<Certainty> {
        let certainty = |placed: &PlacedClaim| match placed.origin {
            Origin::Check { certainty, .. } => Some(certainty),
            Origin::Engine { .. } => None,
        };
        self.claims.iter().filter_map(certainty).max()
    }

    pub(crate) fn votes(&self, readers: &Readers) -> usize {
        self.families().into_iter().filter(|family| readers.of(self.path()).contains(*family)).count()
    }

    pub(crate) fn tier(&self, readers: &Readers) -> Tier {
        match self.votes(readers) {
            _ if self.families().is_empty() => Tier::Check,
            0 | 1 => Tier::Candidate,
            votes if votes == readers.of(self.path()).len() => Tier::Confirmed,
            _ => Tier::Likely,
        }
    }
}

/// The result does not depend on the order of the claims.
pub(crate) fn group(mut claims: Vec<PlacedClaim>) -> Vec<Cluster> {
    claims.sort();
    let topics = Topics::of(claims.iter().map(|placed| (placed.origin.name(), &placed.claim)));
    let wordings: Vec<Wording> = claims.iter().map(|placed| Wording::among(&placed.claim, &topics)).collect();
    let all = &claims;
    let neighbours = (0..all.len()).flat_map(|a| {
        // A claim about the whole file sorts first, and may meet any other in it.
        let in_reach = move |b: &usize| {
            all[*b].claim.path == all[a].claim.path
                && (all[a].claim.line == 0 || is_near(&all[a].claim, &all[*b].claim))
        };
        (a + 1..all.len()).take_while(in_reach).map(move |b| (a, b))
    });
    let likeness = |a: usize, b: usize| likeness(&all[a], &all[b], &wordings[a], &wordings[b]);
    let groups = linkage::groups(all.len(), neighbours, likeness, SAME_DEFECT);
    let cluster = |members: Vec<usize>| {
        let pairs = members.iter().flat_map(|a| members.iter().map(move |b| (*a, *b)));
        let likenesses: Vec<f64> = pairs
            .filter(|(a, b)| all[*a].origin < all[*b].origin)
            .map(|(a, b)| wordings[a].likeness(&wordings[b]))
            .collect();
        let cohesion = likenesses.iter().sum::<f64>() / likenesses.len().max(1) as f64;
        Cluster {
            claims: members.into_iter().map(|index| all[index].clone()).collect(),
            cohesion,
            examinations: Vec::new(),
            earlier: None,
            proof: None,
        }
    };
    groups.into_iter().map(cluster).collect()
}

fn is_near(a: &Claim, b: &Claim) -> bool {
    let reach = |claim: &Claim| {
        claim.end_line.clamp(claim.line, claim.line.saturating_add(MAX_REACH)).saturating_add(MAX_LINES_APART)
    };
    b.line <= reach(a) && a.line <= reach(b)
}

/// Whether two claims in one place are about one defect.
pub(crate) fn read_alike(a: &Claim, b: &Claim, same_line: bool, same_category: bool) -> bool {
    Wording::of(a).likeness(&Wording::of(b)) + affinity(same_line, same_category) >= SAME_DEFECT
}

fn likeness(a: &PlacedClaim, b: &PlacedClaim, words_a: &Wording, words_b: &Wording) -> f64 {
    let wording = || words_a.likeness(words_b);
    const NEVER: f64 = -10.0;
    let is_lost = |placed: &PlacedClaim| matches!(placed.anchor, Anchor::Nowhere(_));
    let (x, y) = (&a.claim, &b.claim);
    let same_line = (x.line, x.side) == (y.line, y.side);
    if is_lost(a) || is_lost(b) || x.path != y.path {
        NEVER
    } else if a.origin == b.origin && x.line.max(y.line) > 0 {
        // One source that points at code twice nearly always means two things.
        if same_line && wording() >= 0.75 { 1.0 } else { NEVER }
    } else if x.line == 0 || y.line == 0 || is_near(x, y) {
        // Sharing a place says nothing when the titles name different kinds of defect.
        let is_disputed = x.line > 0 && words_a.contradicts(words_b);
        wording()
            + if is_disputed {
                affinity(false, false)
            } else {
                affinity(same_line && x.line > 0, x.category == y.category)
            }
    } else {
        0.0
    }
}
