//! Anthropic's Messages API.

use async_trait::async_trait;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::http::{Endpoint, Rejection};
use super::tools::{self, ToolCall};
use super::{Dialect, Query, Said, Tools, cut_off, list, no_completion};
use crate::engine::Failure;
use crate::engine::request::total;
use crate::model::{FailureKind, Role, Usage};

/// The API has no default of its own.
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 32_000;

pub(super) struct Messages;

#[async_trait]
impl Dialect for Messages {
    async fn send(&self, endpoint: &Endpoint, query: &Query<'_>) -> Result<Value, Rejection> {
        let request = endpoint.client.post(endpoint.versioned("v1", "messages")).json(&body(query));
        endpoint.fetch(signed(endpoint, request)).await
    }

    fn usage(&self, response: &Value) -> Usage {
        let usage = &response["usage"];
        Usage {
            input_tokens: total(usage, &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]),
            output_tokens: total(usage, &["output_tokens"]),
            usd: None,
        }
    }

    fn read(&self, response: &Value, role: Role) -> Result<Said, Failure> {
        match response["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded") => return Err(cut_off(&response["content"])),
            Some("refusal") => return Err(Failure::new(FailureKind::Declined, "")),
            _ if !response["content"].is_array() => return Err(no_completion(response)),
            _ => {}
        }
        let blocks = list(&response["content"]);
        let uses = || blocks.iter().filter(|block| block["type"] == "tool_use");
        if let Some(answer) = uses().find(|block| block["name"] == role.as_str()) {
            return Ok(Said::Answer(answer["input"].to_string()));
        }
        let calls: Vec<_> = uses().map(|block| ToolCall::new(&block["id"], &block["name"], &block["input"])).collect();
        if calls.is_empty() {
            return Ok(Said::Answer(blocks.iter().filter_map(|block| block["text"].as_str()).collect()));
        }
        Ok(Said::ToolCalls { message: json!({"role": "assistant", "content": blocks}), calls })
    }

    fn tool_results(&self, results: Vec<(ToolCall, String)>) -> Vec<Value> {
        let block =
            |(call, text): (ToolCall, String)| json!({"type": "tool_result", "tool_use_id": call.id, "content": text});
        vec![json!({"role": "user", "content": results.into_iter().map(block).collect::<Value>()})]
    }

    fn list_models(&self, endpoint: &Endpoint) -> RequestBuilder {
        signed(endpoint, endpoint.client.get(endpoint.versioned("v1", "models")))
    }
}

fn signed(endpoint: &Endpoint, request: RequestBuilder) -> RequestBuilder {
    endpoint.keyed(request, "x-api-key").header("anthropic-version", "2023-06-01")
}

/// The schema is that of a tool named after the role. Its use is asked for and not forced, since
/// forcing it rules out thinking; an answer in plain text is read as well.
fn body(query: &Query<'_>) -> Value {
    let messages = [&[json!({"role": "user", "content": query.prompt})], query.history].concat();
    let max_tokens = query.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS);
    let mut body = json!({"model": query.model, "max_tokens": max_tokens, "messages": messages});
    let mut declared = Vec::new();
    if let Some(schema) = &query.schema {
        declared.push(json!({"name": query.role, "description": "Gives your final answer.", "input_schema": schema}));
        body["system"] = format!("Give your final answer by calling the `{}` tool.", query.role).into();
    }
    if query.tools != Tools::Absent {
        declared.extend(tools::declarations("input_schema"));
    }
    if !declared.is_empty() {
        body["tools"] = declared.into();
    }
    if query.tools == Tools::Withdrawn {
        body["tool_choice"] = json!({"type": "none"});
        body["system"] = "No more tools can be used. Give your final answer now, as JSON text.".into();
    }
    body
}
