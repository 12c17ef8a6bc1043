//! Engines behind an HTTP API.

mod anthropic;
mod gemini;
mod http;
mod openai;
#[cfg(test)]
mod tests;
mod tools;

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::OnceCell;

use self::http::{Endpoint, Rejection};
use self::tools::ToolCall;
use super::environment::Environment;
use super::{Content, Engine, Failure, Reply, Request, Turn, schema};
use crate::config::EngineSpec;
use crate::config::engine::{ApiSpec, Protocol};
use crate::model::{FailureKind, Role, Usage};

/// One vendor's wire format.
#[async_trait]
trait Dialect: Sync {
    async fn send(&self, endpoint: &Endpoint, query: &Query<'_>) -> Result<Value, Rejection>;

    fn usage(&self, response: &Value) -> Usage;

    fn read(&self, response: &Value, role: Role) -> Result<Said, Failure>;

    /// The messages that hand the results of tools back to the model.
    fn tool_results(&self, results: Vec<(ToolCall, String)>) -> Vec<Value>;

    /// A request that needs the key and costs nothing.
    fn list_models(&self, endpoint: &Endpoint) -> reqwest::RequestBuilder;
}

struct Query<'a> {
    model: &'a str,
    role: Role,
    prompt: String,
    history: &'a [Value],
    /// `None` when it is in the prompt.
    schema: Option<Value>,
    tools: Tools,
    max_output_tokens: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tools {
    Absent,
    Offered,
    /// Declared, because the history uses them, but not to be called again.
    Withdrawn,
}

enum Said {
    Answer(String),
    ToolCalls { message: Value, calls: Vec<ToolCall> },
}

/// The optional parts of a request, which not every server supports.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Features {
    schema: bool,
    tools: bool,
}

impl Features {
    const BEST_FIRST: [Self; 4] = [
        Self { schema: true, tools: true },
        Self { schema: true, tools: false },
        Self { schema: false, tools: true },
        Self { schema: false, tools: false },
    ];
}

pub(super) struct ApiEngine {
    api: ApiSpec,
    model: String,
    max_prompt_chars: Option<usize>,
    environment: Arc<Environment>,
    endpoint: OnceCell<Endpoint>,
    /// Refused by the server, for a request that then succeeded in a plainer form.
    unsupported: Mutex<Vec<Features>>,
}

#[async_trait]
impl Engine for ApiEngine {
    async fn call(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        turn.stop.run_until_cancelled(self.converse(request, turn)).await.ok_or_else(Failure::cancelled)?
    }
}

impl ApiEngine {
    pub(super) fn new(spec: &EngineSpec, api: &ApiSpec, environment: Arc<Environment>) -> Self {
        Self {
            api: api.clone(),
            model: spec.model.clone().unwrap_or_default(),
            max_prompt_chars: spec.max_prompt_chars(),
            environment,
            endpoint: OnceCell::new(),
            unsupported: Mutex::default(),
        }
    }

    /// Describes the credential. Only a server on this machine is contacted, to see that it runs.
    pub(super) async fn check(&self) -> Result<String, Failure> {
        let endpoint = self.endpoint().await?;
        if self.api.is_loopback() {
            endpoint.probe(self.dialect().list_models(endpoint)).await?;
        }
        Ok(self.api.key_variable.as_ref().map_or("none needed".into(), |name| format!("the key in {name}")))
    }

