//! The result of `--dry-run`.

use serde::Serialize;

use super::{Depth, Reason, Risk, Role, text};

#[derive(Debug, Serialize)]
pub(crate) struct Plan {
    pub(crate) estimate: Forecast,
    pub(crate) description: String,
    pub(crate) lines: usize,
    pub(crate) risk: Risk,
    pub(crate) depth: Depth,
    pub(crate) panel: Vec<String>,
    pub(crate) refusal: Option<Reason>,
    /// How much of each of the team's rules and guideline files is sent to the engines.
    pub(crate) guidelines: Vec<GuidelineUse>,
    pub(crate) warnings: Vec<Reason>,
    /// The calls that would be made. Those of cross-examination are left out, since they depend on the findings.
    pub(crate) calls: Vec<PlannedCall>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct GuidelineUse {
    /// A rule's id, or a file's path.
    pub(crate) name: String,
    /// The paths that the rule or guideline applies to. It is empty if that is all of them.
    pub(crate) scope: String,
    pub(crate) chars: usize,
    pub(crate) sent_chars: usize,
    /// Why some or all of the text is not sent.
    pub(crate) reason: Option<String>,
}

impl GuidelineUse {
    pub(crate) fn whole(name: &str, scope: &str, chars: usize) -> Self {
        Self { name: name.to_owned(), scope: scope.to_owned(), chars, sent_chars: chars, reason: None }
    }

    pub(crate) fn cut_to(&mut self, chars: usize, why: &str) {
        (self.sent_chars, self.reason) = (chars, Some(why.to_owned()));
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct PlannedCall {
    pub(crate) engine: String,
    pub(crate) model: Option<String>,
    pub(crate) destination: String,
    pub(crate) billing: String,
    pub(crate) role: Role,
    pub(crate) files: Vec<String>,
    /// The engine can also read other files of the snapshot.
    pub(crate) reads_repository: bool,
    pub(crate) effort: Option<&'static str>,
    pub(crate) estimated_tokens: usize,
    /// Null if the engine's prices are unknown.
    pub(crate) estimated_usd: Option<f64>,
    pub(crate) prompt: String,
}

/// The expected tokens and cost of some calls, worked out before any is made.
#[derive(Debug, Serialize)]
pub(crate) struct Forecast {
    pub(crate) calls: usize,
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
    /// The cost of the calls whose prices are known; null if none are.
    pub(crate) usd: Option<f64>,
    /// Engines whose calls are not in `usd`.
    pub(crate) unpriced: Vec<String>,
    /// The date of the list prices, which apply unless an engine has its own.
    pub(crate) prices_as_of: &'static str,
}

impl std::fmt::Display for Forecast {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let calls = text::count(self.calls, "call");
        write!(f, "{calls}, about {} tokens in and {} out", self.input_tokens, self.output_tokens)?;
        if let Some(usd) = self.usd {
            write!(f, ", about ${usd:.2} (list prices are of {})", self.prices_as_of)?;
        }
        if !self.unpriced.is_empty() {
            write!(f, "; no price is known for {}", self.unpriced.join(", "))?;
        }
        Ok(())
    }
}
