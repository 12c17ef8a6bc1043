//! Describes the routes in OpenAPI 3.1, from their handlers' types. The daemon serves the file that this writes.

use axum::http::StatusCode;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::access::{SessionView, SignIn};
use super::route::{Payload, Route, has_body};
use crate::model::wire::ErrorBody;

#[test]
fn the_published_description_is_current() {
    crate::testing::assert_published("docs/openapi.json", &crate::report::json(&description()));
}

fn description() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut types = settings.into_generator();
    let error = json!({"description": "What went wrong", "content": as_json(types.subschema_for::<ErrorBody>())});
    let session = json!({"200": {"description": "The session", "content": as_json(types.subschema_for::<SessionView>())}, "default": error});
    let mut paths = json!({
        "/healthz": {"get": {"summary": "Whether jobs are taken", "security": [],
            "responses": {"200": {"description": "They are"}, "503": {"description": "The daemon is draining, or the store is held up"}}}},
        "/session": {
            "post": {"summary": "Trade a token for a session cookie", "security": [], "responses": session,
                "requestBody": {"required": true, "content": as_json(types.subschema_for::<SignIn>())}},
            "get": {"summary": "Who is signed in", "responses": session},
            "delete": {"summary": "Sign out", "responses": {"204": {"description": "Signed out"}, "default": error}},
        },
    });
    paths[super::webhooks::PATH] = json!({"post": {"summary": "Take a forge's signed webhook", "security": [],
        "parameters": [{"name": "name", "in": "path", "required": true, "schema": {"type": "string"}}],
        "responses": {"202": {"description": "It is on disk"}, "200": {"description": "It was ignored"}, "default": error}}});
    for route in super::routes() {
        let mut operation = operation(&route, &mut types);
        operation["responses"]["default"] = error.clone();
        paths[route.path][route.method.as_str().to_lowercase()] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Tribunal", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": types.take_definitions(true), "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}

fn as_json(schema: impl Into<Value>) -> Value {
    json!({"application/json": {"schema": schema.into()}})
}

fn operation(route: &Route, types: &mut SchemaGenerator) -> Value {
    let in_path = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<Value> = in_path
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
        .collect();
    let mut operation = json!({"summary": route.summary, "security": [{"token": route.scopes}]});
    let mut response = json!({"description": route.status.canonical_reason()});
    match route.payload {
        Payload::Other(media_type) => response["content"] = json!({media_type: {}}),
        Payload::Json { input, output } => {
            let input = input(types).to_value();
            if has_body(&route.method) {
                operation["requestBody"] = json!({"content": as_json(input)});
            } else {
                let fields = input["properties"].as_object().into_iter().flatten();
                parameters.extend(fields.map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema})));
            }
            if route.status != StatusCode::NO_CONTENT {
                response["content"] = as_json(output(types));
            }
        }
    }
    if route.path == "/v1/reviews" && has_body(&route.method) {
        parameters.push(json!({"name": super::jobs::IDEMPOTENCY_KEY, "in": "header", "schema": {"type": "string"}}));
    }
    if route.path == "/v1/schedules/{name}" && has_body(&route.method) {
        let header = |name| json!({"name": name, "in": "header", "schema": {"type": "string"}});
        parameters.extend(["If-Match", "If-None-Match"].map(header));
    }
    operation["parameters"] = parameters.into();
    operation["responses"] = json!({route.status.as_str(): response});
    operation
}
