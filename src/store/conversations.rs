//! What has been asked about each finding. A conversation lasts as long as its finding is remembered.

use redb::{ReadableTable, TableDefinition, WriteTransaction};

use super::findings::FINDINGS;
use super::{Fault, Store, decode, encode, table};
use crate::model::{Consultation, Result, Sorting, Time};

/// The key is the repository, whether the finding came from scripted engines, and the finding's id.
const CONVERSATIONS: TableDefinition<(&str, bool, &str), &[u8]> = TableDefinition::new("conversations");
const MAX_KEPT: usize = 100;

/// Forgets those that ended before `cutoff`, unless their finding is still remembered.
pub(super) fn prune(writer: &WriteTransaction, cutoff: Time) -> Result<(), Fault> {
    let findings = writer.open_table(FINDINGS)?;
    let is_old = |all: Vec<Consultation>| all.iter().all(|it| it.at < cutoff);
    let is_kept = |key: (&str, bool, &str), bytes: &[u8]| {
        !matches!(findings.get(key), Ok(None)) || !decode(bytes).is_ok_and(is_old)
    };
    Ok(writer.open_table(CONVERSATIONS)?.retain(is_kept)?)
}

impl Store {
    /// Oldest first.
    pub(crate) fn conversation(&self, repository: &str, simulated: bool, finding: &str) -> Result<Vec<Consultation>> {
        self.read(|reader| {
            let Some(all) = table(reader, CONVERSATIONS)? else { return Ok(Vec::new()) };
            all.get((repository, simulated, finding))?.map_or(Ok(Vec::new()), |found| decode(found.value()))
        })
    }

    /// One transaction keeps questions that are asked at once from being lost. A comment's question is added once.
    pub(crate) fn add_consultation(&self, repository: &str, simulated: bool, new: &Consultation) -> Result<()> {
        self.write(|writer| {
            let mut conversations = writer.open_table(CONVERSATIONS)?;
            let key = (repository, simulated, new.finding.as_str());
            let known = conversations.get(key)?.map(|found| decode(found.value())).transpose()?;
            let mut all: Vec<Consultation> = known.unwrap_or_default();
            if new.origin.is_none() || all.iter().all(|it| it.origin != new.origin) {
                all.push(new.clone());
                all.order_by_key(|it| it.at.0.as_second());
                all.drain(..all.len().saturating_sub(MAX_KEPT));
                conversations.insert(key, encode(&all)?.as_slice())?;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{CodeShown, DAY, Disposition, Raised, Severity};

    fn asked(finding: &str, origin: Option<&str>) -> Consultation {
        let [by, question, engine, answer] = ["ada", "Why?", "a", "So."].map(str::to_owned);
        let (finding, origin) = (finding.to_owned(), origin.map(str::to_owned));
        let (at, code) = (Time::now(), CodeShown::Reviewed);
        Consultation { finding, at, by, question, engine, answer, code, rulings: Vec::new(), origin }
    }

    #[test]
    fn a_conversation_outlives_pruning_only_with_its_finding() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let finding = crate::testing::finding(Severity::High);
        let id = finding.id.clone();
        let (run, particulars) = Default::default();
        let open = Raised { finding, disposition: Disposition::Reported, run, particulars };
        store.edit_findings("shop", |findings| findings.add(open.into())).unwrap();
        for it in
            [asked(&id, None), asked(&id, None), asked(&id, Some("7")), asked(&id, Some("7")), asked("gone", None)]
        {
            store.add_consultation("shop", false, &it).unwrap();
        }
        let length = |repository, simulated, id| store.conversation(repository, simulated, id).unwrap().len();
        assert_eq!([length("shop", false, &id), length("shop", true, &id), length("other", false, &id)], [3, 0, 0]);
        assert_eq!(length("shop", false, "gone"), 1);

        store.prune(Time::now().plus(DAY), |_| false).unwrap();
        assert_eq!([length("shop", false, &id), length("shop", false, "gone")], [3, 0]);
    }
}
