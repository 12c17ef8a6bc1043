//! OpenAI's Chat Completions API, which most other servers speak too.

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use async_trait::async_trait;
use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};

use super::http::{self, Endpoint, Rejection};
use super::tools::{self, ToolCall};
use super::{Dialect, Query, Said, Tools, cut_off, list, no_completion};
use crate::engine::Failure;
use crate::engine::request::total;
use crate::model::{FailureKind, Role, Usage};

pub(super) struct ChatCompletions;

#[async_trait]
impl Dialect for ChatCompletions {
    async fn send(&self, endpoint: &Endpoint, query: &Query<'_>) -> Result<Value, Rejection> {
        client(endpoint).chat().create_byot(body(endpoint, query)).await.map_err(|error| {
            let other = |cause: String| Failure::new(FailureKind::Failed, cause).into();
            match error {
                OpenAIError::Boxed(cause) => {
                    cause.downcast().map_or_else(|cause| other(cause.to_string()), |ours| *ours)
                }
                cause => other(cause.to_string()),
            }
        })
    }

    fn usage(&self, response: &Value) -> Usage {
        let usage = &response["usage"];
        Usage {
            input_tokens: total(usage, &["prompt_tokens"]),
            output_tokens: total(usage, &["completion_tokens"]),
            // OpenRouter reports it.
            usd: usage["cost"].as_f64().filter(|usd| *usd >= 0.0),
        }
    }

    fn read(&self, response: &Value, _: Role) -> Result<Said, Failure> {
        let choice = &response["choices"][0];
        let message = &choice["message"];
        let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        match (choice["finish_reason"].as_str(), refusal) {
            (Some("length"), _) => return Err(cut_off(&message["content"])),
            (Some("error"), _) => return Err(no_completion(choice)),
            (_, Some(cause)) | (Some(cause @ "content_filter"), _) => {
                return Err(Failure::new(FailureKind::Declined, cause));
            }
            _ if !message.is_object() => return Err(no_completion(response)),
            _ => {}
        }
        let calls: Vec<ToolCall> = list(&message["tool_calls"]).iter().map(tool_call).collect();
        if !calls.is_empty() {
            return Ok(Said::ToolCalls { message: message.clone(), calls });
        }
        let parts = || list(&message["content"]).iter().filter_map(|part| part["text"].as_str()).collect();
        Ok(Said::Answer(message["content"].as_str().map_or_else(parts, str::to_owned)))
    }

    fn tool_results(&self, results: Vec<(ToolCall, String)>) -> Vec<Value> {
        results
            .into_iter()
            .map(|(call, text)| json!({"role": "tool", "tool_call_id": call.id, "content": text}))
            .collect()
    }

    fn list_models(&self, endpoint: &Endpoint) -> reqwest::RequestBuilder {
        let request = endpoint.client.get(format!("{}/models", endpoint.base_url));
        endpoint.key.iter().fold(request, reqwest::RequestBuilder::bearer_auth)
    }
}

/// The library's own transport retries without a cap and drops the headers of errors, and its
/// defaults come from `OPENAI_*` variables, so both are replaced.
fn client(endpoint: &Endpoint) -> Client<OpenAIConfig> {
    let key = endpoint.key.as_deref().unwrap_or_default();
    let config =
        OpenAIConfig::new().with_api_base(&endpoint.base_url).with_api_key(key).with_org_id("").with_project_id("");
    let (client, has_key) = (endpoint.client.clone(), endpoint.key.is_some());
    let transport = tower::service_fn(move |factory: HttpRequestFactory| {
        let client = client.clone();
        async move {
            let mut request = factory.build().await?;
            if !has_key {
                request.headers_mut().remove(AUTHORIZATION);
            }
            let body =
                http::execute(&client, request).await.map_err(|rejection| OpenAIError::Boxed(rejection.into()))?;
            Ok::<_, OpenAIError>(reqwest::Response::from(::http::Response::new(body.to_string())))
        }
    });
    Client::build(endpoint.client.clone(), config).with_http_service(transport)
}

fn body(endpoint: &Endpoint, query: &Query<'_>) -> Value {
    let messages = [&[json!({"role": "user", "content": query.prompt})], query.history].concat();
    let mut body = json!({"model": query.model, "messages": messages});
    if let Some(schema) = &query.schema {
        let format = json!({"name": query.role, "strict": true, "schema": schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    if query.tools != Tools::Absent {
        body["tools"] =
            tools::declarations("parameters").map(|tool| json!({"type": "function", "function": tool})).collect();
    }
    if query.tools == Tools::Withdrawn {
        body["tool_choice"] = "none".into();
    }
    if let Some(tokens) = query.max_output_tokens {
        // OpenAI refuses the old name, and many other servers ignore the new one.
        let is_openai = endpoint.base_url.starts_with("https://api.openai.com");
        body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = tokens.into();
    }
    body
}

fn tool_call(call: &Value) -> ToolCall {
    let arguments = &call["function"]["arguments"];
    let decoded = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
    ToolCall::new(&call["id"], &call["function"]["name"], decoded.as_ref().unwrap_or(arguments))
}
