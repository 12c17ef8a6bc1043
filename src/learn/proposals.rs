//! Thresholds that affect the whole team. They are proposed here, and change only when applied.

use serde::{Deserialize, Serialize};

use super::patterns::Tuning;
use super::{Knowledge, MIN_EXAMPLES, is_clear_majority};
use crate::model::{Fate, Lesson, Match, Severity, Worth};

const SEVERITY_FLOOR: &str = "severity_floor";
const SPLIT_SIZE: &str = "split_size";
const MAX_DISMISSED_PERCENT: usize = 30;
/// A threshold stays within these per cents of its built-in value.
const LIMITS: (u32, u32) = (25, 400);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Proposal {
    /// The setting that it would change.
    pub(crate) id: String,
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) evidence: String,
    /// What applying it would hide or show.
    #[serde(default)]
    pub(crate) effect: String,
    #[serde(skip)]
    pub(crate) value: u32,
}

impl Proposal {
    /// A quarter up, or a fifth down, so that one undoes the other.
    fn scaled(id: String, now: u32, is_raised: bool, evidence: String, governed: &str) -> Option<Self> {
        let value =
            if is_raised { now.saturating_mul(5) / 4 } else { now.saturating_mul(4) / 5 }.clamp(LIMITS.0, LIMITS.1);
        let effect = format!("{governed} will be given {} often", if is_raised { "less" } else { "more" });
        (value != now).then(|| Self { id, effect, from: format!("{now}%"), to: format!("{value}%"), evidence, value })
    }
}

impl Knowledge {
    /// Findings below this are not reported, unless the recipe or the gate asks for them.
    pub(crate) fn severity_floor(&self) -> Severity {
        if self.values_of(SEVERITY_FLOOR).is_empty() { Severity::Medium } else { Severity::High }
    }

    /// The size from which `advise` proposes a split, in per cent of `size.warn_over`.
    pub(crate) fn split_size(&self) -> u32 {
        self.values_of(SPLIT_SIZE).pop().unwrap_or(100)
    }

    /// The settings in force, the latest change last.
    pub(crate) fn applied(&self) -> Vec<(String, String)> {
        let mut keys: Vec<&String> = Vec::new();
        for lesson in self.lessons() {
            if let Lesson::Setting { key, .. } = lesson {
                keys.retain(|other| *other != key);
                keys.push(key);
            }
        }
        let shown = |key: &str, value: u32| {
            if key == SEVERITY_FLOOR { self.severity_floor().to_string() } else { format!("{value}%") }
        };
        keys.into_iter().filter_map(|key| Some((key.clone(), shown(key, self.values_of(key).pop()?)))).collect()
    }

    pub(crate) fn proposals(&self) -> Vec<Proposal> {
        let thresholds = self.tunings().into_iter().filter_map(|tuning| self.recalibration(&tuning));
        self.higher_floor().into_iter().chain(self.other_split_size()).chain(thresholds).collect()
    }

    fn higher_floor(&self) -> Option<Proposal> {
        let judged = self.since_change_of(SEVERITY_FLOOR).filter_map(Lesson::finding);
        let judged: Vec<_> = judged.filter(|it| it.particulars.was_put_forward && it.worth != Worth::Fixed).collect();
        let dismissed = judged.iter().filter(|judgment| judgment.worth.is_dismissal()).count();
        let is_noisy = judged.len() >= MIN_EXAMPLES && dismissed * 100 > judged.len() * MAX_DISMISSED_PERCENT;
        let hidden: Vec<_> = judged.iter().filter(|it| it.finding.severity == Severity::Medium).collect();
        let useful = hidden.iter().filter(|it| it.worth == Worth::Useful).count();
        (is_noisy && self.severity_floor() == Severity::Medium).then(|| Proposal {
            id: SEVERITY_FLOOR.to_owned(),
            from: Severity::Medium.to_string(),
            to: Severity::High.to_string(),
            evidence: format!(
                "{dismissed} of {} judged findings were dismissed, which is over {MAX_DISMISSED_PERCENT}%",
                judged.len()
            ),
            effect: format!(
                "findings of MEDIUM severity will be hidden, unless a recipe or the gate asks for them; \
                 that would have hidden {} of the {} judged, of which people found {useful} useful",
                hidden.len(),
                judged.len()
            ),
            value: Severity::High as u32,
        })
    }

    fn recalibration(&self, tuning: &Tuning) -> Option<Proposal> {
        let issues = self
            .since_change_of(&tuning.setting())
            .filter_map(Lesson::comparison)
            .flat_map(|comparison| &comparison.issues);
        let cried_wolf: Vec<bool> =
            issues.filter_map(|issue| tuning.result_of(issue)).map(|result| result == Match::FalsePositive).collect();
        let latest = *cried_wolf.last()?;
        let in_a_row = cried_wolf.iter().rev().take_while(|result| **result == latest).count();
        let agreeing = cried_wolf.iter().filter(|result| **result == latest).count();
        let what = if latest { "false positives" } else { "hits or misses" };
        let evidence = format!("{in_a_row} {what} in a row, and {agreeing} of its last {} results", cried_wolf.len());
        // Misses alone already raise the sensitivity, and say nothing of this pattern in particular.
        let has_fired = tuning.true_positives + tuning.false_positives > 0;
        (has_fired && in_a_row >= MIN_EXAMPLES && is_clear_majority(agreeing, cried_wolf.len())).then(|| {
            Proposal::scaled(
                tuning.setting(),
                tuning.threshold,
                latest,
                evidence,
                &format!("the prediction `{}`", tuning.pattern),
            )
        })?
    }

    /// Only changes that ignored the advice show whether it was needed.
    fn other_split_size(&self) -> Option<Proposal> {
        let unsplit = self
            .since_change_of(SPLIT_SIZE)
            .filter_map(Lesson::release)
            .filter(|release| release.split_followed == Some(false));
        let fates: Vec<Fate> = unsplit.map(|release| release.outcome).collect();
        Fate::ALL.iter().find_map(|fate| {
            let count = fates.iter().filter(|other| *other == fate).count();
            let evidence = format!("{count} of {} changes that were not split as advised were {fate}", fates.len());
            is_clear_majority(count, fates.len()).then(|| {
                Proposal::scaled(
                    SPLIT_SIZE.to_owned(),
                    self.split_size(),
                    *fate == Fate::Merged,
                    evidence,
                    "advice to split a change",
                )
            })?
        })
    }
}
