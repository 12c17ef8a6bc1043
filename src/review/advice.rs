//! What can be said of a change before any model reads it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::ask::inspect::inspect;
use super::prepare::scope::Scope;
use crate::change::split;
use crate::checks::Inspection;
use crate::learn::Knowledge;
use crate::learn::patterns::{self, Subject};
use crate::model::{
    Advice, Category, Certainty, CheckFinding, Comparison, FileChange, FileRole, FileStatus, Finding, LineKind,
    PredictedIssue, Result, Severity, Side, Sorting, Tier,
};

const CONFIDENCE_OF_AN_INFERENCE: u32 = 70;
const UNTESTED: &str = "untested_logic";
/// The best score for logic that comes with no test: an A for a little of it, and a B for enough to fire its pattern.
const MOST_IF_A_LITTLE_IS_UNTESTED: u32 = 94;
const MOST_IF_MUCH_IS_UNTESTED: u32 = 84;

pub(crate) async fn advise(scope: Scope, knowledge: &Knowledge) -> Result<Advice> {
    let scope = Arc::new(scope);
    let inspection = inspect(scope.clone(), CancellationToken::new()).await?;
    let mut issues = issues(&scope, &inspection, from_patterns(&scope, knowledge));
    issues.order_by_key(|issue| std::cmp::Reverse((issue.severity, issue.confidence)));
    let score = score(&issues);

    let (change, lines) = (scope.change(), scope.size.lines);
    let part_size = (scope.config.policy.size.warn_over.saturating_mul(knowledge.split_size() as usize) / 100).max(1);
    let repository =
        scope.unmasked.repository.as_ref().filter(|_| change.commits.iter().all(|commit| !commit.id.is_empty()));
    let sizes = repository.map(|repository| repository.commit_sizes(&change.commits)).transpose()?.unwrap_or_default();
    Ok(Advice {
        description: change.description.clone(),
        lines,
        score,
        grade: patterns::grade(score),
        issues,
        split_plan: if lines > part_size {
            split::plan(change, part_size, scope.config.policy.size.refuse_over)
        } else {
            Vec::new()
        },
        squash: knowledge.squashes(&change.commits.iter().zip(sizes).collect::<Vec<_>>()),
    })
}

/// The checks would only be predicting themselves, so patterns are compared with engines' findings.
pub(super) fn compare(
    scope: &Scope,
    knowledge: &Knowledge,
    inspection: &Inspection,
    reported: &[Finding],
) -> Comparison {
    let predicted = from_patterns(scope, knowledge);
    let predicted_score = score(&issues(scope, inspection, predicted.clone()));
    let actual_score = patterns::quality(reported.iter().map(|finding| (finding.severity, 100)));
    let from_engines: Vec<&Finding> = reported.iter().filter(|finding| finding.tier != Tier::Check).collect();
    patterns::compare(&predicted, &from_engines, predicted_score, actual_score)
}

fn score(issues: &[PredictedIssue]) -> u32 {
    let most = match issues.iter().find(|issue| issue.pattern == UNTESTED) {
        Some(issue) if issue.severity < Severity::Medium => MOST_IF_A_LITTLE_IS_UNTESTED,
        Some(_) => MOST_IF_MUCH_IS_UNTESTED,
        None => u32::MAX,
    };
    patterns::quality(issues.iter().map(|issue| (issue.severity, issue.confidence))).min(most)
}

fn issues(scope: &Scope, inspection: &Inspection, predicted: Vec<PredictedIssue>) -> Vec<PredictedIssue> {
    let is_said = predicted.iter().any(|issue| issue.pattern == UNTESTED);
    let untested = untested_logic(scope).filter(|_| !is_said);
    from_checks(inspection).into_iter().chain(predicted).chain(untested).collect()
}

/// Too little to predict a finding from, but a fact that the grade must show.
fn untested_logic(scope: &Scope) -> Option<PredictedIssue> {
    let files = scope.readable();
    let has_logic = |file: &&&FileChange| {
        let document = scope.code.document(&file.path, Side::New);
        let is_remark = |text: &str| text.trim().is_empty() || text.trim_start().starts_with(['#', '/', '*']);
        let mut code = file.lines(LineKind::Added).filter(|line| !is_remark(&line.text));
        // Without a grammar, any line may be logic.
        file.role == FileRole::Code
            && code.any(|line| document.outline().is_none() || document.function_at(line.new).is_some())
    };
    let file = files.iter().filter(has_logic).max_by_key(|file| file.size()).filter(|_| !comes_with_tests(&files))?;
    Some(PredictedIssue {
        pattern: UNTESTED.to_owned(),
        path: file.path.clone(),
        category: Category::Tests,
        severity: Severity::Low,
        confidence: 100,
        reason: "its logic changes, and no test does".to_owned(),
    })
}

/// Removing a test does not count.
fn comes_with_tests(files: &[&FileChange]) -> bool {
    let adds_to_tests = |file: &&FileChange| {
        file.lines(LineKind::Added).any(|line| file.role == FileRole::Test || line.text.contains("#[test]"))
    };
    files.iter().any(adds_to_tests)
}

fn from_checks(inspection: &Inspection) -> Vec<PredictedIssue> {
    let issue = |name: &str, CheckFinding { claim, certainty }: &CheckFinding| PredictedIssue {
        pattern: name.to_owned(),
        path: claim.path.clone(),
        category: claim.category,
        severity: claim.severity,
        confidence: if *certainty == Certainty::Fact { 100 } else { CONFIDENCE_OF_AN_INFERENCE },
        reason: claim.title.clone(),
    };
    let all = inspection.outcomes.iter().flat_map(|check| {
        let proved = check.findings.iter().filter(|finding| finding.certainty != Certainty::Hint);
        proved.map(|finding| issue(check.name, finding))
    });
    all.filter(|issue| issue.severity >= Severity::Medium).collect()
}

fn from_patterns(scope: &Scope, knowledge: &Knowledge) -> Vec<PredictedIssue> {
    let files = scope.readable();
    let comes_with_tests = comes_with_tests(&files);
    let code = files.iter().filter(|file| file.role == FileRole::Code && file.status != FileStatus::Deleted);
    let subjects = code.map(|file| {
        let document = scope.code.document(&file.path, Side::New);
        let functions = file.lines(LineKind::Added).filter_map(|line| document.function_at(line.new));
        let longest_function =
            functions.map(|function| (function.last_line - function.first_line + 1) as usize).max().unwrap_or(0);
        Subject { file, longest_function, is_sensitive: scope.risk.sensitive.contains(&file.path), comes_with_tests }
    });
    knowledge.predict(&subjects.collect::<Vec<_>>())
}
