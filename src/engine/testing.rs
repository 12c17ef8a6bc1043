//! Helpers for the unit tests of this module.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::environment::{Environment, Variables};
use super::{Caller, CallerOptions, Failure, Ledger, Pool, Workspace};
use crate::config::{Budget, EngineSpec};
use crate::model::{Call, Result, ReviewAnswer, SearchHit, Source, Tree};

/// A usable answer to [`review`].
pub(super) const CLEAN: &str =
    r#"{"reviewed":["a.py"],"findings":[],"scores":[{"criterion":"correctness","score":5}]}"#;

pub(super) fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// Writes an executable shell script.
pub(super) fn program(folder: &Path, name: &str, script: &str) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(folder).unwrap();
    // Written by a child, since a file that this process has open cannot be run after another test forks.
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
    assert!(Command::new("/bin/sh").args(["-c", write]).arg(&path).arg(script).status().unwrap().success());
    path
}

#[derive(Default)]
struct MemoryLedger {
    answers: Mutex<HashMap<String, Call>>,
    spent: Mutex<f64>,
    calls: Mutex<u64>,
    pauses: Mutex<HashMap<String, Timestamp>>,
}

impl Ledger for MemoryLedger {
    fn answer(&self, key: &str) -> Result<Option<Call>> {
        Ok(self.answers.lock().unwrap().get(key).cloned())
    }

    fn record(&self, call: &Call, key: Option<&str>) -> Result<()> {
        *self.spent.lock().unwrap() += call.usage.usd.unwrap_or(0.0);
        self.answers.lock().unwrap().extend(key.map(|key| (key.to_owned(), call.clone())));
        Ok(())
    }

    fn spent_today(&self) -> Result<f64> {
        Ok(*self.spent.lock().unwrap())
    }

    fn take_call(&self, cap: u64) -> Result<bool> {
        let mut calls = self.calls.lock().unwrap();
        *calls += 1;
        Ok(*calls <= cap)
    }

    fn paused_until(&self, engine: &str) -> Result<Option<Timestamp>> {
        Ok(self.pauses.lock().unwrap().get(engine).copied())
    }

    fn pause(&self, engine: &str, until: Timestamp) -> Result<()> {
        self.pauses.lock().unwrap().insert(engine.to_owned(), until);
        Ok(())
    }
}

pub(super) fn options() -> CallerOptions {
    CallerOptions {
        budget: Budget { calls_per_run: 60, usd_per_run: 10.0, usd_per_day: 100.0, calls_per_day: None },
        ledger: Arc::new(MemoryLedger::default()),
        use_cache: true,
        replay: None,
        cancel: CancellationToken::new(),
        events: Arc::new(|_| {}),
    }
}

/// A caller that sees the given variables and none of the real ones.
pub(super) fn caller(set: &[(&str, &str)], options: CallerOptions) -> Caller {
    Caller::new(Pool::in_environment(Environment::new(variables(set), Path::new("/"))), options)
}

/// Asks for a review of `a.py`, in a tree that also has `lib/b.py`.
pub(super) async fn review(caller: &Caller, spec: &EngineSpec, prompt: &str) -> Result<ReviewAnswer, Failure> {
    let workspace = Workspace { digest: "tree".into(), dir: None, tree: Arc::new(TwoFiles) };
    caller.review(spec, prompt.into(), vec!["a.py".into()], vec!["correctness".into()], Some(workspace)).await
}

pub(super) struct TwoFiles;

impl TwoFiles {
    fn text(path: &str) -> String {
        if path == "a.py" { "import b\nb.charge()\n".into() } else { format!("{}\n", "x".repeat(200)).repeat(1000) }
    }
}

impl Tree for TwoFiles {
    fn paths(&self) -> Result<Arc<[String]>> {
        Ok(["a.py", "lib/b.py"].map(String::from).into())
    }

    fn read(&self, path: &str) -> Result<Source> {
        Ok(Source::new(&Self::text(path)))
    }

    fn search(&self, needles: &[&str], _: bool, limit: usize) -> Result<Vec<SearchHit>> {
        let mut hits = Vec::new();
        for path in self.paths()?.iter() {
            let source = self.read(path)?;
            let lines = source.lines().filter(|(_, text)| needles.iter().any(|needle| text.contains(needle)));
            hits.extend(lines.map(|(line, text)| SearchHit { path: path.clone(), line, text: text.into() }));
        }
        hits.truncate(limit);
        Ok(hits)
    }
}
