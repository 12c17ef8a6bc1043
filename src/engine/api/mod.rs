//! Engines behind an HTTP API.

mod anthropic;
mod chat;
mod dialect;
mod features;
mod gemini;
mod http;
mod openai;
mod rejection;
mod responses;
mod signing;
mod stream;
#[cfg(test)]
mod tests;
mod tools;

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde_json::Value;

use self::dialect::{Dialect, Query, Said, Tools};
use self::features::{Feature, Form, Refusals};
pub(super) use self::http::Clients;
use self::http::Endpoint;
use self::signing::Signer;
use super::environment::Environment;
use super::{Content, Engine, Failure, Reply, Request, Turn, schema};
use crate::config::EngineSpec;
use crate::config::engine::{ApiSpec, OpenAiApi, Protocol};
use crate::model::{FailureKind, Limitation, Usage};

/// For a model whose window is not configured. It stays under the 200,000 tokens at which prices rise.
const LONGEST_CONVERSATION: usize = 560_000;

pub(super) struct ApiEngine {
    spec: EngineSpec,
    api: ApiSpec,
    environment: Arc<Environment>,
    signer: Signer,
    clients: Arc<Clients>,
    /// What the server refused in a request that then succeeded in another form.
    refusals: Mutex<Refusals>,
}

/// A request that the server has taken, and its response.
struct Accepted {
    response: Value,
    /// This includes the usage of any response that had to be set aside.
    usage: Usage,
    tools: Tools,
    form: Form,
}

#[async_trait]
impl Engine for ApiEngine {
    async fn call(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        turn.stop.run_until_cancelled(self.converse(request, turn)).await.ok_or_else(Failure::cancelled)?
    }
}

impl ApiEngine {
    pub(super) fn new(spec: &EngineSpec, api: &ApiSpec, environment: Arc<Environment>, clients: Arc<Clients>) -> Self {
        Self {
            spec: spec.clone(),
            api: api.clone(),
            signer: Signer::new(api, &spec.pass_env, Arc::clone(&environment)),
            environment,
            clients,
            refusals: Mutex::default(),
        }
    }

    /// Describes the credential. Only a server on this machine is contacted, to see that it runs.
    pub(super) async fn check(&self) -> Result<String, Failure> {
        let endpoint = self.endpoint().await?;
        if self.api.is_loopback() {
            endpoint.probe(&self.dialect().url(&self.api, "models")).await?;
        }
        Ok(self.api.key_source().unwrap_or("none needed".into()))
    }

