//! The findings that no later review has found fixed, and nobody has dismissed.

use std::collections::HashSet;

use super::{feedback, precedent};
use crate::model::{Open, Result};
use crate::store::Store;

/// The most recently reviewed work first. Blocks.
pub(crate) fn open_findings(store: Option<&Store>, repository: &str) -> Result<Vec<Open>> {
    let mut histories = store.map(|store| store.histories(repository)).transpose()?.unwrap_or_default();
    histories.sort_by_cached_key(|history| std::cmp::Reverse(history.open.iter().map(|open| open.run.clone()).max()));
    // The same work can be reviewed uncommitted, as a commit and as a patch.
    let mut seen = HashSet::new();
    let knowledge = feedback::knowledge(store, repository)?;
    let mut findings = Vec::new();
    for mut history in histories {
        history.open.retain(|open| !precedent::is_dismissed(&knowledge, open));
        history.open.sort_by_key(|open| (open.disposition, std::cmp::Reverse(open.finding.severity)));
        for open in history.open.into_iter().filter(|open| seen.insert((open.finding.id.clone(), history.simulated))) {
            let (change, simulated) = (history.description.clone(), history.simulated);
            findings.push(Open {
                finding: open.finding,
                disposition: open.disposition,
                run: open.run,
                change,
                simulated,
            });
        }
    }
    Ok(findings)
}
