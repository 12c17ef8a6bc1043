//! Predicts a change's issues from its shape, and learns how far each pattern can be believed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Knowledge;
use crate::config::yaml;
use crate::model::{
    Category, ComparedIssue, Comparison, FileChange, Finding, Lesson, LineKind, Match, PredictedIssue, Severity, text,
};

const START: u32 = 70;
const GAIN: u32 = 5;
const LOSS: u32 = 10;
const RANGE: (u32, u32) = (30, 95);
const SENSITIVITY_STEP: u32 = 10;
const MAX_SENSITIVITY: u32 = 100;
pub(super) const FULL_THRESHOLD: u32 = 100;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    UntestedLines,
    LongestFunction,
    SensitiveLines,
    AddedLinesWith,
    LostLinesWith,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pattern {
    id: String,
    measure: Measure,
    #[serde(default)]
    words: Vec<String>,
    threshold: usize,
    category: Category,
    severity: Severity,
    reason: String,
}

static BUILT_IN: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    yaml::parse("patterns", include_str!("../../config/patterns.yaml")).expect("the embedded patterns are valid")
});

pub(super) fn category_of(id: &str) -> Option<Category> {
    BUILT_IN.iter().find(|pattern| pattern.id == id).map(|pattern| pattern.category)
}

/// A changed file of code, with what its hunks do not show.
pub(crate) struct Subject<'a> {
    pub(crate) file: &'a FileChange,
    pub(crate) longest_function: usize,
    pub(crate) is_sensitive: bool,
    pub(crate) comes_with_tests: bool,
}

impl Pattern {
    fn measure(&self, subject: &Subject) -> usize {
        let lines_with = |kind: LineKind| {
            let lines = subject.file.real_hunks().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind);
            let code = lines.map(|line| line.text.trim_start()).filter(|line| !line.starts_with(['#', '/', '*']));
            code.filter(|line| {
                line.split(|c: char| !c.is_alphanumeric())
                    .any(|word| self.words.iter().any(|own| own.eq_ignore_ascii_case(word)))
            })
            .count()
        };
        match self.measure {
            Measure::UntestedLines => subject.file.size() * usize::from(!subject.comes_with_tests),
            Measure::SensitiveLines => subject.file.size() * usize::from(subject.is_sensitive),
            Measure::LongestFunction => subject.longest_function,
            Measure::AddedLinesWith => lines_with(LineKind::Added),
            Measure::LostLinesWith => lines_with(LineKind::Removed).saturating_sub(lines_with(LineKind::Added)),
        }
    }
}

/// What a repository has learnt of one pattern. An imported one is tracked for whoever predicts it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Tuning {
    pub(crate) pattern: String,
    pub(crate) category: Category,
    /// In per cent.
    pub(crate) confidence: u32,
    /// Per cent added to its measure before the threshold is applied.
    pub(crate) sensitivity: u32,
    /// Per cent of its built-in threshold.
    pub(crate) threshold: u32,
    pub(crate) true_positives: usize,
    pub(crate) false_positives: usize,
}

impl Tuning {
    pub(super) fn setting(&self) -> String {
        format!("threshold.{}", self.pattern)
    }

    /// How an issue bears on this pattern: its own results, and what similar patterns missed.
    pub(super) fn result_of(&self, issue: &ComparedIssue) -> Option<Match> {
        let is_own = issue.pattern.as_ref() == Some(&self.pattern);
        (is_own || (issue.result == Match::FalseNegative && issue.category == self.category)).then_some(issue.result)
    }
}

