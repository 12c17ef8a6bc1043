//! Pruning, backup and restore.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use redb::ReadableTable;
use tempfile::TempDir;

use super::pairing::PAIRINGS;
use super::runs::{DIFFS, FINDING_RUNS, REPOSITORY_RUNS, RUNS, SUMMARIES};
use super::{
    DatabaseFile, FILE, META, RunSummary, Store, batches, calls, content, decode, jobs, memory, table, unwritable,
};
use crate::model::{DAY, Error, Result, Run, Time, Verdict};

/// Other writers wait while a transaction lasts.
const RUNS_PER_TRANSACTION: usize = 100;

impl Store {
    /// Removes runs, jobs and batches from before `cutoff`, with their diffs and answers, except
    /// the runs that `spare` accepts or the gate still weighs. Judgments stay. Returns how many runs went.
    pub(crate) fn prune(&self, cutoff: Time, spare: impl Fn(&RunSummary) -> bool) -> Result<usize> {
        let (mut old, mut kept, before) = (Vec::new(), HashSet::new(), cutoff.to_string());
        self.read(|reader| {
            let Some(summaries) = table(reader, SUMMARIES)? else { return Ok(()) };
            for entry in summaries.iter()? {
                let (order, summary) = entry?;
                let summary: RunSummary = decode(summary.value())?;
                if summary.started_at >= before || spare(&summary) {
                    kept.insert(summary.run);
                } else {
                    old.push((order.value(), summary));
                }
            }
            Ok(())
        })?;
        kept.extend(self.still_weighed(&old, &kept)?);
        old.retain(|(_, summary)| !kept.contains(&summary.run));
        for chunk in old.chunks(RUNS_PER_TRANSACTION) {
            self.write(|writer| {
                content::index_new_runs(writer)?;
                for (order, RunSummary { run, repository, .. }) in chunk {
                    let removed =
                        writer.open_table(RUNS)?.remove(run.as_str())?.map(|run| decode(run.value())).transpose()?;
                    removed.map(|run| content::forget_run(writer, *order, &run)).transpose()?;
                    writer.open_table(DIFFS)?.remove(run.as_str())?;
                    writer.open_table(PAIRINGS)?.remove(run.as_str())?;
                    writer.open_table(SUMMARIES)?.remove(order)?;
                    writer.open_table(REPOSITORY_RUNS)?.remove((repository.as_str(), *order))?;
                    let _ = fs::remove_dir_all(self.run_folder(run));
                }
                // The next run may be given the place of one that has gone.
                content::index_new_runs(writer)?;
                let is_gone = |run: &str| chunk.iter().any(|(_, summary)| summary.run == run);
                Ok(writer.open_table(FINDING_RUNS)?.retain(|_, run| !is_gone(run))?)
            })?;
        }
        // Ids start with the time, so this also finds what is left of runs that never finished.
        let ids_before = cutoff.new_id();
        let is_stale = |run: &str| run < ids_before.as_str() && !kept.contains(run);
        let waiting = self.write(|writer| {
            jobs::prune(writer, cutoff, &kept)?;
            batches::prune(writer, cutoff)?;
            super::findings::prune(writer, cutoff)?;
            super::conversations::prune(writer, cutoff)?;
            super::shadow::prune(writer, cutoff)?;
            let waiting = jobs::unfinished(writer)?;
            let keys = calls::prune(writer, |run| is_stale(run) && !waiting.contains(run))?;
            memory::forget(writer, &keys).map(|()| waiting)
        })?;
        for (run, folder) in entries(&self.run_folder("")) {
            if is_stale(&run) && !waiting.contains(&run) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        // A process that was killed leaves these behind. One in use is touched every second.
        for (_, file) in entries(&self.folder.join(calls::TURNS)) {
            if file.metadata().and_then(|it| it.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY))
            {
                let _ = fs::remove_file(file);
            }
        }
        Ok(old.len())
    }

    /// Shrinks the file if much of it is unused. Returns false if that has to be tried again later.
    pub(crate) fn give_space_back(&self) -> Result<bool> {
        // The pages that one commit frees are counted as free only after the next.
        self.write(|_| Ok(()))?;
        if self.file.is_sparse()? { self.file.compact() } else { Ok(true) }
    }

    /// A failed check or intent counts against the kept runs of the same content, unless a run after it undid that.
    fn still_weighed(&self, old: &[(u64, RunSummary)], kept: &HashSet<String>) -> Result<HashSet<String>> {
        let (mut weighed, mut seen) = (HashSet::new(), HashSet::new());
        for (_, summary) in old.iter().filter(|(_, it)| it.verdict != Verdict::Approve && !it.simulated) {
            let Some(run) = self.get(RUNS, &summary.run)?.filter(Run::has_lasting_failure) else { continue };
            if !seen.insert((&summary.repository, run.change_digest.clone())) {
                continue;
            }
            let all = self.runs_of(&run.content())?;
            if all.iter().any(|it| kept.contains(&it.report.run)) {
                weighed.extend(all.into_iter().skip_while(|it| !it.has_lasting_failure()).map(|it| it.report.run));
            }
        }
        Ok(weighed)
    }

