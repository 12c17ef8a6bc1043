//! Whether an engine is there and ready, found out without spending tokens.

use std::sync::Arc;

use serde::Serialize;

use super::api::ApiEngine;
use super::cli::CliEngine;
use super::environment::Environment;
use crate::config::EngineSpec;
use crate::config::engine::{ApiSpec, Backend, Vendor};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Health {
    pub(crate) ready: bool,
    pub(crate) version: Option<String>,
    /// The credential that a call would use. It is known to exist, not to be valid.
    pub(crate) login: String,
    /// The cause and the cure.
    pub(crate) problem: Option<String>,
}

/// Starts no process and opens no connection.
pub(crate) fn is_present(spec: &EngineSpec) -> bool {
    let environment = Environment::default();
    match &spec.backend {
        Backend::Cli(cli) => environment.find_cli(&cli.program).is_ok() && !spec.lacks_model(),
        Backend::Api(ApiSpec { key_command: Some((program, _)), .. }) => environment.find_command(program).is_ok(),
        Backend::Api(api) => {
            api.key_variable.as_ref().map_or(spec.is_user_defined(), |key| environment.get(key).is_some())
        }
        Backend::Command { program, .. } => environment.find_command(program).is_ok(),
        Backend::Scripted(_) => true,
    }
}

/// Whether this is Gemini CLI with nothing but a personal login, which Google no longer serves.
pub(crate) fn has_doubtful_login(spec: &EngineSpec) -> bool {
    const SERVED: [&str; 4] = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_GENAI_USE_VERTEXAI"];
    let environment = Environment::default();
    spec.is_vendor(Vendor::Gemini)
        && !spec.is_user_defined()
        && SERVED.iter().all(|name| environment.get(name).is_none())
}

/// Why the installed version of a CLI cannot be driven, with the cure. It blocks while the program is asked.
pub(crate) fn unfitness(spec: &EngineSpec) -> Option<String> {
    let Backend::Cli(cli) = &spec.backend else { return None };
    let engine = CliEngine::new(spec, cli, Arc::default());
    // The caller's thread may belong to a runtime, which cannot hold a second one.
    let check = std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        runtime.block_on(engine.check_fitness()).err()
    });
    Some(check.join().ok()??.explained(spec).message)
}

pub(crate) async fn diagnose(spec: &EngineSpec) -> Health {
    let environment = Arc::new(Environment::default());
    let mut limitation = None;
    let (version, login) = match &spec.backend {
        Backend::Cli(cli) => {
            let engine = CliEngine::new(spec, cli, Arc::clone(&environment));
            let (version, fitness, login, sandbox_fault) = tokio::join!(
                engine.find_version(),
                engine.check_fitness(),
                engine.check_login(),
                engine.sandbox_fault()
            );
            limitation =
                sandbox_fault.map(|fault| format!("{} cannot read the repository, because {fault}", spec.name));
            (version, fitness.and(login))
        }
        // Whatever listens on a preset's port is not contacted until the user names the engine.
        Backend::Api(api) if api.is_loopback() && !spec.is_user_defined() => {
            let problem = format!("{0} is not set up: add `engines.{0}` to your configuration", spec.name);
            return Health { ready: false, version: None, login: "none".into(), problem: Some(problem) };
        }
        Backend::Api(api) => (None, ApiEngine::new(spec, api, Arc::clone(&environment), Arc::default()).check().await),
        Backend::Command { program, .. } => {
            (None, environment.find_command(program).map(|_| "the program's own".into()))
        }
        Backend::Scripted(_) => (None, Ok("none needed".into())),
    };
    let explain = |failure| environment.redact_failure(spec, failure).explained(spec).message;
    match login {
        Ok(login) => Health { ready: true, version, login, problem: limitation },
        Err(failure) => Health { ready: false, version, login: "none".into(), problem: Some(explain(failure)) },
    }
}
