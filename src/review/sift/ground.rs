//! GROUND: a mechanical step, then cross-examination, and the rules for what survives both.

use super::anchor::Anchor;
use super::cluster::{Cluster, Readers};
use crate::model::{Certainty, Decision, Impact, Outcome, Proof, Severity, Tier, text};

pub(crate) const UNCURED: &str = "an earlier review reported it, and no change since was shown to cure it";

/// What one examiner said of one claim.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Examination {
    pub(crate) examiner: String,
    pub(crate) family: String,
    /// The examiner is of a family that made the claim, in a fresh context.
    #[serde(alias = "is_kin")]
    pub(crate) is_same_family: bool,
    /// `Unsure` also for an examiner that failed, and for a refutation without evidence.
    pub(crate) decision: Decision,
    /// False if the examiner failed, or passed over the claim.
    pub(crate) has_ruled: bool,
    pub(crate) reason: String,
    #[serde(default)]
    pub(crate) quote: String,
    #[serde(default)]
    pub(crate) impact: Option<Impact>,
    #[serde(default)]
    pub(crate) trigger: String,
    #[serde(default)]
    pub(crate) severity: Option<Severity>,
    pub(crate) style_only: bool,
    pub(crate) fix_misses: bool,
    /// `None` unless it was shown a team's rule with the claim, and settled whether that is broken.
    #[serde(default)]
    pub(crate) breaks_rule: Option<bool>,
    /// The key of another claim about the same defect.
    pub(crate) same_as: Option<String>,
}

impl Examination {
    /// Stands for the ruling of an examiner that failed, or that passed over the claim.
    pub(crate) fn unsure(examiner: &str, family: &str, reason: &str) -> Self {
        Self {
            examiner: examiner.to_owned(),
            family: family.to_owned(),
            is_same_family: false,
            decision: Decision::Unsure,
            has_ruled: false,
            reason: reason.to_owned(),
            quote: String::new(),
            impact: None,
            trigger: String::new(),
            severity: None,
            style_only: false,
            fix_misses: false,
            breaks_rule: None,
            same_as: None,
        }
    }

    /// The impact of a claim that it upheld. Any other ruling says nothing of the harm.
    pub(crate) fn upheld_as(&self) -> Option<Impact> {
        self.impact.filter(|_| self.decision == Decision::Upheld)
    }

    /// Whether it holds that the claim is false, or breaks nothing.
    pub(crate) fn doubts(&self) -> bool {
        self.decision == Decision::Refuted || self.upheld_as() == Some(Impact::Note)
    }

    pub(crate) fn describe(&self) -> String {
        let verb = match self.decision {
            Decision::Upheld if self.doubts() => "called it a note",
            Decision::Upheld => "upheld it",
            Decision::Refuted => "refuted it",
            Decision::Unsure => "did not settle it",
        };
        let context = if self.is_same_family { ", in a fresh context," } else { "" };
        let reason =
            if self.reason.is_empty() { String::new() } else { format!(": {}", text::shorten(&self.reason, 400)) };
        let evidence = match text::one_line(&self.quote) {
            quote if self.decision != Decision::Refuted || quote.is_empty() => String::new(),
            quote => format!(" (quoting `{}`)", text::shorten(&quote, 200)),
        };
        format!("{}{context} {verb}{reason}{evidence}", self.examiner)
    }

    /// A refutation of a finding that stands all the same, for the reason given.
    pub(crate) fn as_caveat(&self, why: &str) -> Option<String> {
        (self.decision == Decision::Refuted).then(|| format!("{}. It stands because {why}.", self.describe()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Stands,
    Held(String),
    Rejected(Outcome, String),
}

impl Cluster {
    pub(crate) fn ruled(&self, decision: Decision) -> impl Iterator<Item = &Examination> {
        self.examinations.iter().filter(move |it| it.decision == decision)
    }
}

/// Whether an examiner's word could change what becomes of a cluster.
pub(crate) fn needs_examining(cluster: &Cluster, readers: &Readers, severity: Severity) -> bool {
    // Agreement shows that a claim is true, and not that it is worth a comment.
    let is_beyond_doubt = cluster.claims.iter().all(|placed| placed.claim.impact.is_none())
        && cluster.tier(readers) == Tier::Confirmed
        && cluster.votes(readers) > 2
        && *cluster.anchor() == Anchor::Quoted
        && severity < Severity::Critical;
    !is_beyond_doubt && cluster.certainty() != Some(Certainty::Fact) && !matches!(cluster.anchor(), Anchor::Nowhere(_))
}

pub(crate) fn standing(cluster: &Cluster, readers: &Readers, severity: Severity) -> Standing {
    let is_outweighed = |it: &Examination| {
        it.decision == Decision::Refuted && cluster.proof.as_ref().is_some_and(Proof::outweighs_refutation)
    };
    let doubters: Vec<&Examination> =
        cluster.examinations.iter().filter(|it| it.doubts() && !is_outweighed(it)).collect();
    let refutations: Vec<String> =
        doubters.iter().filter(|it| it.decision == Decision::Refuted).map(|it| it.describe()).collect();
    let is_alone = cluster.tier(readers) == Tier::Candidate && cluster.certainty().is_none();
    let doubt = match cluster.anchor() {
        Anchor::Nowhere(reason) => return Standing::Rejected(Outcome::Ungrounded, reason.clone()),
        _ if cluster.certainty() == Some(Certainty::Fact) => return Standing::Stands,
        _ if cluster.is_proved() => None,
        Anchor::Unquoted => Some("the code that it quotes was not found"),
        Anchor::Quoted if cluster.families().is_empty() && cluster.certainty() == Some(Certainty::Hint) => {
            Some("a check suspects it but cannot prove it")
        }
        Anchor::Quoted => is_alone.then_some("only one model family found it"),
    };
    // Neither one refutation nor one call for a note is enough to let a serious claim pass.
    let is_outvoted = cluster.examinations.iter().any(|it| it.decision == Decision::Upheld && !it.doubts());
    match (refutations.len(), doubt) {
        (1, _) if severity.is_serious() && doubters.len() == 1 => Standing::Held(format!(
            "it takes two examiners to reject a {severity} finding, and only {}",
            refutations[0]
        )),
        (1.., _) => Standing::Rejected(Outcome::Refuted, refutations.join("; ")),
        (0, _) if severity.is_serious() && doubters.len() == 1 && !is_outvoted => Standing::Held(format!(
            "it takes two examiners to make a {severity} finding a note, and only {}",
            doubters[0].describe()
        )),
        (0, Some(doubt)) if cluster.ruled(Decision::Upheld).next().is_none() => {
            let heard =
                cluster.examinations.last().map_or("no examiner was available".to_owned(), Examination::describe);
            Standing::Held(format!("{doubt}, and {heard}"))
        }
        (0, _) => Standing::Stands,
    }
}
