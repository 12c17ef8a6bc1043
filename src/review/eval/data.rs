//! Labelled changes, one JSON object on each line.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::file::{self, MIB};
use crate::model::{Claim, Error, Result, Severity, text};

const MAX_BYTES: usize = 256 * MIB;

pub(crate) struct Dataset {
    pub(super) path: PathBuf,
    pub(super) cases: Vec<Case>,
}

#[derive(Deserialize)]
pub(super) struct Case {
    #[serde(skip)]
    pub(super) line: usize,
    pub(super) id: String,
    pub(super) title: Option<String>,
    /// The known defects; absent where the case is unlabelled.
    pub(super) golden: Option<Vec<Remark>>,
    #[serde(default)]
    pub(super) findings: Vec<Recorded>,
    pub(super) base: Option<String>,
    pub(super) head: Option<String>,
    /// A patch file, relative to the dataset.
    pub(super) diff: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct Remark {
    pub(super) id: String,
    text: String,
    path: Option<String>,
    line: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Recorded {
    #[serde(flatten)]
    pub(super) remark: Remark,
    pub(super) engine: String,
    /// The known defects that it describes.
    #[serde(default)]
    pub(super) matches: Vec<String>,
}

impl Remark {
    /// A remark has no severity, so it gets the lowest that is reported.
    pub(super) fn claim(&self) -> Claim {
        let line = self.line.unwrap_or(0);
        Claim {
            path: self.path.clone().unwrap_or_default(),
            line,
            end_line: line,
            ..Claim::unplaced(&self.text, Severity::Medium)
        }
    }
}

impl Dataset {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let mut dataset = Self { path: path.to_owned(), cases: Vec::new() };
        let (bytes, mut ids) = (file::read(path, MAX_BYTES)?, HashSet::new());
        for (line, json) in (1..).zip(text::decode(&bytes).lines()).filter(|(_, json)| !json.trim().is_empty()) {
            let case: Case = serde_json::from_str(json)
                .map_err(|error| dataset.error(line, error.to_string().replace(" at line 1 column", " at column")))?;
            let mut finding_ids = HashSet::new();
            let repeated_finding =
                case.findings.iter().map(|finding| &finding.remark.id).find(|id| !finding_ids.insert(*id));
            if let Some(id) = repeated_finding.or((!ids.insert(case.id.clone())).then_some(&case.id)) {
                return Err(dataset.error(line, format!("the id `{id}` is used twice")));
            }
            dataset.cases.push(Case { line, ..case });
        }
        if dataset.cases.is_empty() { Err(dataset.error(1, "there are no changes in it")) } else { Ok(dataset) }
    }

    pub(super) fn error(&self, line: usize, cause: impl std::fmt::Display) -> Error {
        Error::at(&self.path.display().to_string(), line, cause)
    }

    pub(super) fn require_labels(&self) -> Result<()> {
        let unlabelled = self.cases.iter().find(|case| case.golden.is_none());
        unlabelled
            .map_or(Ok(()), |case| Err(self.error(case.line, "this change has no `golden` list of known defects")))
    }

    pub(super) fn engines(&self) -> BTreeSet<String> {
        self.cases.iter().flat_map(|case| &case.findings).map(|finding| finding.engine.clone()).collect()
    }
}
