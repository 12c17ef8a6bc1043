//! What has changed since a finding was raised, and whether an examiner's word on that is a cure.

use std::collections::BTreeSet;

use crate::change::code::squeeze;
use crate::model::Cure;

/// Only a change can cure a finding. Asking again about the same code cannot.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChangesSince {
    pub(crate) added: Vec<AddedLine>,
    /// Hashes of the lines of the base that the change has removed since.
    pub(super) removed: Vec<u32>,
    /// Hashes of the lines that the change had then, and no longer has.
    pub(super) undone: Vec<u32>,
    /// The hash of the code around the finding now.
    pub(super) surroundings: u32,
    /// Hashes of the bumps of dependencies that the change has now.
    pub(super) bumps: BTreeSet<u32>,
    /// That code differs although no line is new, as when lines are reordered or the base has changed.
    pub(super) is_rearranged: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct AddedLine {
    pub(crate) path: String,
    pub(crate) number: u32,
    pub(crate) text: String,
    pub(super) function: Option<String>,
    pub(super) hash: u32,
}

impl ChangesSince {
    pub(crate) fn is_empty(&self) -> bool {
        self.added.is_empty() && !self.may_cure_without_new_code()
    }

    pub(crate) fn may_cure_without_new_code(&self) -> bool {
        !self.removed.is_empty() || !self.undone.is_empty() || self.is_rearranged
    }

    /// A cure, if the examiner quotes a line that is new. It rests on all the new lines of that function.
    pub(crate) fn cure_by_new_code(&self, examiner: &str, reason: &str, quote: &str) -> Option<Cure> {
        let whole = squeeze(quote);
        let parts: Vec<String> = quote.lines().map(squeeze).filter(|part| part.len() >= 8).collect();
        let quoted = self.added.iter().find(|line| {
            let line = squeeze(&line.text);
            line.len() >= 5 && (whole.contains(&line) || parts.iter().any(|part| line.contains(part)))
        })?;
        let beside = self.added.iter().filter(|line| (&line.path, &line.function) == (&quoted.path, &quoted.function));
        let (examiner, reason) = (examiner.to_owned(), reason.to_owned());
        Some(Cure {
            examiner,
            reason,
            lines: beside.map(|line| line.hash).collect(),
            undone: Vec::new(),
            surroundings: None,
            bumps: None,
        })
    }

    /// A proof does not say which change cured the defect, so the cure rests on all of them.
    pub(crate) fn cure_by_proof(&self) -> Cure {
        Cure {
            examiner: "its proof".to_owned(),
            reason: "the script that showed the defect now passes".to_owned(),
            lines: self.added.iter().map(|line| line.hash).chain(self.removed.iter().copied()).collect(),
            undone: self.undone.clone(),
            surroundings: Some(self.surroundings),
            bumps: Some(self.bumps.clone()),
        }
    }

    /// A cure by deleting or moving code, which leaves nothing new to quote.
    pub(crate) fn cure_without_new_code(&self, examiner: &str, reason: &str) -> Option<Cure> {
        self.may_cure_without_new_code().then(|| Cure {
            examiner: examiner.to_owned(),
            reason: reason.to_owned(),
            lines: self.removed.clone(),
            undone: self.undone.clone(),
            surroundings: Some(self.surroundings),
            bumps: None,
        })
    }
}
