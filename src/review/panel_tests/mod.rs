//! Whole reviews of a patch, with loopback engines. They need no repository, so they start no process.

mod examination;
mod formats;
mod learning;
mod notes;
mod sizes;

use std::cell::RefCell;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use super::{Answers, Options, Scope, Services, run};
use crate::change::Target;
use crate::config::Config;
use crate::engine::Pool;
use crate::report;
use crate::store::Store;
use crate::testing::models::{Models, STATS, STATS_WITH_MEAN};

/// Engines that review a patch which adds `mean` to `src/stats.py`.
struct Panel {
    models: Models,
    config: String,
    patch: String,
    store: Arc<Store>,
    home: TempDir,
    latest_run: RefCell<String>,
}

impl Panel {
    fn of(names: &[&str]) -> Self {
        let (models, home) = (Models::start(), tempfile::tempdir().unwrap());
        let (config, store) = (models.panel(names), Arc::new(Store::open(home.path()).unwrap()));
        let mut panel = Self { models, config, patch: String::new(), store, home, latest_run: RefCell::default() };
        panel.change("src/stats.py", STATS, STATS_WITH_MEAN);
        panel
    }

    fn clear_patch(&mut self) -> &mut Self {
        self.patch.clear();
        self
    }

    /// Adds a file to the patch. It is new if `old` is empty.
    fn change(&mut self, path: &str, old: &str, new: &str) -> &mut Self {
        let mut options = diffy::DiffOptions::new();
        options.set_original_filename(if old.is_empty() { "/dev/null".to_owned() } else { format!("a/{path}") });
        self.patch += &options.set_modified_filename(format!("b/{path}")).create_patch(old, new).to_string();
        self
    }

    /// The JSON report.
    fn review(&self) -> Value {
        self.review_with(|_| {})
    }

    /// As with `--no-cache`.
    fn review_afresh(&self) -> Value {
        self.review_with(|options| options.answers = Answers::Engines { use_cache: false, record: false })
    }

    fn review_with(&self, adjust: impl FnOnce(&mut Options)) -> Value {
        let mut options = Options::new(self.home.path().into(), Target::LonePatch(self.patch.clone().into()));
        adjust(&mut options);
        let scope = Scope::new(options, Config::parse(None, &self.config).unwrap()).unwrap();
        let (store, pool, cancel) = (self.store.clone(), Pool::default(), Default::default());
        let services = Services { store, ledger: None, pool, cancel, events: Arc::new(drop) };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        self.latest_run.replace(runtime.block_on(run(scope, &services)).unwrap().report.run);
        self.show_json("json")
    }

    /// The latest report in one of its formats, read from the store as `tribunal show` reads it.
    fn show(&self, format: &str) -> String {
        let stored = self.store.run(&self.latest_run.borrow()).unwrap().unwrap();
        let shown = report::render(&stored.report, format.parse().unwrap(), 120);
        anstream::adapter::strip_str(&shown).to_string()
    }

    fn show_json(&self, format: &str) -> Value {
        serde_json::from_str(&self.show(format)).unwrap()
    }

    fn sarif_run(&self) -> Value {
        self.show_json("sarif")["runs"][0].take()
    }
}
