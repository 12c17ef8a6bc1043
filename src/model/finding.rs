//! Findings: as one engine or check states them, and as the report gives them.

use serde::{Deserialize, Serialize};

use super::named_enum;

named_enum! {
    Severity { Info = "INFO", Low = "LOW", Medium = "MEDIUM", High = "HIGH", Critical = "CRITICAL" }
}

impl Severity {
    pub(crate) fn is_serious(self) -> bool {
        self >= Self::High
    }
}

named_enum! {
    Category {
        Correctness = "correctness",
        Security = "security",
        Performance = "performance",
        Tests = "tests",
        Architecture = "architecture",
        Consistency = "consistency",
        Lean = "lean",
        Style = "style",
    }
}

named_enum! {
    /// How many model families found it.
    Tier { Check = "CHECK", Candidate = "CANDIDATE", Likely = "LIKELY", Confirmed = "CONFIRMED" }
}

named_enum! {
    /// The kind of agent or person best placed to act on it.
    Route {
        Builder = "builder",
        Sentinel = "sentinel",
        Zen = "zen",
        Radar = "radar",
        Atlas = "atlas",
        Void = "void",
    }
}

named_enum! {
    /// The version of the file that the line numbers refer to.
    Side { New = "NEW", Old = "OLD" }
}

named_enum! {
    FindingState { New = "NEW", Persisting = "PERSISTING" }
}

named_enum! {
    StyleBiasCheck { Pass = "PASS", Fail = "FAIL" }
}

named_enum! {
    /// Whether a defect breaks something for somebody, or is only worth a line.
    Impact { Note = "note", Breaks = "breaks" }
}

impl Impact {
    fn breaks() -> Self {
        Self::Breaks
    }
}

named_enum! {
    /// Why a finding is among the rejected.
    Outcome {
        /// It breaks nothing.
        Note = "NOTE",
        Refuted = "REFUTED",
        /// It points at no code that exists.
        Ungrounded = "UNGROUNDED",
        /// A person said that it is wrong or unwanted.
        Dismissed = "DISMISSED",
        Other = "OTHER",
    }
}

/// One engine's or check's statement of one defect, not yet checked against the code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) path: String,
    /// 0 when the claim names no line.
    pub(crate) line: u32,
    pub(crate) end_line: u32,
    pub(crate) side: Side,
    pub(crate) severity: Severity,
    pub(crate) category: Category,
    pub(crate) title: String,
    pub(crate) rationale: String,
    pub(crate) quote: String,
    pub(crate) fix: String,
    /// This is `None` in a check's claim, and if the engine's answer lacks the field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) impact: Option<Impact>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) trigger: String,
    /// The team's rule that the claim says is broken, as the engine cited it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) rule: String,
}

impl Claim {
    /// Makes a claim in the category `correctness` that names no file.
    pub(crate) fn unplaced(title: &str, severity: Severity) -> Self {
        let [path, rationale, quote, fix, trigger, rule] = Default::default();
        Self {
            path,
            line: 0,
            end_line: 0,
            side: Side::New,
            severity,
            category: Category::Correctness,
            title: title.to_owned(),
            rationale,
            quote,
            fix,
            impact: None,
            trigger,
            rule,
        }
    }