impl Knowledge {
    pub(super) fn tunings(&self) -> Vec<Tuning> {
        let issues = || self.lessons().filter_map(Lesson::comparison).flat_map(|comparison| &comparison.issues);
        let mut known: BTreeMap<String, Category> =
            issues().filter_map(|issue| Some((issue.pattern.clone()?, issue.category))).collect();
        known.extend(BUILT_IN.iter().map(|pattern| (pattern.id.clone(), pattern.category)));
        let tune = |(pattern, category)| {
            let mut it = Tuning {
                pattern,
                category,
                confidence: START,
                sensitivity: 0,
                threshold: FULL_THRESHOLD,
                true_positives: 0,
                false_positives: 0,
            };
            it.threshold = self.values_of(&it.setting()).pop().unwrap_or(FULL_THRESHOLD);
            for issue in issues() {
                match it.result_of(issue) {
                    Some(Match::TruePositive) => {
                        (it.confidence, it.true_positives) =
                            ((it.confidence + GAIN).min(RANGE.1), it.true_positives + 1)
                    }
                    Some(Match::FalsePositive) => {
                        (it.confidence, it.false_positives) =
                            ((it.confidence - LOSS).max(RANGE.0), it.false_positives + 1)
                    }
                    Some(Match::FalseNegative) => {
                        it.sensitivity = (it.sensitivity + SENSITIVITY_STEP).min(MAX_SENSITIVITY)
                    }
                    None => {}
                }
            }
            it
        };
        known.into_iter().map(tune).collect()
    }

    /// Each pattern fires at most once, for the file that shows it most.
    pub(crate) fn predict(&self, subjects: &[Subject]) -> Vec<PredictedIssue> {
        let tunings = self.tunings();
        let predict = |pattern: &Pattern| {
            let tuning = tunings.iter().find(|tuning| tuning.pattern == pattern.id)?;
            let (measure, subject) = subjects
                .iter()
                .rev()
                .map(|subject| (pattern.measure(subject), subject))
                .max_by_key(|(measure, _)| *measure)?;
            let fires =
                measure * (100 + tuning.sensitivity as usize) >= pattern.threshold * tuning.threshold.max(1) as usize;
            fires.then(|| PredictedIssue {
                path: subject.file.path.clone(),
                category: pattern.category,
                severity: pattern.severity,
                confidence: tuning.confidence,
                reason: format!("{measure} {}", pattern.reason),
                pattern: pattern.id.clone(),
            })
        };
        BUILT_IN.iter().filter_map(predict).collect()
    }
}

/// 100, less each issue's points by its severity, times its confidence in per cent.
pub(crate) fn quality(issues: impl Iterator<Item = (Severity, u32)>) -> u32 {
    let points = |severity| match severity {
        Severity::Critical => 50,
        Severity::High => 25,
        Severity::Medium => 6,
        Severity::Low => 2,
        Severity::Info => 0,
    };
    100u32.saturating_sub((issues.map(|(severity, confidence)| points(severity) * confidence).sum::<u32>() + 50) / 100)
}

pub(crate) fn grade(score: u32) -> &'static str {
    [(95, "A+"), (85, "A"), (75, "B"), (65, "C"), (50, "D")]
        .iter()
        .find(|(least, _)| score >= *least)
        .map_or("F", |(_, grade)| grade)
}

/// A prediction is borne out by a finding of its category, and a finding is foreseen by a
/// prediction of its category. Files need not match: a pattern names only its strongest.
pub(crate) fn compare(
    predicted: &[PredictedIssue],
    findings: &[&Finding],
    predicted_score: u32,
    actual_score: u32,
) -> Comparison {
    let describe =
        |finding: &Finding| text::shorten(&format!("{} ({})", finding.title, finding.location()), 200).into_owned();
    let of_prediction = |issue: &PredictedIssue| {
        let found = findings.iter().filter(|it| it.category == issue.category).min_by_key(|it| it.path != issue.path);
        let result = if found.is_some() { Match::TruePositive } else { Match::FalsePositive };
        let (pattern, predicted_severity) = (Some(issue.pattern.clone()), Some(issue.severity));
        ComparedIssue {
            pattern,
            predicted_severity,
            finding: found.map(|it| describe(it)),
            category: issue.category,
            result,
        }
    };
    let unforeseen = findings.iter().filter(|it| predicted.iter().all(|issue| issue.category != it.category));
    let missed = unforeseen.map(|it| ComparedIssue {
        pattern: None,
        predicted_severity: None,
        finding: Some(describe(it)),
        category: it.category,
        result: Match::FalseNegative,
    });
    Comparison::new(
        predicted.iter().map(of_prediction).chain(missed).collect(),
        Some(predicted_score),
        Some(actual_score),
    )
}
