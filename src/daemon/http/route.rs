//! One route: its scope, its handler, and the types that describe it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Query, RawPathParams, Request, State};
use axum::handler::Handler;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Json, Router};
use futures::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::config::file::MIB;
use crate::daemon::problem::{Outcome, Problem};
use crate::daemon::{Blocking, Daemon};
use crate::model::{Error, Grant, Permission, text};

const BODY_DEADLINE: Duration = Duration::from_secs(30);
pub(super) const SMALL_BODY: usize = 64 * 1024;
const MAX_BODY: usize = 16 * MIB;

type Answer = dyn Fn(&Call, &Uri, &[u8]) -> Outcome<Response> + Send + Sync;
#[cfg(test)]
type Describe = fn(&mut schemars::SchemaGenerator) -> schemars::Schema;

// A test writes the OpenAPI description, so the program itself is built without the schemas of its types.
#[cfg(test)]
use schemars::JsonSchema as Described;
#[cfg(not(test))]
pub(super) trait Described {}
#[cfg(not(test))]
impl<T> Described for T {}

#[cfg_attr(not(test), expect(dead_code, reason = "only the description reads it"))]
pub(super) enum Payload {
    Json {
        #[cfg(test)]
        input: Describe,
        #[cfg(test)]
        output: Describe,
    },
    /// Its media type.
    Other(&'static str),
}

#[cfg_attr(not(test), expect(dead_code, reason = "only the description reads some fields"))]
pub(super) struct Route {
    pub(super) method: Method,
    pub(super) path: &'static str,
    /// A token must have all of these.
    pub(super) scopes: Vec<Permission>,
    pub(super) status: StatusCode,
    pub(super) summary: &'static str,
    pub(super) payload: Payload,
    handler: MethodRouter<Arc<Daemon>>,
}

/// A request, as a handler sees it.
pub(super) struct Call {
    pub(super) daemon: Arc<Daemon>,
    /// The name of the token.
    pub(super) actor: String,
    /// The parameter in the path, if it has one.
    pub(super) id: String,
    pub(super) headers: HeaderMap,
}

/// `line` is a method and a path, as in `GET /v1/reviews/{id}`.
fn parse(line: &'static str) -> (Method, MethodFilter, &'static str) {
    let (method, path) = line.split_once(' ').expect("a route has a method and a path");
    let method: Method = method.parse().expect("a route has a known method");
    (method.clone(), method.try_into().expect("a route has a known method"), path)
}

pub(super) fn has_body(method: &Method) -> bool {
    matches!(*method, Method::POST | Method::PUT)
}

impl Route {
    /// The input is the body of a `POST` or `PUT`, and otherwise the query. The handler may block.
    pub(super) fn json<I, O>(
        line: &'static str,
        permission: Permission,
        status: StatusCode,
        summary: &'static str,
        handler: fn(&Call, I) -> Outcome<O>,
    ) -> Self
    where
        I: DeserializeOwned + Described + Send + 'static,
        O: Serialize + Described + 'static,
    {
        let (method, filter, path) = parse(line);
        let has_body = has_body(&method);
        let answer = move |call: &Call, uri: &Uri, body: &[u8]| {
            let input = match has_body {
                true => parse_body(body)?,
                false => Query::try_from_uri(uri).map_err(|it| Error::input(it.body_text()))?.0,
            };
            json_response(status, serde_json::to_vec(&handler(call, input)?))
        };
        let payload = Payload::Json {
            #[cfg(test)]
            input: I::json_schema,
            #[cfg(test)]
            output: schemars::SchemaGenerator::subschema_for::<O>,
        };
        let handler = serve(filter, Arc::new(answer));
        Self { method, path, scopes: vec![permission], status, summary, payload, handler }
    }

