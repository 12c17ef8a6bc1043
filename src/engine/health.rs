//! Whether an engine is there and ready, found out without spending tokens.

use std::sync::Arc;

use serde::Serialize;

use super::api::ApiEngine;
use super::cli::CliEngine;
use super::environment::Environment;
use crate::config::EngineSpec;
use crate::config::engine::Backend;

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
        Backend::Cli(cli) => environment.find_cli(&cli.program).is_ok(),
        Backend::Api(api) => {
            api.key_variable.as_ref().map_or(spec.is_user_defined(), |key| environment.get(key).is_some())
        }
        Backend::Command { program, .. } => environment.find_command(program).is_ok(),
        Backend::Scripted(_) => true,
    }
}

pub(crate) async fn diagnose(spec: &EngineSpec) -> Health {
    let environment = Arc::new(Environment::default());
    let (version, login) = match &spec.backend {
        Backend::Cli(cli) => {
            let engine = CliEngine::new(spec, cli, Arc::clone(&environment));
            tokio::join!(engine.find_version(), engine.check_login())
        }
        // Whatever listens on a preset's port is not contacted until the user names the engine.
        Backend::Api(api) if api.is_loopback() && !spec.is_user_defined() => {
            let problem = format!("{0} is not set up: add `engines.{0}` to your configuration", spec.name);
            return Health { ready: false, version: None, login: "none".into(), problem: Some(problem) };
        }
        Backend::Api(api) => (None, ApiEngine::new(spec, api, Arc::clone(&environment)).check().await),
        Backend::Command { program, .. } => {
            (None, environment.find_command(program).map(|_| "the program's own".into()))
        }
        Backend::Scripted(_) => (None, Ok("none needed".into())),
    };
    let explain = |failure| environment.redact_failure(spec, failure).explained(spec).message;
    match login {
        Ok(login) => Health { ready: true, version, login, problem: None },
        Err(failure) => Health { ready: false, version, login: "none".into(), problem: Some(explain(failure)) },
    }
}