    fn dialect(&self) -> &'static dyn Dialect {
        match self.api.protocol {
            Protocol::Anthropic => &anthropic::Messages,
            Protocol::OpenAi => &openai::ChatCompletions,
            Protocol::Gemini => &gemini::GenerateContent,
        }
    }

    async fn endpoint(&self) -> Result<&Endpoint, Failure> {
        self.endpoint.get_or_try_init(|| Endpoint::open(&self.api, &self.environment)).await
    }

    async fn converse(&self, request: &Request, turn: &Turn<'_>) -> Result<Reply, Failure> {
        let dialect = self.dialect();
        let (response, tools) = self.negotiate(request, turn).await?;
        let usage = dialect.usage(&response);
        let said = dialect.read(&response, request.question.role()).map_err(|failure| failure.costing(usage))?;
        let content = match (said, &request.workspace) {
            (Said::Answer(text), _) => Content::Answer(text),
            (Said::ToolCalls { message, calls }, Some(workspace)) if tools == Tools::Offered => {
                let results = tools::run(Arc::clone(&workspace.tree), calls).await?;
                Content::ToolUse([vec![message], dialect.tool_results(results)].concat())
            }
            (Said::ToolCalls { .. }, _) => {
                return Err(
                    Failure::new(FailureKind::Unusable, "it asked for a tool instead of answering").costing(usage)
                );
            }
        };
        let model = response["model"].as_str().or(response["modelVersion"].as_str()).map(str::to_owned);
        Ok(Reply { content, usage, model })
    }

    /// Sends the request in ever plainer forms until the server accepts one.
    async fn negotiate(&self, request: &Request, turn: &Turn<'_>) -> Result<(Value, Tools), Failure> {
        let endpoint = self.endpoint().await?;
        let wanted = self.tools_wanted(request, turn);
        let unsupported = self.unsupported.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut forms: Vec<Features> = Features::BEST_FIRST.into();
        forms.retain(|form| if form.tools { wanted != Tools::Absent } else { turn.history.is_empty() });
        let plainest = forms.pop().unwrap_or(Features { schema: false, tools: true });
        forms.retain(|form| !unsupported.contains(form));

        let mut refused = Vec::new();
        loop {
            let form = forms.iter().copied().find(|form| !refused.contains(form)).unwrap_or(plainest);
            let query = self.query(request, turn, form.schema, if form.tools { wanted } else { Tools::Absent });
            match self.dialect().send(endpoint, &query).await {
                Ok(response) => {
                    self.unsupported.lock().unwrap_or_else(PoisonError::into_inner).extend(refused);
                    return Ok((response, query.tools));
                }
                Err(rejection) if form == plainest || !rejection.may_be_about_features() => {
                    return Err(rejection.failure);
                }
                Err(rejection) if rejection.blames_schema_alone() && form.schema => {
                    refused.extend(forms.iter().filter(|form| form.schema));
                }
                Err(_) => refused.push(form),
            }
        }
    }

    fn tools_wanted(&self, request: &Request, turn: &Turn<'_>) -> Tools {
        let used = request.bytes(turn.history);
        let has_room = self.max_prompt_chars.is_none_or(|limit| used + tools::BYTES_PER_ROUND <= limit);
        if self.api.tools && request.workspace.is_some() && turn.may_use_tools && has_room {
            Tools::Offered
        } else if turn.history.is_empty() {
            Tools::Absent
        } else {
            Tools::Withdrawn
        }
    }

    fn query<'a>(&'a self, request: &Request, turn: &Turn<'a>, takes_schema: bool, tools: Tools) -> Query<'a> {
        let role = request.question.role();
        Query {
            model: &self.model,
            role,
            prompt: if takes_schema { request.prompt.clone() } else { schema::appended_to_prompt(request) },
            history: turn.history,
            schema: takes_schema.then(|| schema::of(role)),
            tools,
            max_output_tokens: self.api.max_output_tokens.map(u32::from),
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn cut_off(said: &Value) -> Failure {
    let fragment = said.as_str().map_or_else(|| said.to_string(), str::to_owned);
    Failure::new(FailureKind::Truncated, "it reached its limit on tokens").with_fragment(fragment)
}

/// For a successful status with a body that holds no completion.
fn no_completion(response: &Value) -> Failure {
    match &response["error"] {
        Value::Null => Failure::new(FailureKind::Failed, "the server's reply is not in this API's format"),
        error => http::failure_in(error["code"].as_u64(), &response.to_string()),
    }
}