    /// Copies the store while other processes use it. Holding the write lock keeps the file still.
    pub(crate) fn back_up(&self, to: &Path) -> Result<()> {
        if to.canonicalize().is_ok_and(|to| self.folder.join(FILE).canonicalize().is_ok_and(|own| own == to)) {
            return Err(Error::input(format!("{} is the store itself", to.display())));
        }
        if to.exists() && !is_database(to) {
            return Err(Error::input(format!(
                "{} exists and is not a backup, so it was not overwritten",
                to.display()
            )));
        }
        let scratch = scratch_beside(to)?;
        self.write(|_| Ok(()))?;
        let copied = self.file.with_writer(|writer| {
            let copied = copy_into(scratch.path(), &self.folder.join(FILE));
            Ok(writer.abort().map(|()| copied)?)
        })?;
        copied.map_err(|cause| unwritable(to, &cause))?;
        // Compaction writes new checksums, so damage has to be looked for first.
        verify(scratch.path())?;
        let copy = DatabaseFile::at(scratch.path().join(FILE));
        copy.compact()?;
        copy.check_integrity()?;
        install(scratch.path(), to)
    }

    /// Replaces the store in `folder`, and returns where the old one was moved to.
    pub(crate) fn restore(folder: &Path, from: &Path) -> Result<Option<PathBuf>> {
        let path = folder.join(FILE);
        let scratch = scratch_beside(&path)?;
        let not_a_backup = |cause: &dyn std::fmt::Display| {
            Error::input(format!("{}: cannot be restored: {cause}", from.display())).hint("nothing was changed")
        };
        copy_into(scratch.path(), from).map_err(|cause| not_a_backup(&cause))?;
        verify(scratch.path()).map_err(|_| not_a_backup(&"it is damaged, or no backup that this Tribunal can read"))?;
        let aside = path.exists().then(|| folder.join(format!("{FILE}.replaced-{}", Time::now().new_id())));
        if let Some(aside) = &aside {
            fs::rename(&path, aside).map_err(|cause| unwritable(aside, &cause))?;
        }
        install(scratch.path(), &path).map(|()| aside)
    }
}

/// The name and the path of each entry of a folder, which need not exist.
fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

fn is_database(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && &magic == b"redb"
}

/// The copy is private, and can be written even if the original cannot.
fn copy_into(scratch: &Path, from: &Path) -> io::Result<()> {
    let copy = scratch.join(FILE);
    fs::copy(from, &copy).and_then(|_| fs::set_permissions(&copy, fs::Permissions::from_mode(0o600)))
}

fn scratch_beside(path: &Path) -> Result<TempDir> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    builder.permissions(fs::Permissions::from_mode(0o700)).tempdir_in(folder).map_err(|cause| unwritable(path, &cause))
}

fn verify(folder: &Path) -> Result<()> {
    DatabaseFile::at(folder.join(FILE)).check_integrity()?;
    Store::open(folder)?.read(|reader| table(reader, META)?.map(drop).ok_or_else(|| "it is empty".into()))
}

fn install(scratch: &Path, to: &Path) -> Result<()> {
    let copy = scratch.join(FILE);
    File::open(&copy)
        .and_then(|file| file.sync_all())
        .and_then(|()| fs::rename(&copy, to))
        .map_err(|cause| unwritable(to, &cause))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::file::MIB;
    use crate::model::{Call, Role, Usage};

    const OLD: &str = "20200101-000000-aaaaaa";

    fn record(store: &Store, run: &str, key: &str, bytes: usize) {
        let call = Call {
            engine: "a".to_owned(),
            role: Role::Review,
            model: None,
            answer: Some("x".repeat(bytes)),
            failure: None,
            usage: Usage::default(),
            seconds: 0.0,
            cached: false,
            limitations: Vec::new(),
        };
        store.record_call(run, &call, Some(key)).unwrap();
    }

    #[test]
    fn pruning_and_backups_give_space_back_while_the_store_is_open_elsewhere() {
        let folder = tempfile::tempdir().unwrap();
        let size = |name: &str| fs::metadata(folder.path().join(name)).unwrap().len();
        let store = Store::open(folder.path()).unwrap();
        let elsewhere = Store::open(folder.path()).unwrap();
        let recent = Time::now().new_id();
        for number in 0..40 {
            record(&store, OLD, &format!("old {number}"), MIB / 10);
            record(&elsewhere, &recent, &format!("recent {number}"), 100);
        }
        let leftover = store.save_beside(OLD, "rubric.yaml", "").unwrap();
        let in_use = store.save_beside(&recent, "rubric.yaml", "").unwrap();
        let full = size(FILE);

        store.prune("2021-01-01T00:00:00Z".parse().unwrap(), |_| false).unwrap();
        assert!(!leftover.exists());
        assert!(in_use.exists());
        store.back_up(&folder.path().join("backup")).unwrap();
        assert!(size("backup") < full / 10, "{} of {full}", size("backup"));
        assert!(store.give_space_back().unwrap());
        assert!(size(FILE) < full / 10, "{} of {full}", size(FILE));

        record(&elsewhere, &recent, "later", MIB);
        assert_eq!(store.calls(&recent).unwrap().len(), 41);
        let restored = tempfile::tempdir().unwrap();
        Store::restore(restored.path(), &folder.path().join("backup")).unwrap();
        assert_eq!(Store::open(restored.path()).unwrap().calls(&recent).unwrap().len(), 40);
    }
}
