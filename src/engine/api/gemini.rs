//! Google's Gemini API.

use async_trait::async_trait;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::http::{Endpoint, Rejection};
use super::tools::{self, ToolCall};
use super::{Dialect, Query, Said, Tools, cut_off, list, no_completion};
use crate::engine::Failure;
use crate::engine::request::total;
use crate::model::{FailureKind, Role, Usage};

const KEY_HEADER: &str = "x-goog-api-key";

pub(super) struct GenerateContent;

#[async_trait]
impl Dialect for GenerateContent {
    async fn send(&self, endpoint: &Endpoint, query: &Query<'_>) -> Result<Value, Rejection> {
        let path = format!("models/{}:generateContent", query.model.trim_start_matches("models/"));
        let request = endpoint.client.post(endpoint.versioned("v1beta", &path)).json(&body(query));
        endpoint.fetch(endpoint.keyed(request, KEY_HEADER)).await
    }

    fn usage(&self, response: &Value) -> Usage {
        let usage = &response["usageMetadata"];
        Usage {
            input_tokens: total(usage, &["promptTokenCount"]),
            output_tokens: total(usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
            usd: None,
        }
    }

    fn read(&self, response: &Value, _: Role) -> Result<Said, Failure> {
        let candidate = &response["candidates"][0];
        match (response["promptFeedback"]["blockReason"].as_str(), candidate["finishReason"].as_str()) {
            (Some(reason), _)
            | (_, Some(reason @ ("SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"))) => {
                return Err(Failure::new(FailureKind::Declined, reason));
            }
            (_, Some("MAX_TOKENS")) => return Err(cut_off(&candidate["content"]["parts"])),
            _ if !candidate.is_object() => return Err(no_completion(response)),
            _ => {}
        }
        let parts = list(&candidate["content"]["parts"]);
        let calls = parts.iter().filter_map(|part| part.get("functionCall"));
        let calls: Vec<_> = calls.map(|call| ToolCall::new(&call["id"], &call["name"], &call["args"])).collect();
        if calls.is_empty() {
            let spoken = parts.iter().filter(|part| part["thought"] != true);
            return Ok(Said::Answer(spoken.filter_map(|part| part["text"].as_str()).collect()));
        }
        // The parts go back unchanged, with the signatures of the model's thoughts.
        Ok(Said::ToolCalls { message: json!({"role": "model", "parts": parts}), calls })
    }

    fn tool_results(&self, results: Vec<(ToolCall, String)>) -> Vec<Value> {
        let part = |(call, text): (ToolCall, String)| {
            let mut response = json!({"name": call.name, "response": {"output": text}});
            if !call.id.is_null() {
                response["id"] = call.id;
            }
            json!({"functionResponse": response})
        };
        vec![json!({"role": "user", "parts": results.into_iter().map(part).collect::<Value>()})]
    }

    fn list_models(&self, endpoint: &Endpoint) -> RequestBuilder {
        endpoint.keyed(endpoint.client.get(endpoint.versioned("v1beta", "models")), KEY_HEADER)
    }
}

fn body(query: &Query<'_>) -> Value {
    let contents = [&[json!({"role": "user", "parts": [{"text": query.prompt}]})], query.history].concat();
    let mut body = json!({"contents": contents, "generationConfig": {}});
    if let Some(mut schema) = query.schema.clone() {
        schema["title"] = json!(query.role);
        body["generationConfig"] = json!({"responseMimeType": "application/json", "responseJsonSchema": schema});
    }
    if let Some(tokens) = query.max_output_tokens {
        body["generationConfig"]["maxOutputTokens"] = tokens.into();
    }
    if query.tools != Tools::Absent {
        body["tools"] = json!([{"functionDeclarations": tools::declarations("parameters").collect::<Value>()}]);
    }
    if query.tools == Tools::Withdrawn {
        body["toolConfig"] = json!({"functionCallingConfig": {"mode": "NONE"}});
    }
    body
}