    /// A route for reading whose answer is not one JSON value of a known type.
    pub(super) fn other<T: 'static>(
        line: &'static str,
        media_type: &'static str,
        summary: &'static str,
        handler: impl Handler<T, Arc<Daemon>>,
    ) -> Self {
        let (method, filter, path) = parse(line);
        let (scopes, payload) = (vec![Permission::Read], Payload::Other(media_type));
        Self { method, path, scopes, status: StatusCode::OK, summary, payload, handler: on(filter, handler) }
    }

    pub(super) fn also_needs(mut self, scope: Permission) -> Self {
        self.scopes.push(scope);
        self
    }

    pub(super) fn add_to(self, router: Router<Arc<Daemon>>) -> Router<Arc<Daemon>> {
        router.route(self.path, self.handler.route_layer(middleware::from_fn_with_state(self.scopes, require_scopes)))
    }
}

/// It has no type parameter, so that axum's part is compiled once and not for each route.
fn serve(filter: MethodFilter, answer: Arc<Answer>) -> MethodRouter<Arc<Daemon>> {
    on(filter, |State(daemon): State<Arc<Daemon>>, Extension(grant): Extension<Grant>, request: Request| async move {
        let (mut parts, body) = request.into_parts();
        let parameters =
            RawPathParams::from_request_parts(&mut parts, &()).await.map_err(|it| Error::input(it.body_text()))?;
        let id = parameters.iter().next().map(|(_, value)| value.to_owned()).unwrap_or_default();
        let body = read_body(body, MAX_BODY).await?;
        let call = Call { daemon: daemon.clone(), actor: grant.name, id, headers: parts.headers };
        daemon.blocking(move |_| answer(&call, &parts.uri, &body)).await
    })
}

fn json_response(status: StatusCode, json: serde_json::Result<Vec<u8>>) -> Outcome<Response> {
    if status == StatusCode::NO_CONTENT {
        return Ok(status.into_response());
    }
    let json = json.map_err(|cause| Error::failure(format!("the answer cannot be written: {cause}")))?;
    Ok((status, [(header::CONTENT_TYPE, "application/json")], json).into_response())
}

async fn require_scopes(
    State(needed): State<Vec<Permission>>,
    Extension(grant): Extension<Grant>,
    request: Request,
    next: Next,
) -> Outcome<Response> {
    if let Some(missing) = needed.iter().find(|scope| !grant.scopes.contains(scope)) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            format!("the token `{}` lacks the scope `{missing}`", grant.name),
        ));
    }
    Ok(next.run(request).await)
}

pub(super) async fn read_body(body: Body, limit: usize) -> Outcome<Bytes> {
    let read = async {
        let (mut chunks, mut bytes, mut length) = (body.into_data_stream(), Vec::new(), 0);
        // A client that is cut off while it sends sees a broken pipe and not the reason.
        while let Some(chunk) = chunks.next().await.filter(|_| length <= limit * 4) {
            let chunk = chunk.map_err(|_| Error::input("the body was cut off"))?;
            length += chunk.len();
            bytes.extend_from_slice(if length <= limit { &chunk } else { &[] });
        }
        let too_large =
            || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} KiB", limit / 1024));
        (length <= limit).then(|| bytes.into()).ok_or_else(too_large)
    };
    let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    tokio::time::timeout(BODY_DEADLINE, read).await.map_err(too_slow)?
}

/// A field that is null counts as absent.
pub(super) fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Outcome<T> {
    let stated = without_nulls(body);
    let body = stated.as_deref().unwrap_or(body);
    let parsed = Json::from_bytes(if body.is_empty() { b"{}" } else { body });
    Ok(parsed.map_err(|cause| Error::input(text::shorten(&crate::mask::mask(&cause.body_text()), 500)))?.0)
}

/// `None` unless the body is an object with a null field.
fn without_nulls(body: &[u8]) -> Option<Vec<u8>> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(body).ok()?;
    let given = fields.len();
    fields.retain(|_, value| value.get() != "null");
    (fields.len() < given).then(|| serde_json::to_vec(&fields).ok())?
}
