//! The vendors' command-line agents: headless, read-only, and loading nothing from the change.

mod agy;
mod claude;
mod codex;
mod codex_skills;
mod copilot;
mod driver;
mod fitness;
mod gemini;
mod opencode;
mod provider;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use tokio::sync::OnceCell;

use self::driver::{Driver, Job, driver};
use self::provider::OwnProvider;
use super::environment::{Environment, names_a_secret};
use super::process::{Invocation, Scratch};
use super::{Engine, Failure, Reply, Request, Turn};
use crate::config::EngineSpec;
use crate::config::engine::{Auth, CliSpec, Effort, Vendor, family_of};
use crate::model::{FailureKind, Limitation, text};
use crate::sys::task;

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
    sandbox_fault: OnceCell<Option<String>>,
    version_sought: OnceLock<()>,
    version: OnceLock<String>,
}

#[async_trait]
impl Engine for CliEngine {
    async fn call(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        self.program()?;
        self.seek_version();
        let effort = self.spec.effort(turn.effort);
        let mut reply = match self.run(request, turn, effort).await {
            Err(failure) if effort.is_some() && refuses_effort(&failure) => {
                let cause = text::one_line(&self.environment.redact(&self.spec, &failure.message));
                let what = format!(
                    "was given no effort, because it refused one ({}): set `effort: default` in `engines.{}`",
                    text::shorten(&cause, 300),
                    self.spec.name
                );
                let mut reply = self.run(request, turn, None).await?;
                reply.limitations.push(Limitation::Other(what));
                reply
            }
            outcome => outcome?,
        };
        if request.snapshot().is_some() {
            let fault = turn.stop.run_until_cancelled(self.sandbox_fault()).await.flatten();
            reply.limitations.extend(fault.map(|fault| Limitation::Repository(fault.to_owned())));
        }
        Ok(reply)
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

    async fn run(&self, request: &Request, turn: &Turn<'_>, effort: Option<Effort>) -> Result<Reply, Failure> {
        self.check_model()?;
        let key = turn.stop.run_until_cancelled(self.key_variable()).await.ok_or_else(Failure::cancelled)??;
        let provider = self.own_provider();
        let scratch = Scratch::new()?;
        let mut invocation = self.invocation(self.program()?, key, &scratch);
        for (name, value) in provider.iter().flat_map(|provider| &provider.variables) {
            invocation.set(name, value);
            if names_a_secret(name) {
                self.environment.conceal(value);
            }
        }
        let job = Job {
            request,
            scratch: &scratch,
            model: self.spec.model.as_deref().or(provider.as_ref().and_then(|provider| provider.model.as_deref())),
            effort,
            base_url: self.cli.base_url.as_ref().map(|url| url.as_str().trim_end_matches('/')),
            key: key.and_then(|name| self.environment.get(name)),
            provider_settings: provider.as_ref().map(|provider| provider.settings.as_slice()).unwrap_or_default(),
            timeout: self.spec.timeout,
            usd_left: turn.usd_left,
        };
        self.driver().prepare(&job, &mut invocation)?;
        let output = invocation.run(&turn.stop).await?;
        let mut reply = self.driver().interpret(&output).map_err(|failure| match (failure.kind, &provider) {
            (FailureKind::Auth, Some(provider)) => {
                failure.cure(format!("check the provider in {}", provider.file.display()))
            }
            (FailureKind::Auth, None) => failure.cure(self.login_cure(key)),
            _ if fitness::is_usage_error(&output.stderr) => failure.cure(self.driver().facts().how_to_update()),
            _ => failure,
        })?;
        self.driver().complete(&scratch, &mut reply);
        reply.model = reply.model.or(job.model.map(str::to_owned));
        reply.limitations.extend(provider.as_ref().and_then(|provider| self.foreign_model(provider)));
        Ok(reply)
    }

    /// Votes are counted by family, so a model of another one must not pass unnoticed.
    fn foreign_model(&self, provider: &OwnProvider) -> Option<Limitation> {
        let model = provider.model.as_ref().filter(|_| self.spec.model.is_none())?;
        let family = family_of(model).filter(|family| *family != self.spec.family)?;
        Some(Limitation::Other(format!(
            "is counted as {}, but its own settings run {model}, which is {family}: set `model` in `engines.{}`",
            self.spec.family, self.spec.name
        )))
    }

    fn check_model(&self) -> Result<(), Failure> {
        if self.spec.lacks_model() {
            let cure = format!("set `engines.{}.model`, in the form provider/model", self.spec.name);
            return Err(Failure::new(FailureKind::Failed, "it has no model").cure(cure));
        }
        Ok(())
    }

    /// An `auth` or a `base_url` in Tribunal's configuration comes first.
    fn own_provider(&self) -> Option<OwnProvider> {
        if self.cli.auth.is_some() || self.cli.base_url.is_some() {
            return None;
        }
        self.driver().own_provider(&self.environment)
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
        self.check_model()?;
        if let Some(provider) = self.own_provider() {
            return Ok(format!("the provider in {}", provider.file.display()));
        }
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
            task::spawn(async move { engine.find_version().await.map(|version| engine.learnt.version.set(version)) });
        }
    }
}

/// An old version lacks the flag, and a model that does not think refuses the setting.
fn refuses_effort(failure: &Failure) -> bool {
    let words = failure.message.to_lowercase();
    failure.kind == FailureKind::Failed
        && ["effort", "thinking level", "thinking_level"].iter().any(|it| words.contains(it))
}
