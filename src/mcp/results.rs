//! What the tools give. Programs depend on these fields: add, but never rename or remove.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{
    Category, Condition, Disposition, Finding, GateAnswer, GateOutcome, IntentAlignment, Open, Reason, Report,
    Severity, Side, Verdict, text,
};

/// Results are kept short, because they take up room in the calling model's context.
const MAX_FINDINGS: usize = 25;
const MAX_TEXT_CHARS: usize = 500;

#[derive(Serialize, JsonSchema)]
pub(super) struct ReviewResult {
    run: String,
    /// What was reviewed.
    change: String,
    verdict: Verdict,
    /// Why the verdict is not APPROVE.
    reasons: Vec<Reason>,
    warnings: Vec<Reason>,
    intent_alignment: IntentAlignment,
    /// Scripted answers took part, so the gate will not count this review.
    simulated: bool,
    #[serde(flatten)]
    list: FindingList,
    /// Remarks that break nothing, one line each. They need no fix.
    notes: Vec<String>,
    /// The ids of the previous review's findings that are now fixed.
    fixed: Vec<String>,
    /// Why engines gave no review.
    engine_errors: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct FindingList {
    findings: Vec<Brief>,
    /// How many more there are. The tool `findings` lists them.
    more: usize,
}

#[derive(Serialize, JsonSchema)]
struct Brief {
    id: String,
    disposition: Disposition,
    severity: Severity,
    category: Category,
    path: String,
    /// 0 for the whole file.
    line: u32,
    side: Side,
    title: String,
    rationale: String,
    /// The input or state that shows it, if anyone gave one.
    trigger: String,
    /// What came of running it. The fix prompt has the script of a proved finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<crate::model::ProofResult>,
    /// The team's rule that it breaks, with its words.
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    fix: String,
    /// An earlier dismissal or a refutation, and why it is here all the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    caveats: Vec<String>,
    /// The work that it was found in, where a list covers several.
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct FixPrompt {
    pub(super) finding: String,
    pub(super) run: String,
    pub(super) disposition: Disposition,
    /// The instructions, or one line that says why there are none.
    pub(super) prompt: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct GateResult {
    passed: bool,
    outcome: GateOutcome,
    change: String,
    /// The review that decided.
    run: Option<String>,
    conditions: Vec<Condition>,
    #[serde(flatten)]
    list: FindingList,
    /// The person whose sign-off let it pass.
    signed_off_by: Option<String>,
    /// Such as work that the target leaves out.
    warnings: Vec<Reason>,
}

impl From<Report> for ReviewResult {
    fn from(report: Report) -> Self {
        let raised = report.all_findings().filter(|(disposition, _)| *disposition != Disposition::Rejected);
        Self {
            list: FindingList::new(raised.map(|(disposition, finding)| Brief::new(disposition, finding))),
            notes: report.notes().take(MAX_FINDINGS).map(crate::report::note_line).collect(),
            run: report.run,
            change: report.change.description,
            verdict: report.verdict,
            reasons: report.reasons.into_iter().map(Reason::without_policy_text).collect(),
            warnings: report.warnings,
            intent_alignment: report.intent_alignment,
            simulated: report.simulated,
            fixed: report.fixed.into_iter().map(|finding| finding.id).collect(),
            engine_errors: report.engines.into_iter().filter_map(|engine| engine.error).collect(),
        }
    }
}

impl From<GateAnswer> for GateResult {
    fn from(answer: GateAnswer) -> Self {
        Self {
            passed: answer.passed,
            outcome: answer.outcome,
            change: answer.description,
            run: answer.run,
            conditions: answer.conditions,
            list: FindingList::new(answer.open_findings.iter().map(|it| Brief::new(it.disposition, &it.finding))),
            signed_off_by: answer.signoff.map(|signoff| signoff.by),
            warnings: answer.warnings,
        }
    }
}

impl FindingList {
    pub(super) fn of_open(open: impl Iterator<Item = Open>) -> Self {
        Self::new(open.map(|open| {
            let change = format!("{}{}", open.change, if open.simulated { " (simulated)" } else { "" });
            Brief { change: Some(change), ..Brief::new(open.disposition, &open.finding) }
        }))
    }

    fn new(mut all: impl Iterator<Item = Brief>) -> Self {
        Self { findings: all.by_ref().take(MAX_FINDINGS).collect(), more: all.count() }
    }
}

impl Brief {
    fn new(disposition: Disposition, finding: &Finding) -> Self {
        let short = |text: &str| text::shorten(text, MAX_TEXT_CHARS).into_owned();
        Self {
            id: finding.id.clone(),
            disposition,
            severity: finding.severity,
            category: finding.category,
            path: finding.path.clone(),
            line: finding.line,
            side: finding.side,
            title: short(&finding.title),
            rationale: short(&finding.rationale),
            trigger: short(&finding.trigger),
            proof: finding.proof.as_ref().map(|proof| proof.result),
            rule: finding.citation().as_deref().map(short),
            fix: short(&finding.fix),
            caveats: finding.caveats.iter().map(|caveat| short(caveat)).collect(),
            change: None,
        }
    }
}
