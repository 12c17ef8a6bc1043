//! The vendors' command-line agents: headless, read-only, and loading nothing from the change.

mod agy;
mod claude;
mod codex;
mod codex_skills;
mod gemini;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::environment::Environment;
use super::process::{Invocation, Output, Scratch};
use super::{Engine, Failure, Reply, Request, Turn};
use crate::config::EngineSpec;
use crate::config::engine::{Auth, CliSpec, Vendor};
use crate::config::file::{self, MIB};
use crate::model::{FailureKind, text};

/// The most model calls that an agent may make for one answer.
const MAX_TURNS: u32 = 30;

/// What is particular to one vendor's program.
trait Driver: Sync {
    fn facts(&self) -> &'static Facts;

    /// Adds the arguments, variables and input. The invocation starts in an empty directory.
    fn prepare(&self, job: &Job<'_>, invocation: &mut Invocation) -> Result<(), Failure>;

    fn interpret(&self, output: &Output) -> Result<Reply, Failure>;

    /// Sets up a run that tells, for free, whether the program has a credential. False if none can.
    fn prepare_login_check(&self, scratch: &Scratch, invocation: &mut Invocation) -> bool;

    fn is_logged_in(&self, check: &Output) -> bool {
        check.status.success()
    }
}

struct Facts {
    npm_package: Option<&'static str>,
    how_to_log_in: &'static str,
    /// The vendor's own settings, which the child always gets.
    settings: &'static [&'static str],
    /// Tokens of a login, withheld when a key is used.
    login_tokens: &'static [&'static str],
    /// Billed credentials besides the key, withheld once `auth` is set.
    other_keys: &'static [&'static str],
}

struct Job<'a> {
    request: &'a Request,
    scratch: &'a Scratch,
    model: Option<&'a str>,
    base_url: Option<&'a str>,
    /// The key must be used, even if the program has a login.
    insists_on_key: bool,
    timeout: Duration,
    usd_left: f64,
}

fn driver(vendor: Vendor) -> &'static dyn Driver {
    match vendor {
        Vendor::Claude => &claude::Claude,
        Vendor::Codex => &codex::Codex,
        Vendor::Gemini => &gemini::Gemini,
        Vendor::Agy => &agy::Agy,
    }
}

/// Variables besides the key that hold a secret of this vendor's.
pub(super) fn credential_variables(vendor: Vendor) -> Vec<&'static str> {
    let facts = driver(vendor).facts();
    [facts.login_tokens, facts.other_keys].concat()
}

#[derive(Clone)]
pub(super) struct CliEngine {
    spec: EngineSpec,
    cli: CliSpec,
    environment: Arc<Environment>,
    learnt: Arc<Learnt>,
}

#[derive(Default)]
struct Learnt {
    has_login: OnceCell<bool>,
    version_sought: OnceLock<()>,
    version: OnceLock<String>,
}

#[async_trait]
impl Engine for CliEngine {
    async fn call(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        let program = self.program()?;
        self.seek_version();
        let key = turn.stop.run_until_cancelled(self.key_variable()).await.ok_or_else(Failure::cancelled)??;
        let scratch = Scratch::new()?;
        let mut invocation = self.invocation(program, key, &scratch);
        let job = Job {
            request,
            scratch: &scratch,
            model: self.spec.model.as_deref(),
            base_url: self.cli.base_url.as_ref().map(|url| url.as_str().trim_end_matches('/')),
            insists_on_key: key.is_some(),
            timeout: self.spec.timeout,
            usd_left: turn.usd_left,
        };
        self.driver().prepare(&job, &mut invocation)?;
        let output = invocation.run(&turn.stop).await?;
        self.driver().interpret(&output).map_err(|failure| match failure.kind {
            FailureKind::Auth => failure.cure(self.login_cure(key)),
            _ => failure,
        })
    }

    fn version(&self) -> Option<String> {
        self.learnt.version.get().cloned()
    }
}

impl CliEngine {
    pub(super) fn new(spec: &EngineSpec, cli: &CliSpec, environment: Arc<Environment>) -> Self {
        Self { spec: spec.clone(), cli: cli.clone(), environment, learnt: Arc::default() }
    }

