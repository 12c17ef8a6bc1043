//! Finds who is calling: by a bearer token, or by a browser's session and its CSRF token.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use super::guard::header_text;
use super::route::{SMALL_BODY, parse_body, read_body};
use crate::daemon::problem::{Outcome, Problem};
use crate::daemon::{Blocking, Daemon, tokens};
use crate::model::{Grant, Permission, Time};
use crate::store::Token;

const COOKIE: &str = "tribunal_session";
const SESSION_LENGTH: Duration = Duration::from_hours(12);
const SESSIONS_PER_TOKEN: usize = 50;

pub(super) struct Access {
    daemon: Arc<Daemon>,
    first_token: Token,
    /// Oldest first. They do not outlive the process.
    sessions: Mutex<VecDeque<Session>>,
}

#[derive(Clone)]
struct Session {
    cookie_digest: String,
    /// Looked up on every request, so that revoking the token ends the session.
    token_digest: String,
    csrf: String,
    expires: Time,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct SignIn {
    token: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct SessionView {
    name: String,
    scopes: Vec<Permission>,
    /// Send it as `X-CSRF-Token` with every request that is not a `GET`. Null for a bearer token.
    csrf: Option<String>,
}

fn unknown_caller() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "the token is missing, wrong or revoked")
        .hint(format!("send `Authorization: Bearer TOKEN`; commands take it from {}", tokens::VARIABLE))
}

impl Access {
    pub(super) fn new(daemon: Arc<Daemon>, first_token: Token) -> Self {
        Self { daemon, first_token, sessions: Mutex::default() }
    }

    fn sessions(&self) -> MutexGuard<'_, VecDeque<Session>> {
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Time::now();
        sessions.retain(|session| session.expires > now);
        sessions
    }

    async fn grant(&self, digest: String) -> Outcome<Grant> {
        let first = self.first_token.clone();
        self.daemon
            .blocking(move |daemon| tokens::find(&daemon.store, &first, &digest))
            .await?
            .ok_or_else(unknown_caller)
    }

    async fn identify(&self, method: &Method, headers: &HeaderMap) -> Outcome<(Grant, Option<Session>)> {
        let bearer = header_text(headers, "authorization").and_then(|value| value.split_once(' '));
        if let Some((_, token)) = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            return Ok((self.grant(tokens::digest(token.trim())).await?, None));
        }
        let cookies = header_text(headers, "cookie").unwrap_or_default().split(';');
        let ours = cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        let digests: Vec<String> = ours.map(tokens::digest).collect();
        let is_ours = |session: &&Session| digests.iter().any(|digest| tokens::is_same(digest, &session.cookie_digest));
        let session = self.sessions().iter().find(is_ours).cloned().ok_or_else(unknown_caller)?;
        let csrf = header_text(headers, "x-csrf-token").unwrap_or_default();
        if !method.is_safe() && !tokens::is_same(csrf, &session.csrf) {
            return Err(Problem::new(StatusCode::FORBIDDEN, "X-CSRF-Token is missing or wrong").hint("reload the page"));
        }
        Ok((self.grant(session.token_digest.clone()).await?, Some(session)))
    }
}

pub(super) async fn require_token(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Outcome<Response> {
    let (grant, _) = access.identify(request.method(), request.headers()).await?;
    request.extensions_mut().insert(grant);
    Ok(next.run(request).await)
}

pub(super) fn session_router(access: Arc<Access>) -> Router {
    Router::new().route("/session", post(sign_in).get(signed_in).delete(sign_out)).with_state(access)
}

async fn sign_in(State(access): State<Arc<Access>>, request: Request) -> Outcome<Response> {
    let is_secure = header_text(request.headers(), "origin").is_some_and(|origin| origin.starts_with("https:"));
    let SignIn { token } = parse_body(&read_body(request.into_body(), SMALL_BODY).await?)
        .map_err(|_| Problem::new(StatusCode::BAD_REQUEST, r#"the body must be {"token": "…"}"#))?;
    let token_digest = tokens::digest(token.trim());
    let Grant { name, scopes, .. } = access.grant(token_digest.clone()).await?;
    let (secret, csrf, expires) = (tokens::random()?, tokens::random()?, Time::now().plus(SESSION_LENGTH));
    let mut sessions = access.sessions();
    let own: Vec<usize> = (0..sessions.len()).filter(|at| sessions[*at].token_digest == token_digest).collect();
    if own.len() >= SESSIONS_PER_TOKEN {
        sessions.remove(own[0]);
    }
    sessions.push_back(Session { cookie_digest: tokens::digest(&secret), token_digest, csrf: csrf.clone(), expires });
    let cookie = cookie(&secret, SESSION_LENGTH) + if is_secure { "; Secure" } else { "" };
    Ok(([(header::SET_COOKIE, cookie)], Json(SessionView { name, scopes, csrf: Some(csrf) })).into_response())
}

async fn signed_in(State(access): State<Arc<Access>>, headers: HeaderMap) -> Outcome<Json<SessionView>> {
    let (Grant { name, scopes, .. }, session) = access.identify(&Method::GET, &headers).await?;
    Ok(Json(SessionView { name, scopes, csrf: session.map(|session| session.csrf) }))
}

async fn sign_out(State(access): State<Arc<Access>>, headers: HeaderMap) -> Outcome<Response> {
    if let (_, Some(ended)) = access.identify(&Method::DELETE, &headers).await? {
        access.sessions().retain(|session| session.cookie_digest != ended.cookie_digest);
    }
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie("", Duration::ZERO))]).into_response())
}

fn cookie(value: &str, length: Duration) -> String {
    format!("{COOKIE}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict", length.as_secs())
}
