//! Shadow validation: blocks, runs and their scores.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Reason, RunUsage, Time, named_enum, text, thousandths};

named_enum! {
    /// A side of a block.
    Keep { Original = "original", Shadow = "shadow" }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct OpenBlock {
    pub(crate) module: String,
    pub(crate) path: String,
    pub(crate) line: usize,
}

pub(crate) struct BlockSides {
    pub(crate) at: OpenBlock,
    pub(crate) original: String,
    pub(crate) shadow: String,
}

named_enum! {
    Rule {
        Unbalanced = "unbalanced",
        MissingElse = "missing_else",
        Nested = "nested",
        Combined = "combined",
        OneMacro = "one_macro",
        Card = "card",
        Marker = "marker",
        SmallBlock = "small_block",
        AllSwitch = "all_switch",
    }
}

impl Rule {
    pub(crate) fn only_warns(self) -> bool {
        matches!(self, Self::SmallBlock | Self::AllSwitch)
    }
}

#[derive(Serialize)]
pub(crate) struct Problem {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) rule: Rule,
    pub(crate) message: String,
}

#[derive(Serialize)]
pub(crate) struct Lint {
    pub(crate) errors: Vec<Problem>,
    pub(crate) warnings: Vec<Problem>,
    pub(crate) blocks: Vec<OpenBlock>,
    pub(crate) links_not_followed: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Merge {
    pub(crate) module: String,
    pub(crate) files: Vec<String>,
    pub(crate) blocks: Vec<MergedBlock>,
    /// The build and tests before the merge. This and `after` are `None` if no commands are configured.
    pub(crate) before: Option<Trial>,
    pub(crate) after: Option<Trial>,
    pub(crate) regressions: Vec<Reason>,
    pub(crate) warnings: Vec<Reason>,
}

#[derive(Serialize)]
pub(crate) struct MergedBlock {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) kept: Keep,
}

impl Merge {
    pub(crate) fn summary(&self) -> String {
        let all = text::count(self.blocks.len(), "block");
        match self.blocks.iter().filter(|block| block.kept == Keep::Shadow).count() {
            0 => format!("kept the original in {all}"),
            adopted if adopted == self.blocks.len() => format!("adopted the shadow in {all}"),
            adopted => format!("adopted the shadow in {adopted} of {all}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ratio {
    pub(crate) count: usize,
    pub(crate) total: usize,
}

impl Ratio {
    /// The ratio as a number. It is 0 if `total` is 0, so having nothing to measure earns no score.
    fn value(self) -> f64 {
        self.count as f64 / self.total.max(1) as f64
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.count, self.total)
    }
}

named_enum! {
    /// From the best to the worst.
    TrialOutcome { Passed = "PASSED", Failed = "FAILED", TimedOut = "TIMED_OUT", BuildFailed = "BUILD_FAILED" }
}

/// The result of building and testing one version of a module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) outcome: TrialOutcome,
    pub(crate) tests: Ratio,
    /// The tests that failed, or that never reported.
    pub(crate) failing: Vec<String>,
    /// The start and the end of what the last command printed.
    pub(crate) output: String,
    pub(crate) benchmark_seconds: Option<f64>,
    pub(crate) confinement: Confinement,
}

named_enum! {
    Enforcement { Full = "FULL", Partial = "PARTIAL", Absent = "ABSENT", Unknown = "UNKNOWN" }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub(crate) level: Enforcement,
    /// What this system cannot restrict.
    pub(crate) unconfined: Vec<String>,
}

impl Default for Confinement {
    fn default() -> Self {
        Self { level: Enforcement::Unknown, unconfined: Vec::new() }
    }
}

impl Confinement {
    pub(crate) fn warning(&self) -> Option<Reason> {
        match self.level {
            Enforcement::Full | Enforcement::Unknown => None,
            Enforcement::Partial => Some(Reason::new(
                "confinement_partial",
                format!(
                    "confinement was partial: this kernel's Landlock does not cover {}",
                    self.unconfined.join(", ")
                ),
            )),
            Enforcement::Absent => Some(Reason::new(
                "confinement_absent",
                "this system has no Landlock, so writes and the network were not confined",
            )),
        }
    }
}

/// A usable answer in the role `shadow-developer`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Draft {
    /// The content that the engine wrote for each path in the request.
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) card: String,
}