    fn driver(&self) -> &'static dyn Driver {
        driver(self.cli.vendor)
    }

    fn program(&self) -> Result<PathBuf, Failure> {
        self.environment.find_cli(&self.cli.program).map_err(|failure| match self.driver().facts().npm_package {
            Some(package) => failure.cure(format!("run `npm install -g {package}`")),
            None => failure.cure("install it as its vendor describes"),
        })
    }

    fn invocation(&self, program: PathBuf, key_variable: Option<&str>, scratch: &Scratch) -> Invocation {
        let facts = self.driver().facts();
        let login_tokens = facts.login_tokens.iter().filter(|_| key_variable.is_none());
        let other_keys = facts.other_keys.iter().filter(|_| self.cli.auth.is_none());
        let vendor = facts.settings.iter().chain(login_tokens).chain(other_keys).copied();
        let variables =
            self.environment.for_child(&program, vendor.chain(self.spec.pass_env.iter().map(String::as_str)));
        let mut invocation = Invocation::new(program, variables, &scratch.empty_dir());
        let key = key_variable.and_then(|name| self.environment.get(name));
        if let (Some(name), Some(key)) = (self.cli.vendor.key_variables().first(), key) {
            invocation.set(name, key);
        }
        invocation
    }

    /// The variable whose key the program is given, or `None` for the login.
    async fn key_variable(&self) -> Result<Option<&str>, Failure> {
        let names = &self.cli.key_variables;
        let set = names.iter().map(String::as_str).find(|name| self.environment.get(name).is_some());
        match (self.cli.auth, set) {
            (Some(Auth::Login), _) | (None, None) => Ok(None),
            (Some(Auth::Key), None) => {
                let failure = Failure::new(FailureKind::Auth, "it is set to use a key, and there is none");
                Err(failure.cure(format!("put a key in {}", names.join(" or "))))
            }
            (None, Some(_)) if !self.cli.prefers_key() && self.has_login().await? => Ok(None),
            (_, Some(name)) => Ok(Some(name)),
        }
    }

    async fn has_login(&self) -> Result<bool, Failure> {
        let check = || async { Ok(self.ask_about_login().await?.unwrap_or(true)) };
        self.learnt.has_login.get_or_try_init(check).await.copied()
    }

    /// `None` when the program has no way to tell.
    async fn ask_about_login(&self) -> Result<Option<bool>, Failure> {
        let scratch = Scratch::new()?;
        let mut invocation = self.invocation(self.program()?, None, &scratch);
        if !self.driver().prepare_login_check(&scratch, &mut invocation) {
            return Ok(None);
        }
        Ok(Some(self.driver().is_logged_in(&invocation.probe().await?)))
    }

    fn login_cure(&self, key_variable: Option<&str>) -> String {
        key_variable.map_or(self.driver().facts().how_to_log_in.to_owned(), |name| format!("check the key in {name}"))
    }

    /// Describes the credential that a call would use.
    pub(super) async fn check_login(&self) -> Result<String, Failure> {
        self.program()?;
        if let Some(name) = self.key_variable().await? {
            return Ok(format!("the key in {name}"));
        }
        match self.ask_about_login().await? {
            Some(true) => Ok("logged in".into()),
            Some(false) => Err(Failure::new(FailureKind::Auth, "").cure(self.login_cure(None))),
            None => Ok("unknown until the first call".into()),
        }
    }

    /// In the background, so that no review waits for it.
    fn seek_version(&self) {
        if self.learnt.version_sought.set(()).is_ok() {
            let engine = self.clone();
            tokio::spawn(async move { engine.find_version().await.map(|version| engine.learnt.version.set(version)) });
        }
    }

    pub(super) async fn find_version(&self) -> Option<String> {
        let program = self.program().ok()?;
        // Starting Gemini CLI only to ask it takes seconds.
        if let Some(version) = self.driver().facts().npm_package.and_then(|package| npm_version(&program, package)) {
            return Some(version);
        }
        let scratch = Scratch::new().ok()?;
        let variables = self.environment.for_child(&program, []);
        let mut invocation = Invocation::new(program, variables, &scratch.empty_dir());
        invocation.args(["--version"]);
        let output = invocation.probe().await.ok().filter(|output| output.status.success())?;
        let version = output.stdout.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        Some(text::shorten(version, 40).into_owned())
    }
}

fn npm_version(program: &Path, package: &str) -> Option<String> {
    let real = program.canonicalize().ok()?;
    let root = real.ancestors().find(|folder| folder.ends_with(package))?;
    let manifest: Value = serde_json::from_slice(&file::read(&root.join("package.json"), MIB).ok()?).ok()?;
    manifest["version"].as_str().map(str::to_owned)
}

/// The lines of `output` that are JSON.
fn json_lines(output: &str) -> impl DoubleEndedIterator<Item = Value> {
    output.lines().filter_map(|line| serde_json::from_str(line).ok())
}
