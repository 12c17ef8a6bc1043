//! NORMALIZE: turns what engines and checks said into claims of one shape, placed in the code.

use super::anchor::{self, Anchor};
use super::breach::citation::{self, Citation};
use crate::change::code::Code;
use crate::change::guidelines::Guideline;
use crate::mask::mask;
use crate::model::{Certainty, CheckOutcome, Claim, MalformedFinding, Severity, Sorting, text};
use crate::review::ask::fan_out::EngineReview;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Engine { name: String, family: String },
    Check { name: &'static str, certainty: Certainty },
}

impl Origin {
    pub(crate) fn of(review: &EngineReview) -> Self {
        Self::Engine { name: review.engine.name.clone(), family: review.engine.family.clone() }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Engine { name, .. } => name,
            Self::Check { name, .. } => name,
        }
    }

    pub(crate) fn family(&self) -> Option<&str> {
        match self {
            Self::Engine { family, .. } => Some(family),
            Self::Check { .. } => None,
        }
    }
}

/// One claim, who made it, and how well it fits the code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PlacedClaim {
    pub(crate) claim: Claim,
    pub(crate) origin: Origin,
    pub(crate) anchor: Anchor,
    /// Its place in its engine's list, the gravest first.
    pub(crate) rank: usize,
    /// Where the engine said it was, if it has been moved.
    pub(crate) stated_at: Option<String>,
    /// The team's rule that it cites, or why that counts for nothing.
    pub(crate) citation: Option<Result<Citation, String>>,
}

impl PlacedClaim {
    pub(crate) fn new(claim: Claim, origin: Origin, anchor: Anchor) -> Self {
        Self { claim, origin, anchor, rank: 0, stated_at: None, citation: None }
    }

    fn from_engine(code: &Code, guidelines: &[Guideline], origin: Origin, stated: &Claim) -> Self {
        let clean = |text: &str| mask(text.trim()).into_owned();
        let claim = Claim {
            title: text::one_line(&clean(&stated.title)),
            rationale: clean(&stated.rationale),
            quote: mask(stated.quote.trim_end()).into_owned(),
            fix: clean(&stated.fix),
            trigger: text::one_line(&clean(&stated.trigger)),
            rule: clean(&stated.rule),
            ..stated.clone()
        };
        let (claim, anchor) = anchor::place(code, claim);
        let stated_at = ((&claim.path, claim.line) != (&stated.path, stated.line))
            .then(|| format!("{}:{}", stated.path, stated.line));
        let is_cited = !claim.rule.is_empty() && !matches!(anchor, Anchor::Nowhere(_));
        let citation = is_cited.then(|| citation::check(&code.change, guidelines, &claim));
        Self { stated_at, citation, ..Self::new(claim, origin, anchor) }
    }

    fn unreadable(origin: Origin, finding: &MalformedFinding) -> Self {
        let claim = Claim {
            rationale: mask(&finding.raw).into_owned(),
            ..Claim::unplaced("A finding that could not be read", Severity::Info)
        };
        Self::new(claim, origin, Anchor::Nowhere(finding.problem.clone()))
    }
}

pub(crate) fn placed_claims(
    code: &Code,
    guidelines: &[Guideline],
    reviews: &[EngineReview],
    checks: &[CheckOutcome],
) -> Vec<PlacedClaim> {
    let mut all = Vec::new();
    for review in reviews {
        let mut claims: Vec<&Claim> = review.claims.iter().collect();
        claims.order_by_key(|claim| std::cmp::Reverse(claim.severity));
        let place = |(rank, claim)| PlacedClaim {
            rank,
            ..PlacedClaim::from_engine(code, guidelines, Origin::of(review), claim)
        };
        all.extend(claims.into_iter().enumerate().map(place));
        let malformed = review.scorecard.iter().flat_map(|scorecard| &scorecard.malformed);
        all.extend(malformed.map(|finding| PlacedClaim::unreadable(Origin::of(review), finding)));
    }
    for check in checks {
        all.extend(check.findings.iter().map(|finding| {
            let origin = Origin::Check { name: check.name, certainty: finding.certainty };
            PlacedClaim::new(finding.claim.clone(), origin, Anchor::Quoted)
        }));
    }
    all
}