    fn dialect(&self) -> &'static dyn Dialect {
        match self.api.protocol {
            Protocol::Anthropic => &anthropic::Messages,
            Protocol::OpenAi(OpenAiApi::Chat) => &chat::ChatCompletions,
            Protocol::OpenAi(OpenAiApi::Responses) => &responses::Responses,
            Protocol::Gemini => &gemini::GenerateContent,
        }
    }

    async fn endpoint(&self) -> Result<Endpoint, Failure> {
        let headers = self.signer.headers().await?;
        let client = self.clients.for_api(&self.api).await?;
        Ok(Endpoint { client, headers, query: self.api.base_url.query().map(str::to_owned) })
    }

    async fn converse(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        let dialect = self.dialect();
        let accepted = match self.negotiate(request, turn).await {
            Err(failure) if failure.kind == FailureKind::Auth && self.signer.forget_key().await => {
                self.negotiate(request, turn).await?
            }
            outcome => outcome?,
        };
        let Accepted { response, usage, tools, .. } = &accepted;
        let said = dialect.read(response, request.question.role()).map_err(|failure| failure.costing(*usage))?;
        let content = match (said, &request.workspace) {
            (Said::Answer(text), _) => Content::Answer(text),
            (Said::ToolCalls { messages, calls }, Some(workspace)) if *tools == Tools::Offered => {
                let results = tools::run(Arc::clone(&workspace.tree), calls, self.room(request, turn)).await?;
                Content::ToolUse([messages, dialect.tool_results(results)].concat())
            }
            (Said::ToolCalls { .. }, _) => {
                let failure = Failure::new(FailureKind::Unusable, "it asked for a tool instead of answering");
                return Err(failure.costing(*usage));
            }
        };
        let model = response["model"].as_str().or(response["modelVersion"].as_str()).map(str::to_owned);
        Ok(Reply { content, usage: *usage, model, limitations: self.limitations(request, turn, &accepted) })
    }

    /// Sends the request again, without whatever the server objects to, until the server takes it.
    async fn negotiate(&self, request: &Request, turn: &Turn<'_>) -> Result<Accepted, Failure> {
        let dialect = self.dialect();
        let endpoint = self.endpoint().await?;
        let mut refusals = self.refusals.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut usage = Usage::default();
        loop {
            let mut form = Form::without(refusals.clone());
            let query = self.query(request, turn, &mut form);
            let body = dialect.body(&query, &mut form);
            match dialect.send(&endpoint, &query, &body).await {
                Ok(response) => {
                    usage = usage + dialect.usage(&response);
                    if form.has(Feature::SchemaWithTools) && chat::schema_has_silenced_tools(&response) {
                        refusals.insert(Feature::SchemaWithTools, String::new());
                        continue;
                    }
                    self.refusals.lock().unwrap_or_else(PoisonError::into_inner).extend(refusals);
                    return Ok(Accepted { response, usage, tools: query.tools, form });
                }
                Err(rejection) => {
                    let Some(feature) = form.to_blame_for(&rejection) else {
                        let usage = usage + *rejection.failure.usage;
                        return Err(rejection.failure.costing(usage));
                    };
                    let cause = self.environment.redact(&self.spec, &rejection.failure.message);
                    tracing::info!(engine = self.spec.name, ?feature, cause, "asking again without a feature");
                    refusals.insert(feature, cause);
                }
            }
        }
    }

    /// The bytes that the results of tools may still add to the conversation.
    fn room(&self, request: &Request, turn: &Turn<'_>) -> usize {
        self.spec.max_prompt_chars().unwrap_or(LONGEST_CONVERSATION).saturating_sub(request.bytes(turn.history))
    }

    /// Why this request may not use tools, whatever the server supports.
    fn bound_on_tools(&self, request: &Request, turn: &Turn<'_>) -> Option<&'static str> {
        if !turn.may_use_tools {
            Some("the caps on calls, tokens and spend left no room for tools; see `budget`")
        } else if self.room(request, turn) < tools::SMALLEST_ROUND {
            Some("its window left no room for tools; see `context_tokens`")
        } else {
            None
        }
    }

    /// Within one conversation, the prompt and the declared tools never change: a server may refuse
    /// the model's signed thoughts if they do, and its cache would be lost.
    fn query<'a>(&'a self, request: &Request, turn: &Turn<'a>, form: &mut Form) -> Query<'a> {
        let is_opening = turn.history.is_empty();
        let schema_last = self.api.schema_last || !form.allows(Feature::SchemaWithTools);
        let must_answer = turn.is_second_try && (schema_last || !is_opening);
        let may_read = request.readable_by(&self.spec).is_some() && self.bound_on_tools(request, turn).is_none();
        let tools = match (may_read && !must_answer, is_opening) {
            (true, true) if form.takes(Feature::Tools) => Tools::Offered,
            (true, false) => Tools::Offered,
            (_, true) => Tools::Absent,
            (false, false) => Tools::Withdrawn,
        };
        let is_apart = schema_last && tools != Tools::Absent;
        let sends_schema = match tools {
            Tools::Offered if is_apart => false,
            _ if is_opening || is_apart => form.takes(Feature::Schema),
            _ => form.keeps(Feature::Schema),
        };
        if sends_schema && is_opening && tools == Tools::Offered && self.api.protocol != Protocol::Anthropic {
            form.takes(Feature::SchemaWithTools);
        }
        let role = request.question.role();
        Query {
            api: &self.api,
            model: self.spec.model.as_deref().unwrap_or_default(),
            role,
            prompt: if sends_schema && !is_apart {
                request.prompt.clone()
            } else {
                schema::appended_to_prompt(request)
            },
            history: turn.history,
            schema: sends_schema.then(|| schema::asked(&request.question)),
            tools,
            effort: self.spec.effort(turn.effort).filter(|_| form.takes(Feature::Effort)),
        }
    }

    fn limitations(&self, request: &Request, turn: &Turn<'_>, accepted: &Accepted) -> Vec<Limitation> {
        let mut limitations = accepted.form.limitations(&self.spec.name);
        let was_meant_to_read = request.readable_by(&self.spec).is_some();
        match (accepted.tools, self.bound_on_tools(request, turn)) {
            (Tools::Withdrawn, Some(bound)) => {
                limitations.push(Limitation::Other(format!("had to stop reading the repository, because {bound}")));
            }
            (Tools::Absent, bound) if was_meant_to_read && !accepted.form.lacks(Feature::Tools) => {
                let why = bound.unwrap_or("its first answer was unusable, and its schema rules out tools");
                limitations.push(Limitation::Repository(why.to_owned()));
            }
            _ => {}
        }
        limitations
    }
}
