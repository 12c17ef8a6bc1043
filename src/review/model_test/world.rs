//! A real repository and store, driven in-process as the commands drive them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use futures::future::join_all;
use tempfile::TempDir;
use wiremock::MockServer;

use super::engines;
use super::reference::Reference;
use crate::change::Target;
use crate::config::Config;
use crate::engine::Pool;
use crate::model::{GateAnswer, Report, Time, Worth};
use crate::review::feedback::{self, Judgment};
use crate::review::gate::{self, Question};
use crate::review::{Answers, Options, Scope, Services, open_findings, run};
use crate::store::{State, Store};

#[derive(Clone, Copy, Debug)]
pub(super) enum Panel {
    /// It finds every fault.
    Sharp,
    Silent,
    Down,
}

pub(super) struct World {
    root: TempDir,
    store: Arc<Store>,
    server: MockServer,
    shown: Arc<Mutex<Reference>>,
    committed: Vec<(String, Vec<u8>)>,
    /// Makes each new name differ.
    moves: usize,
}

impl World {
    pub(super) async fn new(model: &Reference) -> Self {
        let root = tempfile::tempdir().unwrap();
        let shown = Arc::new(Mutex::new(model.clone()));
        let store = Arc::new(Store::open(&root.path().join("store")).unwrap());
        let server = engines::serve(shown.clone()).await;
        let mut world = Self { root, store, server, shown, committed: Vec::new(), moves: 0 };
        fs::create_dir(world.repo()).unwrap();
        world.git("init -qb main; git remote add origin https://example.com/shop.git; echo 0 > base.txt; git add -A; git commit -qm Start; git checkout -qb topic");
        world.commit(model);
        world
    }

    fn repo(&self) -> PathBuf {
        self.root.path().join("repo")
    }

    fn git(&self, commands: &str) {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-ec", &format!("git {commands}")])
            .current_dir(self.repo())
            .env_clear()
            .env("PATH", "/usr/bin:/bin");
        shell.envs([("GIT_AUTHOR_NAME", "Dev"), ("GIT_COMMITTER_NAME", "Dev"), ("EMAIL", "dev@example.com")]);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "git {commands}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub(super) fn commit(&mut self, model: &Reference) {
        let files = model.files();
        if files != self.committed {
            self.committed.iter().for_each(|(path, _)| fs::remove_file(self.repo().join(path)).unwrap());
            files.iter().for_each(|(path, bytes)| fs::write(self.repo().join(path), bytes).unwrap());
            self.git("add -A; git commit -qm Work");
            self.committed = files;
        }
    }

    pub(super) fn rebase(&mut self) -> &'static str {
        self.moves += 1;
        let moves = self.moves;
        self.git(&format!(
            "checkout -q main; echo {moves} > base.txt; git commit -qam Other; git checkout -q -; git rebase -q main"
        ));
        "rebase"
    }

    pub(super) fn rename_branch_or_detach(&mut self, detach: bool) -> &'static str {
        self.moves += 1;
        self.git(&if detach { "checkout -q --detach".to_owned() } else { format!("checkout -qb topic{}", self.moves) });
        if detach { "detach the head" } else { "rename the branch" }
    }

    fn config(&self, panel: Panel) -> Config {
        let (url, manner) = (self.server.uri(), format!("{panel:?}").to_lowercase());
        let engine = |name| format!("{name}: {{kind: openai, base_url: '{url}/v1', model: {manner}, family: {name}}}");
        Config::parse(None, &format!("engines: {{{}, {}}}\npanel: [a, b]", engine("a"), engine("b"))).unwrap()
    }

    /// The reviews run at once, and the last one's report is returned.
    pub(super) async fn review(&self, model: &Reference, panels: &[Panel]) -> Report {
        *self.shown.lock().unwrap() = model.clone();
        let review = async |panel: &Panel| {
            let answers = Answers::Engines { use_cache: false, record: false };
            let options = Options { answers, ..Options::new(self.repo(), Target::Range("main...".to_owned())) };
            let services = Services {
                ledger: None,
                store: self.store.clone(),
                pool: Pool::default(),
                cancel: Default::default(),
                events: Arc::new(drop),
            };
            run(Scope::new(options, self.config(*panel)).unwrap(), &services).await.unwrap().report
        };
        join_all(panels.iter().map(review)).await.pop().unwrap()
    }

    fn question(&self) -> Question {
        Question::resolve(&self.repo(), &Target::Range("main...".to_owned()), self.config(Panel::Silent)).unwrap()
    }

    pub(super) fn gate(&self) -> GateAnswer {
        gate::ask(Some(&self.store), &self.question()).unwrap()
    }

    /// False if no such finding is open.
    pub(super) fn dismiss(&self, title: &str) -> bool {
        let repository = self.question().content.repository;
        let open = open_findings(Some(&self.store), &repository).unwrap();
        let Some(open) = open.into_iter().find(|open| open.finding.title == title) else { return false };
        let judgment =
            Judgment::Finding { id: open.finding.id, worth: Worth::Unwanted, severity: None, note: String::new() };
        feedback::judge_remembered(&self.store, &repository, &judgment, "someone").unwrap().is_some()
    }

    /// False if there is no review to sign off.
    pub(super) fn sign_off(&self) -> bool {
        gate::sign_off(&self.store, &self.question(), "someone", "It is fine").is_ok()
    }

    pub(super) fn prune(&self) -> &'static str {
        self.store.prune(Time::now(), |_| false).unwrap();
        "prune"
    }

    pub(super) fn export_and_import(&mut self) -> &'static str {
        let file = self.store.state(&self.question().content.repository, 1).unwrap().into_file().unwrap();
        self.moves += 1;
        self.store = Arc::new(Store::open(&self.root.path().join(format!("store{}", self.moves))).unwrap());
        self.store.merge(&State::from_file("state", file.as_bytes()).unwrap()).unwrap();
        "export and import"
    }
}