/// A usable answer in the role `shadow-reviewer`.
pub(crate) struct Assessment {
    pub(crate) algorithms: Vec<Algorithm>,
    pub(crate) gaps: Vec<Gap>,
    pub(crate) recommendation: Recommendation,
    pub(crate) reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Algorithm {
    pub(crate) name: String,
    pub(crate) correct: bool,
    pub(crate) reason: String,
    /// A quote from the shadow's code that supports this assessment.
    pub(crate) quote: String,
}

named_enum! {
    GapKind {
        Missing = "MISSING",
        Ambiguous = "AMBIGUOUS",
        Incorrect = "INCORRECT",
        Implicit = "IMPLICIT",
        CodeImprovement = "CODE_IMPROVEMENT",
    }
}

named_enum! {
    GapRoute { KnowledgeBase = "knowledge_base", Code = "code" }
}

impl GapKind {
    pub(crate) fn route(self) -> GapRoute {
        if self == Self::CodeImprovement { GapRoute::Code } else { GapRoute::KnowledgeBase }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub(crate) kind: GapKind,
    pub(crate) route: GapRoute,
    pub(crate) title: String,
    pub(crate) rationale: String,
    pub(crate) fix: String,
}

named_enum! {
    Recommendation { Keep = "KEEP", Adopt = "ADOPT", Hybrid = "HYBRID" }
}

/// The knowledge base's own scores for a card, from 0 to 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct KnowledgeScores {
    pub(crate) q: f64,
    pub(crate) c: f64,
    pub(crate) k: f64,
    pub(crate) f: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Scores {
    pub(crate) t_test: f64,
    pub(crate) t_api: f64,
    pub(crate) t_algo: f64,
    pub(crate) t_module: f64,
    pub(crate) knowledge_base: Option<KnowledgeScores>,
    /// `t_module` weighed together with `knowledge_base`.
    pub(crate) combined: Option<f64>,
}

impl Scores {
    pub(crate) fn new(tests: Ratio, api: Ratio, algorithms: Ratio, knowledge_base: Option<KnowledgeScores>) -> Self {
        let module = 0.50 * tests.value() + 0.25 * api.value() + 0.25 * algorithms.value();
        let combined = |KnowledgeScores { q, c, k, f }| 0.25 * q + 0.25 * c + 0.15 * k + 0.15 * f + 0.20 * module;
        Self {
            t_test: thousandths(tests.value()),
            t_api: thousandths(api.value()),
            t_algo: thousandths(algorithms.value()),
            t_module: thousandths(module),
            knowledge_base,
            combined: knowledge_base.map(combined).map(thousandths),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub(crate) name: String,
    pub(crate) family: String,
    pub(crate) model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signatures {
    pub(crate) matching: Ratio,
    /// The original's signatures that the shadow lacks.
    pub(crate) missing: Vec<String>,
}

/// The report of one shadow run. A refused run has a `refusal`, and only the results that it had reached by then. Any
/// other run has all of its results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShadowReport {
    pub(crate) schema: u32,
    pub(crate) run: String,
    pub(crate) project: String,
    pub(crate) module: String,
    /// A digest of the module's files, taken with the original side of every block.
    pub(crate) digest: String,
    pub(crate) started_at: Time,
    pub(crate) simulated: bool,
    pub(crate) developer: Option<Seat>,
    pub(crate) reviewer: Option<Seat>,
    pub(crate) refusal: Option<Reason>,
    pub(crate) scores: Option<Scores>,
    pub(crate) recommendation: Option<Recommendation>,
    pub(crate) reason: Option<String>,
    pub(crate) original: Option<Trial>,
    pub(crate) shadow: Option<Trial>,
    pub(crate) signatures: Option<Signatures>,
    pub(crate) algorithms: Vec<Algorithm>,
    pub(crate) gaps: Vec<Gap>,
    /// What the shadow-developer wrote.
    pub(crate) draft: Option<Draft>,
    /// The files of the working tree that were given blocks.
    pub(crate) applied: Vec<String>,
    pub(crate) warnings: Vec<Reason>,
    pub(crate) usage: RunUsage,
}

#[derive(Clone, Serialize)]
pub(crate) struct ScoredRun {
    pub(crate) run: String,
    pub(crate) started_at: Time,
    pub(crate) simulated: bool,
    /// Whether the module's files have changed since this run.
    pub(crate) stale: bool,
    pub(crate) scores: Scores,
}

#[derive(Serialize)]
pub(crate) struct ModuleStanding {
    pub(crate) module: String,
    pub(crate) criticality: u8,
    /// The run that counts: the latest real one, or else the latest simulated one.
    pub(crate) latest: Option<ScoredRun>,
    /// Oldest first.
    pub(crate) history: Vec<ScoredRun>,
}

#[derive(Serialize)]
pub(crate) struct Scoreboard {
    /// The mean of `t_module` over the modules that have one.
    pub(crate) total: Option<f64>,
    /// The mean of `combined`, if each of those modules has one.
    pub(crate) combined: Option<f64>,
    pub(crate) simulated: bool,
    pub(crate) modules: Vec<ModuleStanding>,
}

#[derive(Serialize)]
pub(crate) struct Status {
    #[serde(flatten)]
    pub(crate) scoreboard: Scoreboard,
    pub(crate) open_blocks: Vec<OpenBlock>,
    /// Files whose markers are faulty, so that their blocks may not all be listed.
    pub(crate) faulty_files: Vec<String>,
    pub(crate) next: Option<String>,
}
