//! The state as JSON Lines: a header with the version and a checksum, then one record on each line.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{CarriedRun, Logged, State};
use crate::config::file::MIB;
use crate::model::{Error, Raised, Result, Signoff, Tracked, text};
use crate::store::History;

const VERSION: u64 = 1;

#[derive(Deserialize)]
struct Version {
    tribunal_state: u64,
}

#[derive(Serialize, Deserialize)]
struct Header {
    tribunal_state: u64,
    repository: String,
    checksum: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Run(Box<CarriedRun>),
    History(Box<History>),
    Tracked(Box<Tracked>),
    Log(Box<RawValue>),
    Signoffs { change: String, list: Vec<Signoff> },
    Findings { change: String, list: Vec<Raised> },
}

impl State {
    pub(crate) const MAX_BYTES: usize = 128 * MIB;

    /// Whether a file that starts so is a state file, of any version.
    pub(crate) fn is_start_of_file(bytes: &[u8]) -> bool {
        text::decode(bytes).trim_start().starts_with(r#"{"tribunal_state":"#)
    }

    pub(crate) fn into_file(self) -> Result<String> {
        let records = (self.runs.into_iter().map(|run| Line::Run(Box::new(run))))
            .chain(self.histories.into_iter().map(|history| Line::History(Box::new(history))))
            .chain(self.tracked.into_iter().map(|tracked| Line::Tracked(Box::new(tracked))))
            .chain(self.log.into_iter().map(|logged| Line::Log(logged.as_stored)))
            .chain(self.signoffs.into_iter().map(|(change, list)| Line::Signoffs { change, list }))
            .chain(self.findings.into_iter().map(|(change, list)| Line::Findings { change, list }));
        let failed = |cause| Error::failure(format!("the state cannot be exported: {cause}"));
        let mut lines: Vec<String> =
            records.map(|it| serde_json::to_string(&it).map_err(failed)).collect::<Result<_>>()?;
        let header = Header { tribunal_state: VERSION, repository: self.repository, checksum: text::digest(&lines) };
        lines.insert(0, serde_json::to_string(&header).map_err(failed)?);
        let file = lines.join("\n") + "\n";
        if file.len() > Self::MAX_BYTES {
            return Err(Error::input(format!("the state is larger than the limit of {} MiB", Self::MAX_BYTES / MIB))
                .hint("carry fewer runs with --runs, or keep the store in a daemon"));
        }
        Ok(file)
    }

    /// `name` is what messages call the file.
    pub(crate) fn from_file(name: &str, bytes: &[u8]) -> Result<Self> {
        let text = text::decode(bytes);
        let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
        let damaged =
            |error: Error| error.hint("nothing was imported; delete the file, or its CI cache, to start afresh");
        let at = |number, cause: &dyn std::fmt::Display| damaged(Error::at(name, number, cause));

        let (number, first) =
            lines.next().ok_or_else(|| damaged(Error::input(format!("{name}: the file is empty"))))?;
        let Version { tribunal_state: version } =
            serde_json::from_str(first).map_err(|_| at(number, &"not a file that `tribunal state export` wrote"))?;
        if version != VERSION {
            let cause = format!("the state has version {version}, and this Tribunal reads version {VERSION}");
            return Err(Error::at(name, number, cause).hint("upgrade Tribunal, or delete the file to start afresh"));
        }
        let header: Header = serde_json::from_str(first).map_err(|cause| at(number, &fault(&cause)))?;

        let mut state = Self::empty(&header.repository);
        for (number, line) in lines.clone() {
            state.add(line).map_err(|cause| at(number, &cause))?;
        }
        if text::digest(lines.map(|(_, line)| line)) != header.checksum {
            return Err(at(number, &"the checksum does not match, so the file was cut short or changed"));
        }
        Ok(state)
    }

    fn add(&mut self, line: &str) -> Result<(), String> {
        match serde_json::from_slice(line.as_bytes()).map_err(|cause| fault(&cause))? {
            Line::Run(carried) => {
                let report = &carried.run.report;
                // The id names a folder, which pruning deletes.
                if report.run.is_empty() || !report.run.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
                    return Err(format!("`{}` is not a run's id", report.run));
                } else if report.repository != self.repository {
                    return Err(format!("run {} belongs to another repository", report.run));
                }
                self.runs.push(*carried);
            }
            Line::History(history) => self.histories.push(*history),
            Line::Tracked(tracked) => self.tracked.push(*tracked),
            Line::Log(entry) => self.log.push(Logged::new(entry).map_err(|cause| fault(&cause))?),
            Line::Signoffs { change, list } => self.signoffs.entry(change).or_default().extend(list),
            Line::Findings { change, list } => self.findings.entry(change).or_default().extend(list),
        }
        Ok(())
    }
}

/// The parser saw a single line, so the line number in its message would mislead.
fn fault(cause: &serde_json::Error) -> String {
    match cause.is_eof() {
        true => "the file is cut short".to_owned(),
        false => format!("the record is damaged: {}", cause.to_string().replace(" at line 1 column ", " at column ")),
    }
}
