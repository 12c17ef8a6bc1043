//! The HTTP API.

mod access;
mod admin;
mod connections;
mod events;
mod gate;
mod guard;
mod jobs;
mod judgments;
mod monitoring;
#[cfg(test)]
mod openapi;
mod questions;
mod route;
mod runs;
mod schedules;
mod webhooks;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Extension, Router, middleware};
use tokio_util::sync::CancellationToken;

use self::access::Access;
pub(super) use self::connections::accept;
use self::route::Route;
use super::problem::Problem;
use super::{Daemon, dashboard, tokens};
use crate::model::wire;
use crate::store::Token;

const DEFAULT_PAGE: usize = 50;
const MAX_PAGE: usize = 500;

/// Everything that needs a token. Both the router and the OpenAPI description are made from this.
fn routes() -> Vec<Route> {
    [
        jobs::routes(),
        events::routes(),
        runs::routes(),
        judgments::routes(),
        questions::routes(),
        gate::routes(),
        schedules::routes(),
        admin::routes(),
        monitoring::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn api(daemon: &Arc<Daemon>) -> Router {
    routes().into_iter().fold(Router::new(), |router, route| route.add_to(router)).with_state(daemon.clone())
}

/// For commands that have the store open, and so can do anything to it already.
pub(super) fn owners_router(daemon: &Arc<Daemon>) -> Router {
    api(daemon).fallback(no_such_route).layer(Extension(tokens::owner()))
}

/// Event streams end when `closing` is cancelled.
pub(super) fn public_router(daemon: &Arc<Daemon>, first_token: Token, closing: CancellationToken) -> Router {
    let access = Arc::new(Access::new(daemon.clone(), first_token));
    let protected = api(daemon)
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not accept that HTTP method")
        })
        .fallback(no_such_route)
        .layer(Extension(closing))
        .layer(middleware::from_fn_with_state(access.clone(), access::require_token));
    Router::new()
        .route("/healthz", get(monitoring::health).with_state(daemon.clone()))
        .merge(access::session_router(access))
        .merge(webhooks::router(daemon))
        .merge(dashboard::router())
        .merge(protected)
        .layer(middleware::from_fn_with_state(daemon.clone(), guard::guard))
}

async fn no_such_route() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "there is no such route").hint("/openapi.json lists them")
}

fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE)
}

/// `numbered` holds one item more than `size` if another page follows.
fn page<T>(mut numbered: Vec<(u64, T)>, size: usize) -> wire::Page<T> {
    let has_more = numbered.len() > size;
    numbered.truncate(size);
    let next = numbered.last().filter(|_| has_more).map(|(number, _)| *number);
    wire::Page { items: numbered.into_iter().map(|(_, item)| item).collect(), next }
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::http::Request;
    use tower::ServiceExt;

    use super::*;
    use crate::config::{Config, Home};
    use crate::testing::fuzz;

    #[test]
    fn fuzzed_queries_and_schedules_are_answered_or_refused() {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
        let home = Home { config_file: folder.path().join("config.yaml"), data: folder.path().to_owned() };
        let router = owners_router(&Daemon::open(&home, Config::parse(None, "daemon: {workers: 1}").unwrap()).unwrap());
        let send = |method: &str, uri: &str, body: &str| {
            let Ok(request) = Request::builder().method(method).uri(uri).body(Body::from(body.to_owned())) else {
                return;
            };
            let Ok(response) = runtime.block_on(router.clone().oneshot(request));
            assert!(!response.status().is_server_error());
        };
        for (path, query) in [
            ("reviews", "state=done&before=7&limit=2"),
            ("runs", "repository=shop&verdict=approve&q=a%20b&before=7&limit=2"),
            ("series", "repository=shop&days=30"),
            ("batches", "schedule=nightly&limit=2"),
            ("gate", "review=20260301-030000"),
        ] {
            fuzz(&[query], |query| send("GET", &format!("/v1/{path}?{query}"), ""));
        }
        let schedule = r#"{"cron": "0 3 * * *", "time_zone": "Europe/Paris", "over": "runs", "last": 20, "since": "7d",
            "recipe": null, "budget": {"usd": 5, "calls": 200}}"#;
        fuzz(&[schedule], |body| send("PUT", "/v1/schedules/a", body));
        fuzz(&["0 3 * * 1-5", "*/15 0-30/5 1,13 L JAN-MAR *", "0 0 15W * FRI#2", "@daily"], |cron| {
            send("PUT", "/v1/schedules/a", &serde_json::json!({"cron": cron, "over": "runs"}).to_string());
        });
    }
}
