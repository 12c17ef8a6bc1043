//! The file that `--record` writes and `--replay` reads.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::panel::Panel;
use super::rubric::Chosen;
use crate::config::EngineSpec;
use crate::config::file::{self, MIB};
use crate::engine::Tape;
use crate::model::{Change, Error, Result, text};

const VERSION: u32 = 1;
const MAX_BYTES: usize = 64 * MIB;

#[derive(Serialize, Deserialize)]
pub(crate) struct Recording {
    version: u32,
    /// The digest of the changed lines, which is the same in any clone and for any target.
    change: String,
    reviewers: Vec<Seat>,
    reserves: Vec<Seat>,
    pub(crate) rubric: Chosen,
    pub(crate) answers: Tape,
}

#[derive(Serialize, Deserialize)]
struct Seat {
    name: String,
    family: String,
    model: Option<String>,
}

impl Recording {
    pub(crate) fn new(change: &Change, panel: &Panel, rubric: Chosen, answers: Tape) -> Self {
        let seat = |engine: &EngineSpec| Seat {
            name: engine.name.clone(),
            family: engine.family.clone(),
            model: engine.model.clone(),
        };
        let (reviewers, reserves) =
            (panel.reviewers.iter().map(seat).collect(), panel.reserves.iter().map(seat).collect());
        Self { version: VERSION, change: changed_lines(change), reviewers, reserves, rubric, answers }
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let recording: Self =
            serde_json::from_slice(text::decode(&file::read(path, MAX_BYTES)?).as_bytes()).map_err(|error| {
                Error::at(&name, error.line().max(1), format!("not a recording made by --record: {error}"))
            })?;
        match recording.version {
            VERSION => Ok(recording),
            other => Err(Error::input(format!(
                "{name}: a recording of version {other}; this Tribunal reads version {VERSION}"
            ))),
        }
    }

    pub(crate) fn panel(&self, change: &Change) -> Result<Panel> {
        if self.change != changed_lines(change) {
            return Err(Error::input("the recording was made for a different change")
                .hint("record this change with --record, or use scripted engines"));
        }
        let engines = |seats: &[Seat]| {
            seats
                .iter()
                .map(|seat| EngineSpec::replayed(seat.name.clone(), seat.family.clone(), seat.model.clone()))
                .collect()
        };
        Ok(Panel { reviewers: engines(&self.reviewers), reserves: engines(&self.reserves), ..Panel::default() })
    }
}

/// Lock files and files that no engine read are left out, so that a policy file can be edited and tried.
fn changed_lines(change: &Change) -> String {
    let files = change.files.iter().filter(|file| file.is_in_scope() && file.is_for_engines());
    text::digest(files.flat_map(|file| {
        let lines =
            file.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != crate::model::LineKind::Context);
        std::iter::once(file.path.clone()).chain(lines.map(|line| format!("{}{}", line.kind.marker(), line.text)))
    }))
}