    pub(crate) fn is_note(&self) -> bool {
        self.impact == Some(Impact::Note)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Finding {
    /// Kept through rewording, moved lines and rebases.
    pub(crate) id: String,
    pub(crate) path: String,
    /// 0 for a finding about the whole file.
    pub(crate) line: u32,
    pub(crate) end_line: u32,
    pub(crate) severity: Severity,
    pub(crate) category: Category,
    #[serde(default = "Impact::breaks")]
    #[cfg_attr(test, schemars(skip_serializing_if = "is_absent_from_older_reports"))]
    pub(crate) impact: Impact,
    /// The input or state that shows it. Empty if nobody gave one.
    #[serde(default)]
    #[cfg_attr(test, schemars(skip_serializing_if = "is_absent_from_older_reports"))]
    pub(crate) trigger: String,
    /// The id of the team's rule that it breaks, or the path of the guideline.
    #[serde(default)]
    #[cfg_attr(test, schemars(skip_serializing_if = "is_absent_from_older_reports"))]
    pub(crate) rule: Option<String>,
    /// The words that it breaks, as the base has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule_text: Option<String>,
    pub(crate) tier: Tier,
    /// The engines and checks that found it.
    pub(crate) sources: Vec<String>,
    /// That it is a real defect, from its sources' record, their agreement and the examiners.
    pub(crate) probability: f64,
    pub(crate) title: String,
    /// How other sources put it, where that reads differently enough to be worth a look.
    pub(crate) other_titles: Vec<String>,
    pub(crate) rationale: String,
    pub(crate) quote: String,
    pub(crate) fix: String,
    /// Instructions to paste into a coding agent, or one line that says why there are none.
    pub(crate) fix_prompt: String,
    pub(crate) route: Route,
    pub(crate) style_bias_check: StyleBiasCheck,
    pub(crate) side: Side,
    pub(crate) state: FindingState,
    /// The engines that upheld it in cross-examination.
    pub(crate) upheld_by: Vec<String>,
    /// The code at and around the finding, with secrets masked.
    pub(crate) excerpt: Option<Excerpt>,
    /// What came of trying to show it by running it, in a review with `--prove`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) proof: Option<Box<super::Proof>>,
    /// What has been said against it, and why it is here all the same: an earlier dismissal, or a refutation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) caveats: Vec<String>,
    /// Why it was held or rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    /// Only for a rejected finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<Outcome>,
}

/// Makes a field optional in the published schema, so that the reports of earlier releases still fit it.
#[cfg(test)]
pub(super) fn is_absent_from_older_reports<T>(_: &T) -> bool {
    true
}

impl Finding {
    pub(crate) fn claim(&self) -> Claim {
        let Self { path, line, end_line, side, severity, category, title, rationale, quote, fix, .. } = self.clone();
        let impact = Some(self.impact);
        let (trigger, rule) = (self.trigger.clone(), self.rule.clone().unwrap_or_default());
        Claim { path, line, end_line, side, severity, category, title, rationale, quote, fix, impact, trigger, rule }
    }

    /// The name and the quoted text of the rule that the finding breaks.
    pub(crate) fn citation(&self) -> Option<String> {
        Some(format!("{}: “{}”", self.rule.as_ref()?, self.rule_text.as_ref()?))
    }

    pub(crate) fn is_note(&self) -> bool {
        self.outcome == Some(Outcome::Note)
    }

    /// The finding's proof, if it showed the defect when it last ran.
    pub(crate) fn working_proof(&self) -> Option<&super::Proof> {
        self.proof.as_deref().filter(|proof| proof.is_proved())
    }

    pub(crate) fn location(&self) -> String {
        location(&self.path, self.line)
    }
}

/// `path:line`, or the path alone for line 0.
pub(crate) fn location(path: &str, line: u32) -> String {
    if line == 0 { path.to_owned() } else { format!("{path}:{line}") }
}

/// A finding that no later review has found fixed.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Open {
    #[serde(flatten)]
    pub(crate) finding: Finding,
    pub(crate) disposition: Disposition,
    pub(crate) run: String,
    /// The work that it was found in.
    pub(crate) change: String,
    pub(crate) simulated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Excerpt {
    pub(crate) first_line: u32,
    pub(crate) lines: Vec<String>,
}

named_enum! {
    /// What became of a finding.
    Disposition { Reported = "REPORTED", Held = "HELD", Rejected = "REJECTED" }
}

named_enum! {
    Stage {
        Scope = "SCOPE",
        Rubric = "RUBRIC",
        FanOut = "FAN-OUT",
        Normalize = "NORMALIZE",
        Cluster = "CLUSTER",
        Ground = "GROUND",
        Arbitrate = "ARBITRATE",
        Filter = "FILTER",
        Verdict = "VERDICT",
    }
}

/// One thing that a stage did to a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Step {
    pub(crate) stage: Stage,
    pub(crate) note: String,
}
