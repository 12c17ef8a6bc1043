//! A script that shows a finding's defect, and what came of running it.

use serde::{Deserialize, Serialize};

use super::named_enum;

/// A proof's command exits with this if the defect shows, and with 0 if the behaviour is right.
pub(crate) const DEFECT_SHOWS: i32 = 10;

named_enum! {
    ProofResult {
        /// It passes at the base, and shows the defect at the head.
        Regression = "REGRESSION",
        /// It shows the defect at the head, and does not pass at the base.
        Reproduced = "REPRODUCED",
        /// It passes at the head.
        NotReproduced = "NOT_REPRODUCED",
        /// No script could be written or run, or the examiner did not accept it.
        Inconclusive = "INCONCLUSIVE",
    }
}

impl ProofResult {
    pub(crate) fn of(base: Option<i32>, head: Option<i32>) -> Self {
        match (base, head) {
            (Some(0), Some(DEFECT_SHOWS)) => Self::Regression,
            (_, Some(DEFECT_SHOWS)) => Self::Reproduced,
            (_, Some(0)) => Self::NotReproduced,
            _ => Self::Inconclusive,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ProofScript {
    /// They are added to the project.
    pub(crate) files: Vec<ProofFile>,
    /// For `/bin/sh`, in the project's root. It exits with 0 if the behaviour is right, and 10 if the defect shows.
    pub(crate) command: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ProofFile {
    pub(crate) path: String,
    pub(crate) content: String,
}

/// One run of a proof, on one side of the change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ProofRun {
    /// Null if it did not run to its end, or broke a rule.
    pub(crate) exit_code: Option<i32>,
    /// Why there is no exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fault: Option<String>,
    /// Its start and its end, with secrets masked.
    pub(crate) output: String,
    pub(crate) seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Proof {
    pub(crate) result: ProofResult,
    /// Empty if none was written.
    #[serde(flatten)]
    pub(crate) script: ProofScript,
    pub(crate) base: Option<ProofRun>,
    pub(crate) head: Option<ProofRun>,
    /// The engine that wrote it.
    pub(crate) author: Option<String>,
    /// How often its author had to repair its set-up.
    pub(crate) repairs: usize,
    /// The engine that checked the script and its outputs.
    pub(crate) examiner: Option<String>,
    /// What the examiner said, or why it is inconclusive.
    pub(crate) reason: String,
    /// The version that it last ran on.
    pub(crate) head_tree: String,
    /// The change has been edited since it ran.
    pub(crate) outdated: bool,
}

/// What `doctor` found when it tried out the user's settings for proofs.
#[derive(Debug, Default, Serialize)]
pub(crate) struct ProofReadiness {
    pub(crate) ready: bool,
    /// The common tools that a proof can find on its PATH.
    pub(crate) tools: Vec<String>,
    /// The folders that the set-up command has left, and the paths that are exposed read-only.
    pub(crate) folders: Vec<String>,
    pub(crate) problem: Option<String>,
    pub(crate) warnings: Vec<String>,
}

impl ProofScript {
    /// The script's files and command, in the form that is shown to engines.
    pub(crate) fn listing(&self) -> String {
        let files = self.files.iter().map(|file| format!("=== {}\n{}\n", file.path, file.content.trim_end()));
        format!("{}=== the command\n{}", files.collect::<String>(), self.command)
    }
}

impl ProofFile {
    /// Whether the path stays inside a project, and clear of git's own files.
    pub(crate) fn has_plain_path(&self) -> bool {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git");
        self.path.split('/').all(is_plain) && !self.path.contains(char::is_control)
    }
}

impl ProofRun {
    pub(crate) fn faulty(fault: impl Into<String>) -> Self {
        Self { exit_code: None, fault: Some(fault.into()), output: String::new(), seconds: 0.0 }
    }

    pub(crate) fn passes(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub(crate) fn shows_defect(&self) -> bool {
        self.exit_code == Some(DEFECT_SHOWS)
    }

    pub(crate) fn ending(&self) -> String {
        match self.exit_code {
            Some(0) => "passes (exit 0)".to_owned(),
            Some(DEFECT_SHOWS) => format!("shows the defect (exit {DEFECT_SHOWS})"),
            Some(code) => format!("does not run (exit {code})"),
            None => format!("does not run ({})", self.fault.as_deref().unwrap_or_default()),
        }
    }
}

impl Proof {
    /// Whether the proof showed the defect when it last ran, and an examiner accepted it.
    pub(crate) fn is_proved(&self) -> bool {
        matches!(self.result, ProofResult::Regression | ProofResult::Reproduced)
    }

    /// Whether the defect is proved on the code now under review, and not only on an earlier version.
    pub(crate) fn holds(&self) -> bool {
        self.is_proved() && !self.outdated
    }

    /// Whether the proof overrules an examiner's refutation. It does not if the base has the defect too, since the
    /// finding may then be refuted as no fault of this change.
    pub(crate) fn outweighs_refutation(&self) -> bool {
        self.holds() && !self.base.as_ref().is_some_and(ProofRun::shows_defect)
    }

    /// Each run, with the name of its side.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (&'static str, &ProofRun)> {
        [("base", &self.base), ("head", &self.head)].into_iter().filter_map(|(side, run)| Some((side, run.as_ref()?)))
    }

    /// The script and its outputs, as engines are shown them.
    pub(crate) fn listing(&self) -> String {
        let runs = self.runs().map(|(side, run)| format!("\n=== at the {side} it {}\n{}", run.ending(), run.output));
        self.script.listing() + &runs.collect::<String>()
    }

    pub(crate) fn describe(&self) -> String {
        let what = match self.result {
            ProofResult::Regression => "a script passes before the change and fails after it",
            ProofResult::Reproduced if self.base.as_ref().is_some_and(ProofRun::shows_defect) => {
                "a script shows the defect, both before and after the change"
            }
            ProofResult::Reproduced if self.base.is_none() => "a script shows the defect",
            ProofResult::Reproduced => "a script shows the defect, and does not run before the change",
            ProofResult::NotReproduced => "a script that was written to show the defect passes",
            ProofResult::Inconclusive => &self.reason,
        };
        format!("{}: {what}{}", self.result, if self.outdated { " (it ran on an earlier version)" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::ProofResult::{self, *};

    #[test]
    fn only_exit_10_at_the_head_shows_a_defect() {
        for (base, head, expected) in [
            (Some(0), Some(10), Regression),
            (Some(10), Some(10), Reproduced),
            (Some(1), Some(10), Reproduced),
            (None, Some(10), Reproduced),
            (Some(10), Some(0), NotReproduced),
            (Some(0), Some(1), Inconclusive),
            (Some(0), None, Inconclusive),
        ] {
            assert_eq!(ProofResult::of(base, head), expected, "{base:?} {head:?}");
        }
    }
}
